"""The words of a name or a mention, in a form that ignores case, inflection, British spelling and plain synonyms."""

import hashlib
import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

DATA = Path(__file__).parent / "data"
SYNONYMS = DATA / "synonyms.toml"
ABSENT = "-"
"""Marks each word after "without", so that a migraine without aura shares no name with one that has it."""

_RULES = 3
"""Raise it with any change here that alters a key, and build the vocabularies again."""
_STOP_WORDS = frozenset(["of", "the", "in", "on", "at", "to", "by", "with", "and", "or", "for", "from", "due", "nos"])
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5", "one": "1", "two": "2", "three": "3", "four": "4"}
_PLURAL_CAPITALS = re.compile(r"(?<=[A-Z]{2})s\b")
_MARKS = re.compile(r"[\u0300-\u036f\u00ad\u200b]|['\u2019]s\b|['\u2019]|(?<=\b[a-z])\.(?=[a-z]\b)")
_PREFIX = re.compile(r"\b(non(?=[ -])|(?:anti|hyper|hypo|post|pre|sub|intra|extra|peri|pseudo|multi|para)(?=-))[ -]+")
_NUMBERED = re.compile(r"\b(type|stage|grade|class)[ -]*(\d|iv|i{1,3}|v|one|two|three|four)([a-d]?)\b")
_LETTER_AND_NUMBER = re.compile(r"\b([a-z])-(?=\d)")
_WORD = re.compile(r"\d+\.\d+|[^\W_]+|[%#]")
_BRITISH = re.compile(r"[ao](?=e..|ea$)|(?<=...o)u(?=rs?$)")
_ENDING = re.compile(r"(.*[aeiouy].*?)(?:ing|(?<!e)ed|ness)")
# Each means something other than its stem.
_OWN_MEANING = re.compile(
    r"(?:burn|tear|pac|cutt|spott|spinn|tighten|drain|ring|pitt|guard|clubb|cupp|scal|water|lock|catch)ing"
    r"|weighted|aids|voices|lows|piles"
)


def spelled(text: str) -> list[str]:
    """The words as written, in lower case and without accents."""
    text = _MARKS.sub("", unicodedata.normalize("NFKD", _PLURAL_CAPITALS.sub("", text)).casefold())
    text = _PREFIX.sub(r"\1", text.replace("\u2010", "-").replace("w/o", "without "))
    text = _NUMBERED.sub(lambda found: found[1] + _ROMAN.get(found[2], found[2]) + found[3], text)
    return _WORD.findall(_LETTER_AND_NUMBER.sub(r"\1", text))


def words(text: str) -> list[str]:
    stems = [stem(word) for word in spelled(text)]
    synonyms, found, mark, at = _synonyms(), [], "", 0
    while at < len(stems):
        pair = " ".join(stems[at : at + 2])
        phrase, at = (pair, at + 2) if pair in synonyms else (stems[at], at + 1)
        if phrase == "without":
            mark = ABSENT
        elif phrase not in _STOP_WORDS or len(stems) == 1:
            found += [mark + word for word in synonyms.get(phrase, (phrase,))]
    return found


def key(parts: Iterable[str]) -> str:
    """What a name is filed under: its words in any order."""
    return " ".join(sorted(set(parts)))


def literal_key(text: str) -> str:
    """Tells apart names that share their key."""
    return "=" + " ".join(spelled(text))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Only inflection goes. A general stemmer would also make hepatitis hepatic, and sinusitis a sinus."""
    if word in ("ii", "iii"):
        return _ROMAN[word]
    if len(word) <= 3 or not word.isalpha() or _OWN_MEANING.fullmatch(word):
        return word
    word = re.sub(r"(?<=..[aeiou][lrtnm])is(?=ed$|ing$|ation)", "iz", _BRITISH.sub("", word.replace("sulph", "sulf")))
    if word.endswith(("sis", "ae")):
        word = word[:-2] if word.endswith("sis") else word[:-1]
    elif word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    if (found := _ENDING.fullmatch(word)) and len(found[1]) >= 3:
        word = re.sub(r"([bgmnprt])\1$", r"\1", found[1])
    if len(word) > 4 and word.endswith("e"):
        word = word[:-1]
    return word[:-1] + "i" if len(word) > 3 and word.endswith("y") else word


def rules_digest() -> str:
    """An index serves only under the rules that filed its names."""
    return hashlib.sha256(repr((_RULES, sorted(_synonyms().items()))).encode()).hexdigest()[:12]


@cache
def _synonyms() -> dict[str, tuple[str, ...]]:
    table: dict[str, str] = tomllib.loads(SYNONYMS.read_text(encoding="utf-8"))
    return {
        " ".join(map(stem, other.split())): tuple(map(stem, usual.split()))
        for usual, others in table.items()
        for other in others.split(",")
    }
