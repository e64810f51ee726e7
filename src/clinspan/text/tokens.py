"""Text to tokens with exact offsets. Line breaks and gaps are tokens, because layout carries meaning in a note.

A model names the rules that it was trained with, so a version of them never changes:

1. Words, numbers, single marks and line breaks.
2. Also tabs and runs of spaces, which is what exports leave of line breaks. Words that touch are parted ("HR112"), as
   are numbers at a slash. A run of one mark is one token, and tick boxes and bullets are spelt so that they are known.
"""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from clinspan.text.markup import visible
from clinspan.text.wrapping import LINE_END, hard_wraps

Rules = Literal[1, 2]

LINE_BREAK = "\n"
PARAGRAPH_BREAK = "\n\n"
GAP = "  "
WIDE_GAP = "    "
TAB = "\t"
BREAKS = (LINE_BREAK, PARAGRAPH_BREAK, GAP, WIDE_GAP, TAB)

_INVISIBLE = "\x00-\x08\x0e-\x1b\x7f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
_MARKS = "\u0300-\u036f"
_NEWLINES = "\n\r\v\f\x85\u2028\u2029"
_BREAK = rf"(?P<break>[{_NEWLINES}][\s{_INVISIBLE}]*)"
_MARK = rf"[^\s{_INVISIBLE}]"


def _word(within_numbers: str) -> str:
    return rf"""(?P<word>
        (?:(?<![\w.])\.(?=\d))?                     # the point of ".5"
        [^\W_]+
        (?: (?: (?<=\d)(?:{within_numbers})(?=\d)   # 12.5, 1,000 and 08:30 stay whole
              | ['\u2019](?=[^\W\d_])               # so does "Crohn's"
              | [{_INVISIBLE}]+ ) [^\W_]+
          | [{_MARKS}]+ [^\W_]* )* )"""


_GAP = rf"(?P<gap>[^\S{_NEWLINES}]++(?![{_NEWLINES}]))"
_RUN = r"(?P<run>(?P<repeated>[-*_=.\#~])(?P=repeated)+)"
_MINUS = r"(?P<minus>(?<![^\s,;:(])-(?=[^\W_]))"
_TOKENS = {
    1: re.compile("|".join((_BREAK, _word("[.,/:]"), _MARK)), re.VERBOSE),
    # Spaces before a line break belong to it, and a single space is no token.
    2: re.compile(
        "|".join(
            (rf"[^\S{_NEWLINES}]*+{_BREAK}", rf"(?=\t|\s\s){_GAP}", _word(r"[.:]|,(?=\d{3})"), _RUN, _MINUS, _MARK)
        ),
        re.VERBOSE,
    ),
}
_TOUCHING = re.compile(
    r"""
      (?<=\d) (?=[A-Za-z]{2} | [HL]$)                           # 81|mg, 3.9|H, but not q6h
    | (?<=[A-Za-z]{2}) (?=\d[\d.,] | \d[A-Za-z]{2})             # HR|112, ASA|5mg, but not CO2 or HbA1c
    | (?<=[A-Za-z]{5}) (?=\d)                                   # Lasix|4
    | (?<=[A-Za-z]) (?=\d{3} | \d\d?\.\d)                       # T|98.6, but not B12
    | (?<=^[xX]) (?=\d)                                         # x|5d
    """,
    re.VERBOSE,
)
_DIGIT = re.compile(r"\d")
# Vocabularies lack these signs and would read them all as one unknown piece. Some are Word's symbol fonts.
_SIGNS = {
    **dict.fromkeys("\u2610\u25a1\u25a2\u25fb\u2b1c\u274f\u2751\uf0a8\uf06f", "[ ]"),
    **dict.fromkeys("\u2612\u22a0\uf0fd\uf078", "[x]"),
    **dict.fromkeys("\u2611\u2705\uf0fe", "[\u221a]"),
    **dict.fromkeys("\u2713\u2714\uf0fc", "\u221a"),
    **dict.fromkeys("\u2715\u2716\u2717\u2718\u274c\uf0fb", "\u00d7"),
    **dict.fromkeys("\u25cb\u25ef", "( )"),
    **dict.fromkeys("\u25c9\u29bf", "(x)"),
    **dict.fromkeys("\u2023\u2043\u2219\u25aa\u25ab\u25b8\u25ba\u25c6\u25e6\u2756\u27a2\u27a4\uf0a7\uf0b7", "\u2022"),
}
_NEWLINE = re.compile(rf"{LINE_END}|[{_NEWLINES}]")
_UNSEEN = re.compile(f"[{_INVISIBLE}]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NORMALISED_AT_ONCE = 1000  # sorting a run of combining marks takes quadratic time


@dataclass(frozen=True, slots=True)
class Tokens:
    """Parallel lists. `words` are what the model reads: normalised, and without invisible characters."""

    words: list[str]
    starts: list[int]
    ends: list[int]

    def __len__(self) -> int:
        return len(self.words)

    def add(self, word: str, start: int, end: int) -> None:
        self.words.append(word)
        self.starts.append(start)
        self.ends.append(end)


def tokenize(text: str, rules: Rules = 1) -> Tokens:
    """A break that only wraps a long line is no token, nor is markup, or white space at either end of the note."""
    if (seen := visible(text)) is None:
        return _tokenize(text, rules)
    tokens = _tokenize(seen.text, rules)
    for index, span in enumerate(zip(tokens.starts, tokens.ends, strict=True)):
        tokens.starts[index], tokens.ends[index] = seen.in_note(*span)
    return tokens


def _tokenize(text: str, rules: Rules) -> Tokens:
    tokens = Tokens([], [], [])
    wraps = hard_wraps(text)
    for match in _TOKENS[rules].finditer(text):
        kind = match.lastgroup
        word, (start, end) = match[kind or 0], match.span(kind or 0)
        if kind in ("break", "gap"):
            if tokens.words and end < len(text) and start not in wraps:
                tokens.add(_layout(word), start, end)
        elif kind == "run":  # a mask or a ruled line means the same at any length
            tokens.add(word[:2], start, end)
        elif kind == "minus":  # "-fever" can deny it, where "- fever" is an item and "non-tender" a word
            tokens.add("\u2212", start, end)
        elif rules > 1 and word in _SIGNS:
            tokens.add(_SIGNS[word], start, end)
        else:
            for part in _TOUCHING.split(word) if rules > 1 and _DIGIT.search(word) else (word,):
                tokens.add(_normalised(part), start, start := start + len(part))
    return tokens


def _layout(space: str) -> str:
    if breaks := len(_NEWLINE.findall(space)):
        return PARAGRAPH_BREAK if breaks > 1 else LINE_BREAK
    if TAB in space:
        return TAB
    return WIDE_GAP if len(space) >= len(WIDE_GAP) else GAP


def _normalised(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    word = _SURROGATE.sub("\ufffd", _UNSEEN.sub("", word))
    starts = range(0, len(word), _NORMALISED_AT_ONCE)
    return "".join(unicodedata.normalize("NFKC", word[start : start + _NORMALISED_AT_ONCE]) for start in starts)
