"""A tagged note's mentions as criteria see them: with one status, all that lies above their codes, and their values."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache

from clinspan.cohort import substances
from clinspan.cohort.terms import Naming
from clinspan.core.document import Document, Entity
from clinspan.core.facts import Code, Value
from clinspan.core.meanings import Meaning
from clinspan.core.roles import Role
from clinspan.core.scheme import Scheme
from clinspan.io.tables.rows import with_sections
from clinspan.io.tables.rows.details import Details
from clinspan.io.tables.rows.measurements import pressures, results
from clinspan.pipeline.codes import CodeStage
from clinspan.terms.index import Concept
from clinspan.terms.linker import MOST_CHARACTERS
from clinspan.terms.terminology import Terminology
from clinspan.terms.wording import domain_of


class Status(StrEnum):
    CURRENT = "current"
    PAST = "past"
    DENIED = "denied"
    POSSIBLE = "possible"
    HYPOTHETICAL = "hypothetical"
    PLANNED = "planned"
    FAMILY = "family"


# The first that applies. "No family history of stroke" is no denial of the patient's own.
_STATUSES = {
    Meaning.OTHER: Status.FAMILY,
    Meaning.HYPOTHETICAL: Status.HYPOTHETICAL,
    Meaning.POSSIBLE: Status.POSSIBLE,
    Meaning.NEGATED: Status.DENIED,
    Meaning.ABSENT: Status.DENIED,
    Meaning.PROPOSED: Status.PLANNED,
    Meaning.HISTORICAL: Status.PAST,
}
_CODES_REMEMBERED = 20_000


@dataclass(frozen=True, slots=True)
class Reading:
    """One value of a test. A blood pressure has two, each with its own code."""

    result: Entity
    value: Value
    naming: Naming
    is_earlier: bool
    """As is 35% in "EF 50%, up from 35%"."""


@dataclass(frozen=True, slots=True)
class Mention:
    entity: Entity
    status: Status
    namings: Sequence[Naming]
    """Its own, and those of its readings."""
    readings: Sequence[Reading]


class MentionReader:
    def __init__(self, scheme: Scheme, terminology: Terminology, *, with_values: bool) -> None:
        self._scheme, self._terminology, self._with_values = scheme, terminology, with_values
        # A mention that the user's vocabulary codes must still be found by a shipped code, and by what lies above that.
        self._coders = [CodeStage(each) for each in (terminology, *[Terminology()] * terminology.has_own)]
        self._above = lru_cache(maxsize=_CODES_REMEMBERED)(self._find_above)
        self.systems: set[str] = set()
        """Of the codes that were met."""

    def __call__(self, document: Document, is_wanted: Callable[[Naming], object]) -> Iterator[Mention]:
        document = with_sections(self._with_codes(document))
        readings = self._readings(document) if self._with_values else {}
        for entity in document.entities:
            own = readings.get(id(entity), ())
            namings = [self._naming(entity, _codes_of(entity)), *(reading.naming for reading in own)]
            if any(map(is_wanted, namings)):
                meanings = self._scheme.meanings_of(entity)
                status = next((status for meaning, status in _STATUSES.items() if meaning in meanings), Status.CURRENT)
                yield Mention(entity, status, namings, own)

    def _readings(self, document: Document) -> dict[int, list[Reading]]:
        """By the identity of their test."""
        details = Details(document)
        readings: dict[int, list[Reading]] = defaultdict(list)
        newest: dict[int, Entity] = {}
        for test, result, value in results(details):
            if id(test) not in newest:
                newest[id(test)] = details.current_first(details.of([test], Role.RESULT))[0]
            parts = [([code], Value(number=number, unit=value.unit)) for code, number in pressures(test, value)]
            readings[id(test)] += [
                Reading(result, own, self._naming(test, codes), result is not newest[id(test)])
                for codes, own in [*parts, (test.codes or [], _in_percent(test, value))]
            ]
        return readings

    def _with_codes(self, document: Document) -> Document:
        """They are added now where another tool or an earlier release made the spans, or a vocabulary is given."""
        entities = [
            entity
            for entity in document.entities
            if self._terminology.has_own
            or (entity.codes is None and (domain_of(entity.label) or substances.is_disorder(entity)))
        ]
        for coder in self._coders if entities else ():
            copies = [
                replace(entity, label=Role.PROBLEM.value if substances.is_disorder(entity) else entity.label)
                for entity in entities
            ]
            coder.coded(replace(document, entities=copies))
            for entity, copy in zip(entities, copies, strict=True):
                entity.codes = [*(entity.codes or ()), *_codes_of(copy)]
        return document

    def _naming(self, entity: Entity, codes: Iterable[Code]) -> Naming:
        lineages = [self._above(code.system, code.code) for code in codes]
        lineage = lineages[0] if len(lineages) == 1 else frozenset().union(*lineages)
        return Naming(entity.label, entity.text[: MOST_CHARACTERS + 1], lineage)

    def _find_above(self, system: str, code: str) -> frozenset[Concept]:
        concept = Concept(system, code)
        lineage = frozenset([concept, *self._terminology.ancestors(concept)])
        self.systems.update(one.system for one in lineage)
        return lineage


def _codes_of(entity: Entity) -> list[Code]:
    return [*(entity.codes or ()), *filter(None, [entity.drug_class])]


def _in_percent(test: Entity, value: Value) -> Value:
    """An ejection fraction of 0.55 is 55%, and not far below 40."""
    is_fraction = any("ejection fraction" in (code.name or "").lower() for code in test.codes or ())
    if not is_fraction or value.unit or value.number is None or value.number >= 1:
        return value
    high = value.high and round(value.high * 100, 6)
    return value.model_copy(update={"number": round(value.number * 100, 6), "high": high, "unit": "%"})
