"""Where the words or patterns of rules stand in a note."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Generic, TypeVar

from clinspan.core.document import Entity
from clinspan.text.sections.layout import Phrase, phrases
from clinspan.text.tokens import LINE_BREAK, Tokens, tokenize

Found = TypeVar("Found")
Stretch = TypeVar("Stretch", bound="Match[Any] | Entity")
Key = tuple[str, ...]

_SAME = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2012\u2013\u2014\u2212", "''\"\"------")


class Note:
    """A rule finds the same words under every model, so it does not read the model's tokens."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def tokens(self) -> Tokens:
        return tokenize(self.text)

    @cached_property
    def phrases(self) -> list[Phrase]:
        return list(phrases(self.text))

    @cached_property
    def words(self) -> list[str]:
        return [word.lower() if word.isascii() else word.casefold().translate(_SAME) for word in self.tokens.words]


def key_of(text: str) -> Key:
    words = text.lower().split()
    if text.isascii() and "".join(words).isalnum():  # most terms, and five times as fast
        return tuple(words)
    return tuple(Note(" ".join(text.split())).words)


@dataclass(frozen=True)
class Match(Generic[Found]):
    start: int
    end: int
    rule: Found


class Finder(Generic[Found]):
    """The time for a note grows with the number of patterns, but not with that of texts."""

    def __init__(self) -> None:
        self._texts: dict[Key, list[Found]] = {}
        self._beginnings: set[Key] = set()
        self._patterns: list[tuple[re.Pattern[str], Found]] = []

    def add_text(self, key: Key, rule: Found) -> list[Found]:
        """Gives all the rules that now have these words."""
        self._beginnings.update(key[:length] for length in range(1, len(key) + 1))
        same = self._texts.setdefault(key, [])
        same.append(rule)
        return same

    def add_pattern(self, pattern: str, rule: Found) -> None:
        self._patterns.append((re.compile(pattern, re.MULTILINE), rule))

    def __call__(self, note: Note) -> Iterator[Match[Found]]:
        """Matches may overlap. Those of texts come first."""
        words = note.words if self._texts else []
        for first, word in enumerate(words):
            key: Key = (word,)
            last = first
            while key in self._beginnings:
                for rule in self._texts.get(key, ()):
                    yield Match(note.tokens.starts[first], note.tokens.ends[last], rule)
                last += 2 if words[last + 1 : last + 2] == [LINE_BREAK] else 1
                key = (*key, words[last] if last < len(words) else "")
        for pattern, rule in self._patterns:
            for match in pattern.finditer(note.text):
                if found := match[0].strip():
                    start = match.start() + match[0].index(found)
                    yield Match(start, start + len(found), rule)


def longest(matches: Iterable[Match[Found]], length: int) -> list[Match[Found]]:
    """Of those that overlap, the longer stays, and then the earlier. `length` is the note's."""
    taken, kept = bytearray(length), []
    for match in sorted(matches, key=lambda match: (match.start - match.end, match.start)):
        if not any(taken[match.start : match.end]):
            taken[match.start : match.end] = b"\1" * (match.end - match.start)
            kept.append(match)
    return kept


class Stretches(Generic[Stretch]):
    """Matches or spans, to be looked up by place."""

    def __init__(self, stretches: Iterable[Stretch]) -> None:
        self._all: list[Stretch] = sorted(stretches, key=lambda stretch: stretch.start)
        self._starts = [stretch.start for stretch in self._all]
        self._furthest = list(accumulate((stretch.end for stretch in self._all), max))

    def overlapping(self, start: int, end: int) -> list[Stretch]:
        near = self._all[bisect_right(self._furthest, start) : bisect_left(self._starts, end)]
        return [stretch for stretch in near if stretch.end > start < end]
