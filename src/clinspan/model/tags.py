"""Spans to BILOU tags and back.

Tag 0 is O. The span class `c` (a label or an attribute value) has the four tags from `1 + 4c`: B, I, L, U.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

OUTSIDE = 0
BEGIN, INSIDE, LAST, UNIT = range(4)


class Span(NamedTuple):
    """Half-open token indices and the index of a class."""

    start: int
    end: int
    kind: int


def tag_count(classes: int) -> int:
    return 1 + 4 * classes


def tag_names(classes: Sequence[str]) -> list[str]:
    return ["O", *(f"{position}-{name}" for name in classes for position in "BILU")]


def positions(length: int) -> list[int]:
    """The BILOU position of each token in a span."""
    return [UNIT] if length == 1 else [BEGIN, *[INSIDE] * (length - 2), LAST]


def token_weights(places: NDArray[np.int64], pooling: str) -> NDArray[np.float64]:
    """How much a token counts in its span's attributes, by its place in the span from 0."""
    return 1 / (places + 1) if pooling == "leading" else np.ones(len(places))


def to_tags(spans: Iterable[Span], length: int) -> NDArray[np.int64]:
    tags = np.zeros(length, dtype=np.int64)
    for start, end, kind in spans:
        if tags[start:end].any():
            raise ValueError(f"the span {start}-{end} overlaps another")
        tags[start:end] = np.add(positions(end - start), 1 + 4 * kind)
    return tags


def to_spans(tags: Iterable[int]) -> list[Span]:
    """The well-formed spans. A run that is not U, or B I* L of one class, yields nothing."""
    spans = []
    opened: tuple[int, int] | None = None
    for index, tag in enumerate(tags):
        kind, position = divmod(tag - 1, 4)
        if tag == OUTSIDE:
            opened = None
        elif position == BEGIN:
            opened = index, kind
        elif position == UNIT:
            spans.append(Span(index, index + 1, kind))
            opened = None
        elif opened is None or opened[1] != kind:
            opened = None
        elif position == LAST:
            spans.append(Span(opened[0], index + 1, kind))
            opened = None
    return spans


def legal_moves(count: int) -> NDArray[np.bool_]:
    """[from, to]: whether one of `count` tags may follow another."""
    tags = np.arange(count)
    kind, position = np.divmod(tags - 1, 4)
    is_open = (tags != OUTSIDE) & np.isin(position, (BEGIN, INSIDE))
    continues = (tags != OUTSIDE) & np.isin(position, (INSIDE, LAST))
    return np.where(is_open[:, None], continues & (kind[:, None] == kind), ~continues)


def attribute_tags(values: int, *, prefixed: bool, tag_default: bool) -> NDArray[np.int64]:
    """[position, value]: the tag that an attribute's head gives a token of an entity with that value.

    Un-prefixed tags are the same at every position. Without `tag_default` the default value is tagged O.
    """
    kinds = np.arange(values) - (0 if tag_default else 1)
    table = 1 + 4 * kinds + np.arange(4)[:, None] if prefixed else np.tile(1 + kinds, (4, 1))
    return np.where(kinds < 0, OUTSIDE, table)
