"""Which section a heading names."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

_Key = tuple[str, ...]

_WORD = re.compile(r"[^\W_]+(?:'s)?")
_ASIDE = re.compile(r"\([^()]*\)")
_JOINED = re.compile(r"/|&|,|\band\b", re.I)
_PREPOSITION = re.compile(r"\s(?:as of|by|per|from|since|for|on|at|in|to)\s", re.I)
_DATED = re.compile(r"\s[\d\s/:*-]+$")
_SAME = {"hx": "history", "diagnoses": "diagnosis"}


@dataclass(frozen=True)
class Naming:
    name: str | None
    certain: bool
    """False where the same words may as well name a form's field or a table's column."""


@dataclass(frozen=True)
class _Parts:
    within: frozenset[str]
    words: frozenset[str]
    headings: set[_Key]


class Lexicon:
    """Our own headings, and behind them those of the published lists."""

    def __init__(self) -> None:
        tables = tomllib.loads(files(__package__).joinpath("headings.toml").read_text("utf-8"))
        self.names = tuple(tables["sections"])
        self._headings = {
            _key(heading): Naming(name, certain=not heading.endswith("?"))
            for name, headings in tables["sections"].items()
            for heading in headings.split(",")
        }
        words = tables["words"]
        self._qualifiers = frozenset(_key(words["qualifiers"]))
        self._endings = {self._core(key): self._headings[key] for key in map(_key, words["endings"].split(","))}
        self._unnamed = frozenset(_key(words["unnamed"]))
        self._cores = {self._core(key): naming for key, naming in self._headings.items() if len(self._core(key)) > 1}
        self._parts = {
            f"[{kind}]": _Parts(
                frozenset(parts.get("within", "").split() or self.names), frozenset(_key(parts["words"])), set()
            )
            for kind, parts in tables["parts"].items()
        }
        self._published: dict[_Key, str] = {}
        for line in files(__package__).joinpath("published.tsv").read_text("utf-8").splitlines():
            name, _, heading = line.partition("\t")
            if name in self._parts:
                self._parts[name].headings.add(_key(heading))
            elif heading:
                self._published[_key(heading)] = name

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
        """By the published lists, by the first of several joined headings, or else by its main words."""
        if name := self._published.get(_key(heading)):
            return Naming(name, certain=False)
        first, *others = _JOINED.split(_ASIDE.sub("", heading))
        if others and (naming := self.listed(first)) and naming.certain:
            return naming
        core = self._core(_key(heading))
        if others and (naming := self.listed(f"{first} {core[-1] if core else ''}")):  # "Medical and surgical history"
            return naming
        if naming := self._endings.get(core[-2:]) if 1 < len(core) < 5 else None:
            return Naming(naming.name, certain=False)
        for words in (_ASIDE.sub("", heading), first):
            if naming := self._by_main_word(_DATED.sub("", _PREPOSITION.split(words)[0])):
                return Naming(naming.name, certain=False)
        return None

    def _by_main_word(self, words: str) -> Naming | None:
        """That is the last before any date or preposition, as in "Eye meds" or "Medications per parent"."""
        if (naming := self.listed(words)) and naming.certain:
            return naming
        key = _key(words)
        core = self._core(key)
        if not key or len(core) > 4 or key[-2:-1] == ("of",):  # "Source of history"
            return None
        if len(core) > 1 and core[-1] == "history":  # "Ocular family history", "Skin history"
            kinds = ("family",) if "family" in core else core[:-1]
            named = filter(None, (self._headings.get((kind, "history")) for kind in kinds))
            return next(named, self._headings["pmh",])
        if len(core) > 1 and (naming := self._endings.get(core[-2:]) or self._endings.get(core[-1:])):
            return naming
        return Naming(None, certain=False) if key[-1] in self._unnamed else None

    def is_part(self, heading: str, section: str | None) -> bool:
        """Whether it names an organ, a relative, a test or the like, of a kind that the section holds."""
        key = _key(heading)
        words = [word for word in self._core(key) if not word.isdigit()]
        if key and key[-1] in self._unnamed:  # "Tobacco Comment" is a part, and "Comment" is not
            words = [word for word in words if word != key[-1]] or [key[-1]]
        hosted = (parts for parts in self._parts.values() if section in parts.within)
        return any(key in parts.headings or parts.words.issuperset(words) for parts in hosted)

    def is_habit(self, heading: str) -> bool:
        return self._parts["[habit]"].words.issuperset(_key(heading) or ("",))

    def _core(self, key: _Key) -> _Key:
        return tuple(word for word in key if word not in self._qualifiers)


@cache
def lexicon() -> Lexicon:
    return Lexicon()


def _key(heading: str) -> _Key:
    words = _WORD.findall(_ASIDE.sub("", heading).lower().replace("\u2019", "'"))
    return tuple(_singular(_SAME.get(word, word)) for word in words)


def _singular(word: str) -> str:
    if word.endswith("sses"):
        return word[:-3]  # as "illness" loses its last letter below
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s") if len(word) > 3 else word
