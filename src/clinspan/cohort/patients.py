"""The patients of an input, each with the evidence on each criterion."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from clinspan.cohort.criteria import NO_CODE, NO_VALUE, OTHER_UNIT, UNDATED, Criterion, Verdict
from clinspan.cohort.definition import Definition
from clinspan.cohort.evidence import Evidence
from clinspan.cohort.intake import Note
from clinspan.cohort.mentions import MentionReader
from clinspan.cohort.terms import CodedTerm, Naming
from clinspan.core.scheme import Scheme
from clinspan.terms.terminology import Terminology

_WORDINGS_REMEMBERED = 50_000
_DOUBTS = {
    NO_CODE: "mentions that have a term's words but no code",
    NO_VALUE: "mentions of the test with no value tied to them",
    OTHER_UNIT: "values in another unit",
    UNDATED: "mentions in undated notes",
}


@dataclass(slots=True)
class Patient:
    id: str | int
    evidence: list[Evidence | None]
    """On each criterion; None where no note speaks of it."""
    notes: int = 0


@dataclass(frozen=True)
class Outcome:
    patient: Patient
    met: dict[str, bool]
    steps: int
    """How many of the definition's steps hold before the first that does not."""
    in_cohort: bool


@dataclass(frozen=True)
class Counts:
    patients: int
    notes: int
    met: dict[str, int]
    remaining: list[int]
    """After each step."""


class Cohort:
    """Notes may be added in any order. `quotes` is how many are kept for, against and aside from each criterion."""

    def __init__(self, definition: Definition, scheme: Scheme, terminology: Terminology, *, quotes: int = 1) -> None:
        self.definition, self.terminology = definition, terminology
        self._scheme, self._quotes = scheme, quotes
        measured = any(criterion.is_measured for criterion in definition.criteria)
        self._mentions = MentionReader(scheme, terminology, with_values=measured)
        self._concerned = lru_cache(maxsize=_WORDINGS_REMEMBERED)(self._find_concerned)
        self._patients: dict[str, Patient] = {}
        self._attributes: set[tuple[str, str]] = set()
        self._doubts: Counter[tuple[str, str]] = Counter()
        self._units: dict[str, set[str]] = defaultdict(set)

    def enrol(self, note: Note) -> Patient:
        """Patients are listed in the order in which they are enrolled. 7 and "7" are one."""
        if (key := str(note.patient)) not in self._patients:
            self._patients[key] = Patient(note.patient, [None] * len(self.definition.criteria))
        return self._patients[key]

    def add(self, note: Note) -> None:
        """Of a note whose document is tagged. A `RecordError` says that its spans cannot be trusted."""
        note.document.check_offsets()
        patient = self.enrol(note)
        patient.notes += 1
        for mention in self._mentions(note.document, self._concerned):
            for place in sorted({place for naming in mention.namings for place in self._concerned(naming)}):
                criterion = self.definition.criteria[place]
                for verdict in criterion.verdicts(mention, note.day):
                    evidence = patient.evidence[place] = patient.evidence[place] or Evidence()
                    evidence.add(criterion, note, mention, verdict, self._quotes)
                    self._attributes.update(mention.entity.attributes.items())
                    self._count_doubts(criterion, verdict)

    def outcomes(self) -> Iterator[Outcome]:
        definition = self.definition
        for patient in self._patients.values():
            met = {
                criterion.name: bool(evidence and evidence.shows(criterion)) != criterion.lacking
                for criterion, evidence in zip(definition.criteria, patient.evidence, strict=True)
            }
            for name, rule in definition.rules.items():
                met[name] = rule.holds(met)
            # Of a patient whose notes all failed, nothing is known: not even what they lack.
            passed = [*(patient.notes > 0 and step.holds(met) for step in definition.steps), False].index(False)
            yield Outcome(patient, met, passed, passed == len(definition.steps))

    def counts(self) -> Counts:
        met, remaining = dict.fromkeys(self.definition.names, 0), [0] * len(self.definition.steps)
        for outcome in self.outcomes():
            for name, is_met in outcome.met.items():
                met[name] += is_met
            for step in range(outcome.steps):
                remaining[step] += 1
        return Counts(len(self._patients), sum(patient.notes for patient in self._patients.values()), met, remaining)

    def remarks(self) -> list[str]:
        """What may make the counts mislead."""
        remarks = [
            f"{name}: {_DOUBTS[doubt]} were set aside: {count:,}" for (name, doubt), count in self._doubts.items()
        ]
        for criterion in self.definition.criteria:
            if len(units := self._units[criterion.name]) > 1:
                remarks.append(
                    f"{criterion.name}: values in {', '.join(sorted(units))} were all compared as they are written; "
                    "give the threshold its unit"
                )
            asked = {one.system for term in criterion.terms if isinstance(term, CodedTerm) for one in term.scope}
            if asked and self._patients and asked.isdisjoint(self._mentions.systems):
                remarks.append(f"{criterion.name}: no mention in the input has a code of {' or '.join(sorted(asked))}")
        return remarks + list(filter(None, [self._scheme.unknown_values(self._attributes)]))

    def _find_concerned(self, naming: Naming) -> tuple[int, ...]:
        return tuple(place for place, criterion in enumerate(self.definition.criteria) if criterion.concerns(naming))

    def _count_doubts(self, criterion: Criterion, verdict: Verdict) -> None:
        if verdict.reason in _DOUBTS:
            self._doubts[criterion.name, verdict.reason] += 1
        unit = verdict.reading and verdict.reading.value.unit
        if unit and [term.threshold.unit for term in criterion.terms if term.threshold] == [None]:
            self._units[criterion.name].add(unit)
