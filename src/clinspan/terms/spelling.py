"""Mending a misspelt word, but never into another word that merely looks like it."""

import re

from clinspan.terms.index import Index

_SHORTEST, _LONG = 5, 9
# One or two letters here turn a meaning round.
_TELLING = re.compile(r"hyper|hypo|micro|macro|inter|intra|brady|tachy|ab(?=d)|ad(?=d)|dys|ex[ot]|end?o|a(?=[^aeiou])|")
_SOUNDS = [
    ("ph", "f"),
    ("th", "t"),
    ("rh", "r"),
    ("c(?=[eiy])|z", "s"),
    ("ck?", "k"),
    ("[aeiouy]+", "a"),
    (r"(.)\1", r"\1"),
]


def mended(word: str, index: Index) -> str | None:
    """The one word of the vocabulary that is a slip away, or for a long word two slips away and the same in sound."""
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    if len(word) < _SHORTEST or not word.isalpha():
        return None
    near = extract(word, index.words_like(word, 2), scorer=OSA.distance, score_cutoff=2, limit=None)
    fitting = [
        (slips, other)
        for other, slips, _ in near
        if _prefix(other) == _prefix(word) and (slips == 1 or (len(word) >= _LONG and _sound(other) == _sound(word)))
    ]
    nearest = [other for slips, other in fitting if slips == min(fitting)[0]]
    if len(nearest) > 1:
        nearest = [other for other in nearest if _sound(other) == _sound(word)]
    return nearest[0] if len(nearest) == 1 else None


def _prefix(word: str) -> str:
    return found[0] if (found := _TELLING.match(word)) else ""


def _sound(word: str) -> str:
    for letters, sound in _SOUNDS:
        word = re.sub(letters, sound, word)
    return word
