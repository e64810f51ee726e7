"""Whether a user's vocabulary has the code for a mention, or leaves it to the next one."""

import re
from dataclasses import replace
from functools import cache, lru_cache

from clinspan.terms.abbreviations import expanded
from clinspan.terms.index import Concept, Index
from clinspan.terms.linker import MOST_CHARACTERS, Chooser, Linker, Mention
from clinspan.terms.own.resemblance import resembling
from clinspan.terms.search import BROADER, SITE, Match
from clinspan.terms.shipped import ShippedIndex
from clinspan.terms.wording import wording
from clinspan.terms.words import words

_EVERYDAY_NAMES = 300
"""A vocabulary with so many of a domain's aliases is meant to cover that domain, and is no list of additions."""
_UNSAID = re.compile(r"\bunspecified\b[^,]*$|\bunspecified\b|\([^()]*\)|\[[^\[\]]*\]", re.IGNORECASE)


class OwnLinker:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._link = Linker(index)
        self._covers = cache(self._has_everyday_names)
        self._resembling = lru_cache(maxsize=20_000)(resembling)

    def __call__(self, mention: Mention, choose: Chooser, shipped: Match | None) -> Match | None:
        """`shipped` is what the package's vocabularies answer."""
        match = self._match(mention, choose, shipped)
        return match and replace(match, is_own=match is not shipped)

    def _match(self, mention: Mention, choose: Chooser, shipped: Match | None) -> Match | None:
        usual = shipped if shipped and shipped.cost < SITE and len(shipped.senses) == 1 else None
        is_here = usual and usual.senses[0] and all(self.index.id(one) is not None for one in usual.senses[0])
        is_athena = self.index.about.get("athena")
        if is_here and is_athena:
            return usual
        match = self._broadest(self._link(mention, choose))
        if match and match.cost < SITE:
            return match
        if is_here:
            return usual
        if usual and (translated := self._translated(usual, mention.domain, choose)):
            return translated
        if (usual and is_athena) or len(mention.text) > MOST_CHARACTERS or not self._covers(mention.domain):
            return None
        style = wording(mention.domain)
        said = None if style.combines else expanded(tuple(words(mention.text)), style, choose)
        alike = self._broadest(self._resembling(self.index, mention.domain, said)) if said else None
        return min(filter(None, (match, alike)), key=lambda one: one.cost, default=None)

    def _translated(self, usual: Match, domain: str, choose: Chooser) -> Match | None:
        """By way of the shipped code's official name, so that a table with "furosemide" has "Lasix" too."""
        found: list[Concept] = []
        for concept in usual.senses[0]:
            name = _UNSAID.sub(" ", concept.name)
            match = self._broadest(self._link(Mention(name, domain), choose))
            if not match or match.cost > BROADER or len(match.senses) != 1 or re.match("Other", name):
                return None
            found += match.senses[0]
        return Match((tuple(dict.fromkeys(found)),), usual.cost + BROADER) if found else None

    def _broadest(self, match: Match | None) -> Match | None:
        """Where a code shares a name with those just below it, the name says no more than that code."""
        if match and len(match.senses) > 1:
            for sense in match.senses:
                if all(other == sense or sense[0] in self.index.parents(other[0]) for other in match.senses):
                    return Match((sense,), match.cost + BROADER)
        return match

    def _has_everyday_names(self, domain: str) -> bool:
        return len(self.index.entries(ShippedIndex().aliases(domain), domain)) >= _EVERYDAY_NAMES
