"""From a mention, with its site and its surroundings, to codes."""

import re
from collections.abc import Callable, Iterator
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
_HYPHEN, _SPACE = re.compile(f"-|{_JOINT.pattern}", re.IGNORECASE), re.compile(r"[-/\s]")
_AMBIGUOUS = 0.1
# The share of right codes at each cost on development data, from benchmarks/codes.py and benchmarks/vocabulary.py.
_COSTS = (0.0, 0.03, 0.15, 0.35, 0.6, 0.75)
_SCORES, _OWN_SCORES = (0.97, 0.92, 0.85, 0.7, 0.58, 0.5), (0.97, 0.9, 0.62, 0.5, 0.45, 0.2)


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
        if whole and whole.cost < MODIFIER:
            return whole
        for parts in self._partings(mention):
            if together := combination([self._phrase(mention, part, choose) for part in parts]):
                is_fuller = wording(mention.domain).combines and whole and _size(together) > _size(whole)
                return together if not whole or is_fuller or together.cost < whole.cost else whole
        return whole

    def _partings(self, mention: Mention) -> Iterator[list[str]]:
        """The things that a mention may list. "Head and neck pain" has two, which share their last word."""
        style = wording(mention.domain)
        for joint in (_JOINT, _HYPHEN, _SPACE) if style.combines else (_JOINT,):
            parts = [part for part in joint.split(mention.text) if self._names_something(part, mention, joint)]
            if len(parts) > 1 and len(last := parts[-1].split()) > 1 and not style.combines:
                shares = style.sites | style.modifiers
                parts = [f"{part} {last[-1]}" if set(words(part)) <= shares else part for part in parts]
            if len(parts) > 1:
                yield parts

    def _names_something(self, part: str, mention: Mention, joint: re.Pattern[str]) -> bool:
        """Calcium does in "calcium/vitamin D", but in "rosuvastatin calcium" it is a salt."""
        style, said = wording(mention.domain), words(part)
        if any(word not in style.modifiers and word[0].isalpha() for word in said):
            return True
        may_be_drug = style.combines and (len(said) > 1 or (joint is _JOINT and "(" not in mention.text))
        return may_be_drug and any(any(e.senses) for e in self.index.entries([key(said)], mention.domain).values())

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
        if not match and long and long != said and not any(word in style.senses for word in said):
            return self._search(mention.domain, said, site, degree)
        if match and long != said and any(word in style.senses for word in said):
            return Match(match.senses, match.cost + _AMBIGUOUS)
        return match

    def _is_name(self, said: Words, domain: str) -> bool:
        if len(said) == 1 and (len(said[0]) > 1 or said[0] in wording(domain).senses):
            return False
        return bool(self.index.entries([key(said)], domain))

    def _spelt(self, domain: str, text: str) -> Match | None:
        """A name that only its endings or its order tell from another."""
        entry = self.index.entries([name := literal_key(text)], domain).get(name)
        return Match(entry.senses, 0.0) if entry else None

    def _searched(self, domain: str, said: Words, site: Words, degree: Words) -> Match | None:
        return search(self.index, domain, said, site, degree)


def _size(match: Match) -> int:
    return max(map(len, match.senses), default=0)


def score(match: Match) -> float:
    return _interpolated(match.cost, _OWN_SCORES if match.is_own else _SCORES)


@lru_cache(maxsize=1_000)
def _interpolated(cost: float, scores: tuple[float, ...]) -> float:
    return round(float(np.interp(cost, _COSTS, scores)), 2)


def codes(match: Match | None) -> list[Code]:
    """The answer: none when in doubt."""
    if match is None or len(match.senses) != 1:
        return []
    return [Code(system=one.system, code=one.code, name=one.name, score=score(match)) for one in match.senses[0]]
