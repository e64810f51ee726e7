"""Text to tokens with exact offsets. Line breaks are tokens, because layout carries meaning in a note."""

import re
import unicodedata
from dataclasses import dataclass

from clinspan.text.wrapping import hard_wraps

LINE_BREAK = "\n"
PARAGRAPH_BREAK = "\n\n"
BREAKS = (LINE_BREAK, PARAGRAPH_BREAK)

_INVISIBLE = "\x00-\x08\x0e-\x1b\x7f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
_MARKS = "\u0300-\u036f"
_NEWLINES = "\n\r\v\f\x85\u2028\u2029"
_TOKEN = re.compile(
    rf"""
    (?P<gap>[{_NEWLINES}][\s{_INVISIBLE}]*)
    | (?:(?<![\w.])\.(?=\d))?                   # the point of ".5"
      [^\W_]+
      (?: (?: (?<=\d)[.,/:](?=\d)               # 12.5, 1,000, 120/80 and 08:30 stay whole
            | ['\u2019](?=[^\W\d_])             # so does "Crohn's"
            | [{_INVISIBLE}]+ ) [^\W_]+
        | [{_MARKS}]+ [^\W_]* )*
    | [^\s{_INVISIBLE}]
    """,
    re.VERBOSE,
)
_NEWLINE = re.compile(rf"\r*\n|[{_NEWLINES}]")
_UNSEEN = re.compile(f"[{_INVISIBLE}]")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Tokens:
    """Parallel lists. `words` are what the model reads: normalised, and without invisible characters."""

    words: list[str]
    starts: list[int]
    ends: list[int]

    def __len__(self) -> int:
        return len(self.words)


def tokenize(text: str) -> Tokens:
    """Words, numbers, single marks and breaks. A break that only wraps a long line is no token."""
    tokens = Tokens([], [], [])
    wraps = hard_wraps(text)
    for match in _TOKEN.finditer(text):
        word = match.group()
        start, end = match.span()
        if match.lastgroup == "gap":
            if not tokens.words or end == len(text) or start in wraps:
                continue
            word = PARAGRAPH_BREAK if len(_NEWLINE.findall(word)) > 1 else LINE_BREAK
        elif not (word.isascii() and word.isprintable()):
            word = unicodedata.normalize("NFKC", _SURROGATE.sub("\ufffd", _UNSEEN.sub("", word)))
        tokens.words.append(word)
        tokens.starts.append(start)
        tokens.ends.append(end)
    return tokens
