"""One document's predicted entities against its gold ones, as counts."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clinspan.core.document import Document, Entity
from clinspan.core.meanings import NOT_PRESENT
from clinspan.core.scheme import Scheme
from clinspan.evaluation.relations import by_label, matched

RIGHT, RECALLED, GOLD, FOUND = range(4)
Key = tuple[str, ...]
"""A measure, and its path in the report."""
Counts = dict[Key, NDArray[np.int64]]


class Error(NamedTuple):
    kind: str
    gold: str
    found: str
    entity: Entity
    """The gold span, or a spurious prediction."""


def count_matches(gold: Sequence[Entity], found: Sequence[Entity], scheme: Scheme) -> Counts:
    counts: Counts = defaultdict(lambda: np.zeros(4, np.int64))
    for label in {entity.label for entity in (*gold, *found)}:
        wanted, given = ({(e.start, e.end) for e in side if e.label == label} for side in (gold, found))
        exact = len(wanted & given)
        for key in (("entities",), ("labels", label, "exact")):
            counts[key] += exact, exact, len(wanted), len(given)
        for key in (("overlap",), ("labels", label, "overlap")):
            counts[key] += _overlap_counts(list(wanted), list(given))
    if any(NOT_PRESENT.intersection(values.values()) for values in scheme.meanings.values()):
        present = [
            [(e.start, e.end) for e in side if e.label in (scheme.findings or (e.label,)) and scheme.is_present(e)]
            for side in (gold, found)
        ]
        counts["present",] += _overlap_counts(*present)
    _count_attributes(gold, found, counts)
    return counts


def count_relations(gold: Document, found: Document) -> Counts:
    """Nothing where the gold's relations are not annotated."""
    counts: Counts = defaultdict(lambda: np.zeros(4, np.int64))
    if gold.relations is not None:
        wanted, given = by_label(gold.relations), by_label(found.relations or ())
        for label in wanted.keys() | given.keys():
            own, other = wanted[label], given[label]
            for key in (("relations",), ("relation_labels", label)):
                counts[key] += sum(matched(other, own)), sum(matched(own, other)), len(own), len(other)
    return counts


def errors(gold: Sequence[Entity], found: Sequence[Entity]) -> Iterator[Error]:
    """Every error once. The scores and the page of errors both count these."""
    at, gold_at = by_offsets(found), by_offsets(gold)
    exact = {(entity.start, entity.end, entity.label): entity for entity in found}
    found_spans = _Ranges(list(at))
    answers = set()
    for entity in gold:
        guess = exact.get((entity.start, entity.end, entity.label)) or at.get((entity.start, entity.end))
        if guess is None:
            touched = found_spans.touch(entity.start, entity.end)
            kind, instead = ("boundary", "other offsets") if touched else ("missed", "nothing")
            yield Error(kind, entity.label, instead, entity)
            continue
        answers.add((guess.start, guess.end, guess.label))
        if guess.label != entity.label:
            yield Error("label", entity.label, guess.label, entity)
        for name, value in entity.attributes.items():
            if guess.attributes.get(name, value) != value:
                yield Error(name, value, guess.attributes[name], entity)
    # A prediction that touches one of these is already counted, as that span's boundary error.
    unmatched = _Ranges([offsets for offsets in gold_at if offsets not in at])
    for key, entity in exact.items():
        if key not in answers and not unmatched.touch(entity.start, entity.end):
            yield Error("spurious", "nothing", entity.label, entity)


def by_offsets(entities: Sequence[Entity]) -> dict[tuple[int, int], Entity]:
    return {(entity.start, entity.end): entity for entity in entities}


def _count_attributes(gold: Sequence[Entity], found: Sequence[Entity], counts: Counts) -> None:
    at = by_offsets(found)
    for entity in gold:
        guesses = at[entity.start, entity.end].attributes if (entity.start, entity.end) in at else {}
        for name, value in entity.attributes.items():
            right = int(guesses.get(name) == value)
            counts[f"{name}={value}",] += right, right, 1, 0
            if name in guesses:
                counts[f"{name}={guesses[name]}",][FOUND] += 1
    # End to end, the span and its label must be right too, and a value on a spurious span is an error.
    annotated = {(e.start, e.end, e.label): e.attributes for e in gold}
    wanted, given = (
        Counter(
            (e.start, e.end, e.label, f"{name}={value}")
            for e in side
            for name, value in e.attributes.items()
            if side is gold or name in annotated.get((e.start, e.end, e.label), e.attributes)
        )
        for side in (gold, found)
    )
    for case in wanted | given:
        right = min(wanted[case], given[case])
        counts["end_to_end", case[-1]] += right, right, wanted[case], given[case]


def _overlap_counts(wanted: list[tuple[int, int]], given: list[tuple[int, int]]) -> tuple[int, int, int, int]:
    gold, found = _Ranges(wanted), _Ranges(given)
    return sum(gold.touch(*span) for span in given), sum(found.touch(*span) for span in wanted), len(wanted), len(given)


class _Ranges:
    """Answers in logarithmic time whether any of some ranges touches another."""

    def __init__(self, ranges: list[tuple[int, int]]) -> None:
        ranges = sorted(ranges)
        self._starts = [start for start, _ in ranges]
        self._furthest = [0, *accumulate((end for _, end in ranges), max)]

    def touch(self, start: int, end: int) -> bool:
        return self._furthest[bisect_left(self._starts, end)] > start
