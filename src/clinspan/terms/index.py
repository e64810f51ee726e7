"""A vocabulary as one SQLite file, which opens at once and of which only the pages in use are in memory."""

import json
import os
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from clinspan.core.errors import InputError

ANY = ""
"""The domain of names that hold for every label."""


@dataclass(frozen=True, order=True)
class Concept:
    system: str
    code: str
    name: str = field(default="", compare=False)


class Grade(IntEnum):
    """Where a name comes from."""

    DERIVED = 0
    OFFICIAL = 1
    ALIAS = 2


@dataclass(frozen=True)
class Entry:
    """What a name stands for: one sense as a rule, none if it is known to have no code."""

    senses: tuple[tuple[Concept, ...], ...]
    """A sense has several concepts if it is a combination."""
    grade: Grade


_CONCEPT = "c.system, c.code, c.name"
# Enough for the shipped vocabularies. A mapped page is read without a system call, and workers share it.
_MAPPED_BYTES = 16_000_000


class Index:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()

    @cached_property
    def about(self) -> dict[str, Any]:
        """`systems` and `domains`, which the tables give by number, and whatever else the builder noted."""
        return json.loads(self._rows("SELECT json FROM about")[0][0])

    def entries(self, keys: Sequence[str], domain: str) -> dict[str, Entry]:
        domains = [str(number) for number, name in enumerate(self.about["domains"]) if name in (domain, ANY)]
        found = defaultdict(list)
        for key, grade, together, *concept in self._rows(
            f"SELECT key, grade, together, {_CONCEPT} FROM names LEFT JOIN concepts c ON c.id = concept"
            f" WHERE key IN ({_slots(keys)}) AND domain IN ({','.join(domains)})",
            keys,
        ):
            found[key].append((grade, together, concept))
        entries = {}
        for key, rows in found.items():
            grade, together, _ = rows[0]
            concepts = tuple(dict.fromkeys(self._concepts(concept for *_, concept in rows if concept[1] is not None)))
            entries[key] = Entry((concepts,) if together else tuple(zip(concepts)), Grade(grade))
        return entries

    def coded(self, code: str) -> list[Concept]:
        """The concepts with this code, in any system and any case."""
        return self._concepts(self._rows(f"SELECT {_CONCEPT} FROM concepts c WHERE code = ? COLLATE NOCASE", [code]))

    def titled(self, name: str) -> list[Concept]:
        """The concepts with this official name. It reads them all, so it is for look-ups and not for tagging."""
        return self._concepts(self._rows(f"SELECT {_CONCEPT} FROM concepts c WHERE name = ? COLLATE NOCASE", [name]))

    def concepts(self) -> list[Concept]:
        return self._concepts(self._rows(f"SELECT {_CONCEPT} FROM concepts c"))

    def parents(self, concept: Concept) -> list[Concept]:
        return self._related(concept, "edges", "child", "parent")

    def children(self, concept: Concept) -> list[Concept]:
        return self._related(concept, "edges", "parent", "child")

    def generalised(self, concept: Concept) -> Concept | None:
        """The parent of which this is the unspecified code."""
        return next(iter(self._related(concept, "edges", "child", "parent", "AND unspecified")), None)

    def unspecified(self, concept: Concept) -> Concept:
        """The code at or below this one that is meant when no more is said."""
        below = self._related(concept, "edges", "parent", "child", "AND unspecified")
        return self.unspecified(below[0]) if below else concept

    def refinements(self, concept: Concept) -> list[tuple[frozenset[str], Concept]]:
        """The codes that say the same and more, each with the words that it adds."""
        rows = self._rows(
            f"SELECT words, {_CONCEPT} FROM refinements JOIN concepts c ON c.id = refined WHERE concept = ?",
            [self.id(concept)],
        )
        return list(zip((frozenset(row[0].split()) for row in rows), self._concepts(r[1:] for r in rows), strict=True))

    def id(self, concept: Concept) -> int | None:
        """The concept's number here, which in an Athena folder's index is its `concept_id`."""
        systems = self.about["systems"]
        rows = self._rows("SELECT id, system, code FROM concepts WHERE code = ? COLLATE NOCASE", [concept.code])
        return next((id for id, system, code in rows if Concept(systems[system], code) == concept), None)

    def standard_ids(self, id: int) -> list[int]:
        return [row[0] for row in self._rows("SELECT standard FROM maps WHERE concept = ? ORDER BY 1", [id])]

    def counts(self, words: Sequence[str]) -> dict[str, int]:
        """In how many names each word stands: 0 for one that is only known to be a word, and no entry for others."""
        return dict(self._rows(f"SELECT word, names FROM words WHERE word IN ({_slots(words)})", words))

    def words_like(self, word: str, slack: int) -> list[str]:
        """The words of names that have its first letter and about its length."""
        rows = self._rows(
            "SELECT word FROM words WHERE word >= ? AND word < ? AND names AND length(word) BETWEEN ? AND ?",
            [word[0], word[0] + "\U0010ffff", len(word) - slack, len(word) + slack],
        )
        return [row[0] for row in rows]

    def keys_containing(self, parts: Sequence[str]) -> list[str]:
        """It reads every name, so it is for look-ups and not for tagging."""
        wanted = " OR ".join(["instr(key, ?)"] * len(parts))
        query = f"SELECT DISTINCT key FROM names WHERE ({wanted}) AND key NOT LIKE '=%'"
        return [row[0] for row in self._rows(query, parts)]

    def keys(self, domain: str) -> list[str]:
        number = self.about["domains"].index(domain) if domain in self.about["domains"] else None
        return [row[0] for row in self._rows("SELECT DISTINCT key FROM names WHERE domain = ?", [number])]

    def keys_sharing(self, words: Iterable[str], roots: Iterable[str], limit: int) -> list[str]:
        """The keys with the most and the rarest of these words and beginnings. Only a user's index can tell."""
        query = " OR ".join([*(f'"{word}"' for word in words), *(f'"{root}"*' for root in roots)])
        found = self._rows("SELECT key FROM search WHERE search MATCH ? ORDER BY rank LIMIT ?", [query, limit])
        return [row[0] for row in found]

    def _related(self, concept: Concept, table: str, given: str, wanted: str, condition: str = "") -> list[Concept]:
        query = f"SELECT {_CONCEPT} FROM {table} JOIN concepts c ON c.id = {wanted} WHERE {given} = ? {condition}"
        return sorted(self._concepts(self._rows(query, [self.id(concept)])))

    def _concepts(self, rows: Iterable[Sequence[Any]]) -> list[Concept]:
        return [Concept(self.about["systems"][system], code, name) for system, code, name in rows]

    def _rows(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            # A connection may cross neither threads nor a fork.
            if getattr(self._local, "process", None) != os.getpid():
                self._local.connection = sqlite3.connect(
                    f"{self.path.resolve().as_uri()}?mode=ro&immutable=1", uri=True
                )
                self._local.connection.execute(f"PRAGMA mmap_size = {_MAPPED_BYTES}")
                self._local.process = os.getpid()
            return self._local.connection.execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path}: this index of a vocabulary cannot be read ({error})") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self.path,)


def _slots(values: Sequence[str]) -> str:
    return ",".join("?" * len(values))
