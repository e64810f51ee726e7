"""Changing a document's text so that its spans and relations follow."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from clinspan.core.document import Document

Edit = tuple[int, int, str]
"""A stretch of the text, and what takes its place."""
Offsets = tuple[int, int]


def edit(document: Document, edits: Iterable[Edit]) -> Document:
    """The edits are in order and apart. Each is a whole span, or lies wholly inside or outside it."""
    parts, ends, shifts = [], [0], [0]
    for start, end, replacement in edits:
        parts += [document.text[ends[-1] : start], replacement]
        shifts.append(shifts[-1] + len(replacement) - (end - start))
        ends.append(end)

    def move(position: int) -> int:
        return position + shifts[bisect_right(ends, position) - 1]

    text = "".join(parts) + document.text[ends[-1] :]
    return _moved(document, text, lambda start, end: (move(start), move(end)))


def rearrange(document: Document, stretches: Sequence[Offsets], separator: str) -> Document:
    """The text made of these stretches of it. Every span lies within one of them."""
    places = accumulate((end - start + len(separator) for start, end in stretches), initial=0)
    starts, shifts = zip(
        *sorted((start, place - start) for (start, _), place in zip(stretches, places, strict=False)), strict=True
    )

    def move(start: int, end: int) -> Offsets:
        shift = shifts[bisect_right(starts, start) - 1]
        return start + shift, end + shift

    return _moved(document, separator.join(document.text[start:end] for start, end in stretches), move)


def join(first: Document, second: Document, separator: str) -> Document:
    shift = len(first.text) + len(separator)
    second = _moved(second, first.text + separator + second.text, lambda start, end: (start + shift, end + shift))
    relations = None if first.relations is None or second.relations is None else first.relations + second.relations
    return replace(first, text=second.text, entities=first.entities + second.entities, relations=relations)


def _moved(document: Document, text: str, move: Callable[[int, int], Offsets]) -> Document:
    entities = []
    for entity in document.entities:
        start, end = move(entity.start, entity.end)
        fragments = entity.fragments and [move(*fragment) for fragment in entity.fragments]
        entities.append(replace(entity, start=start, end=end, text=text[start:end], fragments=fragments))
    relations = document.relations and [
        relation.model_copy(update={"head": move(*relation.head), "child": move(*relation.child)})
        for relation in document.relations
    ]
    entities.sort(key=lambda entity: (entity.start, entity.end))
    return replace(document, text=text, entities=entities, relations=relations)
