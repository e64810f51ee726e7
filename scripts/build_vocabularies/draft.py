"""The vocabularies while they are gathered, and what the readers of their sources share."""

import csv
import gzip
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from clinspan.terms.index import Concept
from clinspan.terms.words import key, words

Sense = tuple[Concept, ...]
_MOST_WORDS = 7


class Rank(IntEnum):
    """Where sources give one name to different codes, the highest is believed."""

    GUESS = 0
    VARIANT = 1
    SYNONYM = 2
    INDEXED = 3
    TITLE = 4


@dataclass
class Draft:
    concepts: dict[tuple[str, str], Concept] = field(default_factory=dict)
    edges: set[tuple[Concept, Concept]] = field(default_factory=set)
    """Child and parent."""
    unspecified: dict[Concept, Concept] = field(default_factory=dict)
    """For a parent, the child that is coded when no more is said."""
    refinements: list[tuple[Concept, frozenset[str], Concept]] = field(default_factory=list)
    names: dict[str, dict[str, tuple[Rank, list[Sense]]]] = field(default_factory=lambda: defaultdict(dict))
    other_words: set[str] = field(default_factory=set)

    def concept(self, system: str, code: str, name: str) -> Concept:
        return self.concepts.setdefault((system, code), Concept(system, code, name))

    def name(self, domain: str, name: str | Iterable[str], sense: Iterable[Concept], rank: Rank) -> None:
        filed, concepts = key(words(name) if isinstance(name, str) else name), tuple(dict.fromkeys(sense))
        if not filed or filed.count(" ") >= _MOST_WORDS:
            return
        best, senses = self.names[domain].get(filed, (-1, []))
        if rank > best:
            self.names[domain][filed] = (rank, [concepts])
        elif rank == best and set(concepts) not in map(set, senses):
            senses.append(concepts)

    def named(self, domain: str, name: str) -> Sense | None:
        _, senses = self.names[domain].get(key(words(name)), (0, []))
        return senses[0] if len(senses) == 1 else None

    def leaf(self, concept: Concept) -> Concept:
        while concept in self.unspecified:
            concept = self.unspecified[concept]
        return concept


def lines(path: Path) -> Iterator[str]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
        yield from (line for line in file if not line.startswith("#"))


def table(path: Path) -> Iterator[dict[str, str]]:
    if ".csv" in path.name.lower():
        return csv.DictReader(lines(path))
    return csv.DictReader(lines(path), delimiter="\t", quoting=csv.QUOTE_NONE)
