"""Gold documents beside the predictions for them."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from clinspan.core.document import Document, Entity
from clinspan.core.errors import InputError, with_id
from clinspan.evaluation.report import Pair


def pair_by_id(gold: Sequence[Document], predicted: Iterable[Document], notice: Callable[[str], None]) -> list[Pair]:
    """Documents that share an id pair up in order. Gold without a prediction counts as wholly missed."""
    waiting: dict[str, deque[Document]] = defaultdict(deque)
    for document in predicted:
        waiting[str(document.id)].append(document)
    pairs, missing = [], []
    for document in gold:
        queue = waiting[str(document.id)]
        if not queue:
            missing.append(document.id)
        found = queue.popleft() if queue else replace(document, entities=[], relations=None)
        if found.text != document.text:
            raise InputError(f"{with_id('the prediction', document.id)} is of another text than the gold")
        pairs.append((document, found))
    if missing:
        notice(f"gold documents with no prediction count as missed: {len(missing)}, such as id {missing[0]}")
    if spare := sum(map(len, waiting.values())):
        notice(f"predicted documents with no gold are not scored: {spare}")
    return pairs


def bare_spans(document: Document) -> Document:
    """The gold's spans and labels alone, so that none of its attributes or relations can pass for a prediction."""
    entities = [Entity(e.start, e.end, e.text, e.label, fragments=e.fragments) for e in document.entities]
    return replace(document, entities=entities, relations=None)
