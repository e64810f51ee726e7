"""Character spans onto tokens. A span that cuts a token grows to take the whole token."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from clinspan.core.document import Entity
from clinspan.text.tokens import BREAKS, Tokens


def token_range(tokens: Tokens, start: int, end: int) -> range:
    """The tokens that the characters touch, without breaks at either end. It is empty for white space."""
    first, stop = bisect_right(tokens.ends, start), bisect_left(tokens.starts, end)
    while first < stop and tokens.words[first] in BREAKS:
        first += 1
    while first < stop and tokens.words[stop - 1] in BREAKS:
        stop -= 1
    return range(first, stop)


def flatten(tokens: Tokens, entities: Iterable[Entity]) -> list[tuple[range, Entity]]:
    """The entities that a flat tagger can learn, in order. Of two that overlap the longer stays, then the earlier.

    A discontinuous span stands for its longest fragment.
    """
    placed = []
    for entity in entities:
        start, end = max(entity.fragments or [(entity.start, entity.end)], key=lambda part: part[1] - part[0])
        placed.append((token_range(tokens, start, end), entity))
    taken: set[int] = set()
    kept = []
    for covered, entity in sorted(placed, key=lambda pair: (-len(pair[0]), pair[0].start)):
        if covered and taken.isdisjoint(covered):
            taken.update(covered)
            kept.append((covered, entity))
    return sorted(kept, key=lambda pair: pair[0].start)
