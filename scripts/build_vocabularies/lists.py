"""The lists in vocabularies/, each line of which is checked against the extract of the official tables."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from draft import Sense, table

from clinspan.terms.index import Concept, Grade, Index
from clinspan.terms.indexing import NO_CONCEPT, IndexWriter, writing_index
from clinspan.terms.shipped import ALIASES, GROUP, OFFICIAL
from clinspan.terms.words import key, literal_key, rules_digest, words

LISTS = Path(__file__).parents[2] / "vocabularies"
_NO_CODE = "none"
# The names of these chapters mean the same with their organ: "cataract, right eye" is no other kind of cataract.
_ORGANS = {"eye": re.compile("H[0-5]"), "ear": re.compile("H[6-9]")}


def digest() -> str:
    """Of all that the file of aliases is built from."""
    files = sorted([*LISTS.rglob("*.txt"), *LISTS.glob("*.tsv")], key=lambda path: path.name)
    return hashlib.sha256("".join(path.read_text(encoding="utf-8") for path in files).encode()).hexdigest()[:12]


def build_aliases() -> None:
    with writing_index(ALIASES, searchable=False) as writer:
        writer.about |= {"rules": rules_digest(), "lists": digest()}
        lists = _Lists(writer, Index(OFFICIAL))
        for path in sorted((LISTS / "aliases").glob("*.txt")):
            print(f"{path.stem}: {lists.add_aliases(path, path.stem):,} aliases")
        lists.add_aliases(LISTS / "groups.txt", GROUP)
        lists.add_members(LISTS / "members.txt")
        if lists.faults:
            raise SystemExit("\n".join(lists.faults))


class _Lists:
    def __init__(self, writer: IndexWriter, official: Index) -> None:
        self._writer, self._official = writer, official
        self._id = cache(writer.concept)
        self.faults: list[str] = []
        concepts = [*self._additions(LISTS / "loinc-additions.tsv"), *official.concepts()]
        self._targets = {one.name.lower(): one for one in concepts if one.system == "MeSH"}
        self._targets |= {one.name.lower(): one for one in concepts if one.system == "RxNorm"}
        self._targets |= {one.code.lower(): one for one in concepts if one.system != "RxNorm"}

    def add_aliases(self, path: Path, domain: str) -> int:
        """An alias that differs only by its ending from an earlier one ("burn", "burning") holds as it is spelt."""
        given: dict[str, tuple[str, Sense]] = {}
        filed: dict[str, Sense] = {}
        for place, sense, aliases in self._lines(path):
            sense = sense if domain == GROUP else tuple(map(self._official.unspecified, sense))
            for alias in aliases:
                first, other = given.setdefault(literal_key(alias), (place, sense))
                if set(other) != set(sense):
                    self.faults.append(f"{place}: '{alias}' has another code at {first}")
                elif set(filed.setdefault(key(words(alias)), sense)) != set(sense):
                    filed[literal_key(alias)] = sense
        count = len(filed)
        for name, sense in list(filed.items()):
            for organ, chapter in _ORGANS.items():
                if sense and chapter.match(sense[0].code) and not name.startswith("="):
                    filed.setdefault(key([*name.split(), organ]), sense)
        for name, sense in filed.items():
            for id in map(self._id, sense) if sense else [NO_CONCEPT]:
                self._writer.name(name, domain, id, Grade.ALIAS, together=len(sense) > 1)
        return count

    def add_members(self, path: Path) -> None:
        for place, (parent,), members in self._lines(path):
            for child in (child for member in members for child in self._sense(place, member) or ()):
                self._writer.edge(self._id(child), self._id(parent))

    def _additions(self, path: Path) -> Iterator[Concept]:
        for row in table(path):
            digits = [int(digit) for digit in reversed(row["code"].replace("-", ""))]
            if sum(digit if at % 2 == 0 else sum(divmod(2 * digit, 10)) for at, digit in enumerate(digits)) % 10:
                self.faults.append(f"{path.name}: {row['code']} has the wrong check digit")
            yield Concept("LOINC", row["code"], row["name"])

    def _lines(self, path: Path) -> Iterator[tuple[str, Sense, list[str]]]:
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if line and not line.startswith("#"):
                target, _, names = line.partition(": ")
                if (sense := self._sense(place := f"{path.name}:{number}", target)) is not None:
                    yield place, sense, [name.strip() for name in names.split(";")]

    def _sense(self, place: str, target: str) -> Sense | None:
        parts = [] if target == _NO_CODE else target.lower().split(" + ")
        if unknown := [part for part in parts if part not in self._targets]:
            self.faults.append(f"{place}: the tables have no '{unknown[0]}'")
            return None
        return tuple(self._targets[part] for part in parts)
