"""The lists in vocabularies/, each line of which is checked against the official tables."""

from collections.abc import Iterator
from pathlib import Path

from draft import Draft, Rank, Sense

from clinspan.terms.words import key, words

_NO_CODE = "none"


class Lists:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.faults: list[str] = []
        self._targets = {
            concept.name.lower(): concept for concept in draft.concepts.values() if concept.system == "MeSH"
        }
        self._targets |= {one.name.lower(): one for one in draft.concepts.values() if one.system == "RxNorm"}
        self._targets |= {one.code.lower(): one for one in draft.concepts.values() if one.system != "RxNorm"}

    def add_aliases(self, path: Path, domain: str, *, leaves: bool = True) -> None:
        given: dict[str, tuple[str, Sense]] = {}
        for place, sense, aliases in self._lines(path):
            sense = tuple(map(self._draft.leaf, sense)) if leaves else sense
            for alias in aliases:
                first, other = given.setdefault(key(words(alias)), (place, sense))
                if set(other) == set(sense):
                    self._draft.name(domain, alias, sense, Rank.ALIAS)
                else:
                    self.faults.append(f"{place}: '{alias}' has another code at {first}")

    def add_members(self, path: Path) -> None:
        for place, (parent,), members in self._lines(path):
            self._draft.edges.update(
                (child, parent) for member in members for child in self._sense(place, member) or ()
            )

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
