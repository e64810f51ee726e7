"""Numbers as clinicians write them."""

import re
import unicodedata
from math import gcd

NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|0,\d+|\d+,\d\d?(?!\d)|\d+(?:\.\d+)?|\.\d+)"
"""A comma parts thousands where it can, and is a decimal comma otherwise."""

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORDS = {word: n for n, word in enumerate(_SMALL)} | {word: 20 + 10 * n for n, word in enumerate(_TENS)}
_PARTS = {"half": 2, "third": 3, "quarter": 4}
_DIGIT_WORD = "|".join(_SMALL[1:10])
_TO_99 = rf"(?:(?:{'|'.join(_TENS)})(?:[ -](?:{_DIGIT_WORD}))?|{'|'.join(_SMALL)})\b"
_TO_999 = rf"(?:(?:(?:{_TO_99}|a) )?hundred\b(?: (?:and )?{_TO_99})?|{_TO_99})"
_SPELT = re.compile(
    rf"\b(?:(?:{_TO_999}|a) thousand\b(?: (?:and )?{_TO_999})?|{_TO_999})(?: point((?: (?:zero|{_DIGIT_WORD})\b)+))?",
    re.I,
)
_SPELT_PART = re.compile(
    r"\b(?:(\d+) and (?:a|1)[ -]|([123])[ -]|a )?(half|third|quarter)s?\b(?:[ -](?:of )?an?\b)?", re.I
)
_REPEATED = re.compile(rf"(?<![\d.])({NUMBER}) ?\(\1\)")
_FRACTION = re.compile(r"(?<![\d./])(?:(\d+)(?: and | |-))?([1-7])/([2348])(?![\d/]|\.\d)")
_VULGAR = re.compile("(\\d*) ?([\u00bc-\u00be\u2150-\u215e])")
_POWER = re.compile("(?<=10)(?=[\u00b2\u00b3\u00b9\u2070-\u2079])")
_SIGNS = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u00b5\u03bc", "u")
    | dict.fromkeys("\u2019\u2032", "'")
    | dict.fromkeys("\u201d\u2033", '"')
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", "")
    | {"\u00d7": "x", "\u2264": "<=", "\u2265": ">=", "\u2248": "~", "\u00ba": "\u00b0", "\u00b7": ".", "\u2044": "/"}
)


def in_digits(text: str) -> str:
    """The text on one line, with plain signs, and with digits for numbers that are spelt out."""
    if not text.isascii():
        text = _VULGAR.sub(lambda match: f" {int(match[1] or 0) + unicodedata.numeric(match[2]):f} ", text)
        text = unicodedata.normalize("NFKC", _POWER.sub("^", text).translate(_SIGNS)).translate(_SIGNS)
    text = _SPELT_PART.sub(_part, _SPELT.sub(_spelt, " ".join(text.split())))
    return _REPEATED.sub(r"\1", text)  # "Two (2) tablets"


def with_fractions(text: str) -> str:
    """Decimals for "1/2" and "1 1/2". Only what a tablet or a day is cut into counts: "5/20" is two strengths."""

    def decimal(match: re.Match[str]) -> str:
        above, below = int(match[2]), int(match[3])
        return f"{int(match[1] or 0) + above / below:f}" if above < below and gcd(above, below) == 1 else match[0]

    return _FRACTION.sub(decimal, text)


def to_number(digits: str) -> int | float:
    """Of a match of NUMBER, perhaps with its sign."""
    grouped = re.search(r"[1-9]\d*,\d{3}", digits)
    return tidy(float(digits.replace(",", "" if grouped else ".")))


def tidy(number: float) -> int | float:
    """Whole numbers without a point, and others without the noise of binary arithmetic."""
    number = float(f"{number:.12g}")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _spelt(match: re.Match[str]) -> str:
    total = group = 0
    for word in re.split("[ -]", match[0].lower().partition(" point")[0]):
        if word == "thousand":
            total, group = max(group, 1) * 1000, 0
        else:
            group = max(group, 1) * 100 if word == "hundred" else group + _WORDS.get(word, 0)
    decimals = "".join(str(_WORDS.get(word, "")) for word in (match[1] or "").lower().split())
    return f"{total + group}.{decimals}" if decimals else str(total + group)


def _part(match: re.Match[str]) -> str:
    whole, above, part = match.groups()
    if part.lower() == "third" and match[0].lower() == "third":  # "every third day"
        return match[0]
    return f"{int(whole or 0) + int(above or 1) / _PARTS.get(part.lower(), 2):f}"
