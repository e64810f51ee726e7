"""Where annotations differ from what a model said before it was fine-tuned on them, and whether it now agrees."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from clinspan.core.document import Document
from clinspan.evaluation.relations import matched


@dataclass(frozen=True)
class Tally:
    made: int
    reproduced: int
    broken: int
    """Mistakes of the new model that the old one did not make."""


class Corrections:
    """A span or a relation that was added, changed in any way, or removed is one correction."""

    def __init__(self, documents: Sequence[Document], before: Iterable[Document]) -> None:
        """`before` and `after` are a model's answers, one for each document."""
        self._notes = [(gold, _mistakes(gold, found)) for gold, found in zip(documents, before, strict=True)]

    def tally(self, after: Iterable[Document]) -> Tally:
        each = [(old, _mistakes(gold, found)) for (gold, old), found in zip(self._notes, after, strict=True)]
        return Tally(
            made=sum(len(old) for old, _ in each),
            reproduced=sum(len(old - new) for old, new in each),
            broken=sum(len(new - old) for old, new in each),
        )


def _mistakes(gold: Document, found: Document) -> set[Hashable]:
    answers = {(entity.start, entity.end, entity.label): entity.attributes for entity in found.entities}
    mistakes: set[Hashable] = set()
    annotated = bytearray(len(gold.text))
    for entity in gold.entities:
        annotated[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
        key = entity.start, entity.end, entity.label
        if key not in answers or not entity.attributes.items() <= answers[key].items():
            mistakes.add(key)
    # A span with a wrong edge or label has been counted above, under the right one.
    mistakes.update((start, end) for start, end, _ in answers if not any(annotated[start:end]))
    if gold.relations is not None and found.relations is not None:
        for these, those in (gold.relations, found.relations), (found.relations, gold.relations):
            judged = zip(these, matched(these, those), strict=True)
            mistakes.update((own.label, own.head, own.child) for own, right in judged if not right)
    return mistakes
