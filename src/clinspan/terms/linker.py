"""From a mention, with its site and its surroundings, to codes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from clinspan.core.facts import Code
from clinspan.terms.abbreviations import expanded, likeliest
from clinspan.terms.index import Index
from clinspan.terms.search import MODIFIER, Match, combination, search
from clinspan.terms.wording import Sense, Words, wording
from clinspan.terms.words import key, literal_key, words

MOST_CHARACTERS = 300
"""No name is longer, so a longer span has no code."""
_MOST_WORDS = 16
_JOINT = re.compile(r"[/+,&()\[\]]|\b(?:and|or|with|plus)\b", re.IGNORECASE)
_AMBIGUOUS = 0.1
# The share of right codes at each cost, from benchmarks/codes.py on the development files.
_COSTS, _SCORES = (0.0, 0.03, 0.15, 0.35, 0.75), (0.97, 0.92, 0.85, 0.7, 0.5)


@dataclass(frozen=True)
class Mention:
    text: str
    domain: str
    site: str = ""
    degree: str = ""


Chooser = Callable[[list[Sense]], Sense | None]


class Linker:
    """Links to one vocabulary. It remembers recent wordings, which changes no result."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._search = lru_cache(maxsize=20_000)(self._searched)
        self._literal = lru_cache(maxsize=20_000)(self._spelt)

    def __call__(self, mention: Mention, choose: Chooser = likeliest) -> Match | None:
        if len(mention.text) > MOST_CHARACTERS:
            return None
        if literal := self._literal(mention.domain, mention.text):
            return literal
        whole = self._phrase(mention, mention.text, choose)
        if whole and whole.cost <= MODIFIER:
            return whole
        parts = self._parts(mention)
        together = combination([self._phrase(mention, part, choose) for part in parts]) if len(parts) > 1 else None
        return min(filter(None, (whole, together)), key=lambda match: match.cost, default=None)

    def _parts(self, mention: Mention) -> list[str]:
        """The things that a mention lists. "Head and neck pain" has two, which share their last word."""
        style = wording(mention.domain)
        parts = _JOINT.split(mention.text)
        if style.combines and len(parts) == 1:
            parts = re.split(r"[-\s]", mention.text)
        parts = [part for part in parts if any(w not in style.modifiers and w[0].isalpha() for w in words(part))]
        if len(parts) > 1 and len(last := parts[-1].split()) > 1:
            parts = [
                f"{part} {last[-1]}" if set(words(part)) <= style.sites | style.modifiers else part for part in parts
            ]
        return parts

    def _phrase(self, mention: Mention, text: str, choose: Chooser) -> Match | None:
        style = wording(mention.domain)
        said = tuple(words(text))
        if not 0 < len(said) <= _MOST_WORDS:
            return None
        site = (expanded(tuple(words(mention.site[:MOST_CHARACTERS])), style, choose) or ())[:_MOST_WORDS]
        degree = tuple(words(mention.degree[:MOST_CHARACTERS]))[:_MOST_WORDS]
        long = expanded(said, style, choose)
        # A name may itself hold an abbreviation, and then says best what that means there.
        if long != said and self._is_name(said, mention.domain):
            long = said
        match = self._search(mention.domain, long, site, degree) if long else None
        if match and long != said and any(word in style.senses for word in said):
            return Match(match.senses, match.cost + _AMBIGUOUS)
        return match

    def _is_name(self, said: Words, domain: str) -> bool:
        return len(said) > 1 and bool(self.index.entries([key(said)], domain))

    def _spelt(self, domain: str, text: str) -> Match | None:
        """A name that only its endings or its order tell from another."""
        entry = self.index.entries([name := literal_key(text)], domain).get(name)
        return entry and Match(entry.senses, 0.0)

    def _searched(self, domain: str, said: Words, site: Words, degree: Words) -> Match | None:
        return search(self.index, domain, said, site, degree)


def score(match: Match) -> float:
    return round(float(np.interp(match.cost, _COSTS, _SCORES)), 2)


def codes(match: Match | None) -> list[Code]:
    """The answer: none when in doubt."""
    if match is None or len(match.senses) != 1:
        return []
    return [Code(system=one.system, code=one.code, name=one.name, score=score(match)) for one in match.senses[0]]
