"""The vocabularies in the package: a large extract of the official tables, under a small file of everyday names.

They are two files so that an alias can be added in seconds, without the tables' sources.
"""

from collections.abc import Sequence
from typing import Any

from clinspan.terms.index import Concept, Entry, Index
from clinspan.terms.words import DATA

OFFICIAL = DATA / "vocabularies.sqlite"
ALIASES = DATA / "aliases.sqlite"
GROUP = "group"
"""The domain of the terms that take in more than their code."""


class ShippedIndex(Index):
    def __init__(self) -> None:
        super().__init__(OFFICIAL)
        self._aliases = Index(ALIASES)

    def aliases(self, domain: str) -> list[str]:
        """The keys of the everyday names."""
        return [key for key in self._aliases.keys(domain) if not key.startswith("=")]

    def entries(self, keys: Sequence[str], domain: str) -> dict[str, Entry]:
        return super().entries(keys, domain) | self._aliases.entries(keys, domain)

    def coded(self, code: str) -> list[Concept]:
        return super().coded(code) or self._aliases.coded(code)

    def titled(self, name: str) -> list[Concept]:
        return super().titled(name) or self._aliases.titled(name)

    def parents(self, concept: Concept) -> list[Concept]:
        return sorted({*super().parents(concept), *self._aliases.parents(concept)})

    def children(self, concept: Concept) -> list[Concept]:
        return sorted({*super().children(concept), *self._aliases.children(concept)})

    def counts(self, words: Sequence[str]) -> dict[str, int]:
        return super().counts(words) | self._aliases.counts(words)

    def words_like(self, word: str, slack: int) -> list[str]:
        return sorted({*super().words_like(word, slack), *self._aliases.words_like(word, slack)})

    def keys_containing(self, parts: Sequence[str]) -> list[str]:
        return sorted({*super().keys_containing(parts), *self._aliases.keys_containing(parts)})

    def __reduce__(self) -> tuple[Any, ...]:
        return ShippedIndex, ()
