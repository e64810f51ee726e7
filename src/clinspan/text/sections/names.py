"""Which section a heading names."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

_WORD = re.compile(r"[^\W_]+(?:'s)?")
_ASIDE = re.compile(r"\([^()]*\)")
_JOINED = re.compile(r"/|&|,|\band\b", re.I)
_SAME = {"hx": "history", "diagnoses": "diagnosis"}


@dataclass(frozen=True)
class Naming:
    name: str
    certain: bool
    """False where the same words may as well name a form's field or a table's column."""


class Lexicon:
    def __init__(self) -> None:
        tables = tomllib.loads(files(__package__).joinpath("headings.toml").read_text("utf-8"))
        self.names = tuple(tables["sections"])
        self._headings = {
            _key(heading): Naming(name, certain=not heading.endswith("?"))
            for name, headings in tables["sections"].items()
            for heading in headings.split(",")
        }
        self._qualifiers, self._endings, self._parts = (
            frozenset(_key(tables["words"][kind])) for kind in ("qualifiers", "endings", "parts")
        )
        self._cores = {self._core(key): naming for key, naming in self._headings.items() if len(self._core(key)) > 1}

    def listed(self, heading: str) -> Naming | None:
        """By the whole of its words."""
        key = _key(heading)
        if naming := self._headings.get(key):
            return naming
        core = self._core(key)
        naming = self._cores.get(core) or self._headings.get(core)
        # "Discharge diagnosis" is no column's name, but "The A" is no heading.
        return Naming(naming.name, certain=True) if naming and len("".join(core)) > 2 else None

    def inferred(self, heading: str) -> Naming | None:
        """By the first of several joined headings, or else by its last word."""
        first, *others = _JOINED.split(_ASIDE.sub("", heading))
        if others and (naming := self.listed(first)) and len(first) > 2:
            return naming
        core = self._core(_key(heading))
        if others and (naming := self.listed(f"{first} {core[-1] if core else ''}")):  # "Medical and surgical history"
            return naming
        if 1 < len(core) < 5 and core[-1] in self._endings:
            return Naming(self._headings[core[-1:]].name, certain=False)
        return None

    def is_part(self, heading: str) -> bool:
        """Whether it names an organ, a relative, a test or the like, which stand within a section."""
        return self._parts.issuperset(word for word in self._core(_key(heading)) if not word.isdigit())

    def _core(self, key: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(word for word in key if word not in self._qualifiers)


@cache
def lexicon() -> Lexicon:
    return Lexicon()


def _key(heading: str) -> tuple[str, ...]:
    words = _WORD.findall(_ASIDE.sub("", heading).lower().replace("\u2019", "'"))
    return tuple(_singular(_SAME.get(word, word)) for word in words)


def _singular(word: str) -> str:
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s") if len(word) > 3 else word
