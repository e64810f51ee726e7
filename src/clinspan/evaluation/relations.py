"""One document's predicted relations against its gold ones."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from clinspan.core.facts import Relation


def matched(these: Sequence[Relation], those: Sequence[Relation]) -> list[bool]:
    """For each of these, whether one of those has its label and overlaps it at both ends.

    So a wrong edge of a span, which the score of entities has counted, is not counted again.
    """
    those = sorted(those, key=lambda relation: relation.child)
    starts = [relation.child[0] for relation in those]
    furthest = list(accumulate((relation.child[1] for relation in those), max))
    return [
        any(
            other.label == own.label and _overlap(own.child, other.child) and _overlap(own.head, other.head)
            for other in those[bisect_right(furthest, own.child[0]) : bisect_left(starts, own.child[1])]
        )
        for own in these
    ]


def by_label(relations: Sequence[Relation]) -> dict[str, list[Relation]]:
    groups = defaultdict(list)
    for relation in relations:
        groups[relation.label].append(relation)
    return groups


def _overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return one[0] < other[1] and other[0] < one[1]
