"""The places where a note's layout may mark a heading."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

LONGEST = 80
"""Characters in a heading."""
_FLATTENED = 200
"""In a longer line, a run of spaces is what an export left of a line break."""

_LINE = re.compile(r"[^\n\r\v\f\x85\u2028\u2029]+")
_CELL = re.compile(r"\S+(?:[^\S\t]\S+)*")
_PHRASE_END = re.compile(r"[:\uff1a](?!\d\d\b(?<=\d.\d\d))|[.;!?|](?!\S)|[-\u2013\u2014](?=\s)|\Z")
_OPENING = re.compile(r"[\s\ufeff\u200b#*=_~<\[-]*+(?P<number>(?:\d{1,2}|[IVX]{1,4})[.)]\s+)?[*_]*")
_CLOSING = " \u00a0#*=_~>].-"
_NUMBER = re.compile(r"[ \t]{0,8}[<>]?\d(?!\d?[.)]\s)")
_ITEM = re.compile(r"[-*\u2022]\s|-\w|#\s?\w.*:")


class Place(IntEnum):
    """What comes before a phrase."""

    SENTENCE = 0
    GAP = 1
    LINE = 2
    PARAGRAPH = 3


@dataclass(frozen=True, slots=True)
class Phrase:
    start: int
    end: int
    words: str
    mark: str
    """What follows: ":", "-", "." for the end of a sentence, or nothing."""
    place: Place
    alone: bool
    """Whether nothing follows on its line."""
    flattened: bool = False
    """Whether its line is only what a run of spaces suggests."""
    indent: int = 0
    item: bool = False
    """Whether a bullet or a number comes before it."""
    measured: bool = False
    """Whether a number follows on its line, as one does the name of a field."""
    unbroken: bool = False
    """Whether the note has neither line breaks nor gaps, so that a heading can only stand within the text."""


def phrases(text: str) -> Iterator[Phrase]:
    """The text, cut at line breaks, gaps, colons, dashes and the ends of sentences."""
    last = -1
    for line in _LINE.finditer(text):
        flattened = len(line[0]) > _FLATTENED or line[0] == text
        cells = list(_CELL.finditer(text, *line.span()))
        for cell in cells:
            space = text[max(last, 0) : cell.start()]
            if cell is cells[0]:
                place = Place.PARAGRAPH if last < 0 or _blank(space) else Place.LINE
            else:
                place = Place.GAP if not flattened else Place.PARAGRAPH if len(space) > 3 else Place.LINE
            indent = cell.start() - line.start() if cell is cells[0] else 0
            yield from _cut(text, cell, place, indent, flattened=flattened, last=cell is cells[-1])
            last = cell.end()


def _blank(space: str) -> bool:
    return len((space + ".").splitlines()) > 2


def _cut(text: str, cell: re.Match[str], place: Place, indent: int, *, flattened: bool, last: bool) -> Iterator[Phrase]:
    position, stop = cell.span()
    unbroken = stop - position > len(text) - 4
    item = bool(_ITEM.match(text, position, min(stop, position + LONGEST)))
    while position < stop:
        opening = _OPENING.match(text, position, stop)
        start = opening.end() if opening else position
        closing = _PHRASE_END.search(text, start, stop)
        end, position = closing.span() if closing else (stop, stop)
        if words := text[start:end].rstrip(_CLOSING):
            mark = text[end:position]
            mark = ":" if mark in (":", "\uff1a") else "-" if mark in ("-", "\u2013", "\u2014") else mark and "."
            alone = (flattened or last) and stop - position < 9 and not text[position:stop].strip(_CLOSING)
            numbered = bool(opening and opening["number"])
            measured = bool(_NUMBER.match(text, position))
            marks = (alone, flattened, indent, item or numbered, measured, unbroken)
            yield Phrase(start, start + len(words), words, mark, place, *marks)
        place, indent, item = Place.SENTENCE, 0, False
