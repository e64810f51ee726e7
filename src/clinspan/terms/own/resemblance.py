"""The name most like a mention, for a large vocabulary that has none that the mention comes to by rule."""

import math
import os
import re

from clinspan.terms.index import Index
from clinspan.terms.search import LIMIT, SITE, Match
from clinspan.terms.wording import Words, wording

_CANDIDATES = 60
_MOST_NAMES = 10_000
"""The search takes a mention's rarest words, up to this many names that have them, which bounds its time."""
_MOST_WORDS = 16
_ROOT = 5
_DERIVED = 0.85
_LEAST = 0.6
_NAME_WEIGHT = 0.6
"""A word that only the name has says more than the note did, which is worse than saying less."""
_TELLING = re.compile(r"hyper|hypo|non|left$|right$|.*\d")


def resembling(index: Index, domain: str, said: Words) -> Match | None:
    if len(said) > _MOST_WORDS:
        return None
    style, counts = wording(domain), index.counts(said)
    sought, room = [], _MOST_NAMES
    for word in sorted(said, key=lambda word: counts.get(word, 0)):
        if (room := room - counts.get(word, 0)) >= 0:
            sought.append(word)
    roots = [word[: max(_ROOT + 1, len(word) - 3)] for word in sought if len(word) > _ROOT]
    entries = index.entries(index.keys_sharing(sought, roots, _CANDIDATES), domain) if sought else {}
    counts |= index.counts(list({word for name in entries for word in name.split()}))

    def weight(word: str) -> float:
        return math.log(1 + index.about["names"] / (counts.get(word, 0) + 5)) / (3 if word in style.modifiers else 1)

    def shared(own: Words, others: Words) -> float:
        alike = [max(_likeness(word, other) for other in others) for word in own]
        return sum(weight(word) * one for word, one in zip(own, alike, strict=True)) / sum(map(weight, own))

    def contradicts(name: Words) -> bool:
        added = [word for word in name if not any(_likeness(word, other) for other in said)]
        lost = [word for word in said if not any(_likeness(word, other) for other in name)]
        return any(map(_TELLING.match, added)) or not style.essential.isdisjoint(added + lost)

    names = [name for name in map(tuple, map(str.split, entries)) if not contradicts(name)]
    scored = [(shared(name, said) ** _NAME_WEIGHT * shared(said, name) ** (1 - _NAME_WEIGHT), name) for name in names]
    likeness, best = max(scored, default=(0, ()))
    if likeness < _LEAST:
        return None
    return Match(entries[" ".join(best)].senses, SITE + (LIMIT - SITE) * (1 - likeness) / (1 - _LEAST))


def _likeness(word: str, other: str) -> float:
    """Words of one root are nearly the same: "nephrotoxic" and "nephrotoxicity"."""
    if word == other:
        return 1.0
    root = len(os.path.commonprefix([word, other]))  # noqa: RUF071
    is_derived = root >= _ROOT and len(word) + len(other) - 2 * root <= 5 and min(len(word), len(other)) - root <= 2
    return _DERIVED if is_derived and word.isalpha() else 0.0
