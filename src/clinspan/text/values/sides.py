"""The side of a site."""

import re

from clinspan.core.facts import Value

# An abbreviation counts only in capitals, and a lone letter only before a word: "L5" and "R/O" name no side.
_SIDES = {
    "left": re.compile(r"(?i:\b(?:left|lt)\b)|\b(?:L[UL][EQL]|OS)\b|\(L\)|(?<![\w./-])L\.? (?=[A-Za-z]{2})"),
    "right": re.compile(r"(?i:\b(?:right|rt)\b)|\b(?:R[UL][EQL]|RML|OD)\b|\(R\)|(?<![\w./-])R\.? (?=[A-Za-z]{2})"),
    "bilateral": re.compile(r"(?i:\b(?:bilat(?:eral(?:ly)?)?|b/l|both|each|ou|bibas(?:al|ilar))\b)|\bB[UL]E\b"),
}
_DIRECTION = re.compile(r"(?i)\b(?:left|right)[ -]to[ -](?:left|right)\b|\bleft shift\b|\bcervical os\b")


def side_of(text: str) -> str | None:
    text = _DIRECTION.sub("", text)
    sides = [side for side, words in _SIDES.items() if words.search(text)]
    return "bilateral" if len(sides) > 1 else next(iter(sides), None)


def read_site(text: str) -> Value | None:
    return Value(side=side) if (side := side_of(text)) else None
