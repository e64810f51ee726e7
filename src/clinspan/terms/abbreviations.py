"""What an abbreviation means in its note: what the note defines it as, or else what the words around it suggest."""

import re
from collections.abc import Callable, Iterable, Set
from typing import NamedTuple

from clinspan.terms.wording import Sense, Wording, Words

_BRACKETED = re.compile(r"[(\[]([^()\[\]\n]{2,80})[)\]]")
_SHORT = re.compile(r"(?=.*[A-Z])[A-Za-z0-9][A-Za-z0-9/-]{1,9}")
_CLAUSE_END = re.compile(r"[.:;()\[\]]\s|\n\s*\n")
_REACH = 120


class LongForm(NamedTuple):
    text: str
    """With single spaces."""
    end: int


def definitions(text: str) -> dict[str, str]:
    return {short: long.text for short, long in long_forms(text).items()}


def long_forms(text: str) -> dict[str, LongForm]:
    """Of each abbreviation that the text gives as "long form (LF)" or "LF (long form)"."""
    found: dict[str, LongForm] = {}
    for bracket in _BRACKETED.finditer(text):
        before = _CLAUSE_END.split(text[max(0, bracket.start() - _REACH) : bracket.start()].rstrip())[-1].split()
        inside = re.split("[;,] ", bracket[1])[0].strip()
        if _is_short(inside):
            short, long, end = inside, _long_form(inside, before), bracket.start()
        elif before and _is_short(before[-1]):
            short, long = before[-1], inside if _long_form(before[-1], inside.split()) == inside else None
            end = text.index(inside, bracket.start()) + len(inside)
        else:
            continue
        if long and len(long) > len(short) + 2 and short not in long.split():
            found.setdefault(short, LongForm(long, end))
    return found


def _is_short(text: str) -> bool:
    return bool(_SHORT.fullmatch(text)) and sum(map(str.isupper, text)) * 2 >= sum(map(str.isalpha, text))


def _long_form(short: str, before: list[str]) -> str | None:
    """The last words, if they have the abbreviation's letters in order (Schwartz and Hearst, 2003) or as initials."""
    letters = [letter for letter in short.lower() if letter.isalnum()]
    endings = [
        " ".join(before[-count:]) for count in range(1, min(len(before), len(letters) * 2, len(letters) + 5) + 1)
    ]
    for ending in endings:
        if sorted(re.findall(r"\b\w", ending.lower())) == sorted(letters):
            return ending
    return next((ending for ending in endings if _has_in_order(ending.lower(), letters)), None)


def _has_in_order(text: str, letters: list[str]) -> bool:
    rest = iter(text)
    return text[0] == letters[0] and all(letter in rest for letter in letters)


def expanded(said: Words, style: Wording, choose: Callable[[list[Sense]], Sense | None]) -> Words | None:
    """The words with their abbreviations written out, or None if one of them stays ambiguous."""
    written: list[str] = []
    at = 0
    while at < len(said):
        pair = " ".join(said[at : at + 2])
        word, at = (pair, at + 2) if pair in style.abbreviations else (said[at], at + 1)
        if word not in style.senses:
            written += style.abbreviations.get(word, (word,))
        elif sense := choose(style.senses[word]):
            written += sense.words
        else:
            return None
    return tuple(written)


def likeliest(senses: list[Sense], surroundings: Iterable[Set[str]] = ()) -> Sense | None:
    """The sense with the most cues in the first of the surroundings that tells them apart, or else the usual one."""
    for around in surroundings:
        support = [len(sense.cues & around) + 2 * (set(sense.words) <= around) for sense in senses]
        if max(support) and support.count(max(support)) == 1:
            return senses[support.index(max(support))]
    return next((sense for sense in senses if sense.usual), None)
