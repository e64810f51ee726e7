"""A cohort as a table, with one row for each patient."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from clinspan.cohort.criteria import Criterion
from clinspan.cohort.definition import Definition
from clinspan.cohort.evidence import Evidence
from clinspan.cohort.patients import Cohort
from clinspan.core.errors import InputError
from clinspan.io.tables.cells import Columns, storable
from clinspan.io.tables.columns import Row

_PATIENT: Columns = {"patient_id": None, "in_cohort": bool, "notes": int}
_COUNTS: Columns = {"present": int, "denied": int, "notes": int, "first": date, "last": date}
_QUOTE: Columns = {"evidence": str, "status": str, "note_id": str}


def columns(definition: Definition) -> Columns:
    """Whether each criterion is met comes first, and then the details of each."""
    pairs = [*_PATIENT.items(), *((name, bool) for name in definition.names)]
    for criterion in definition.criteria:
        details = {**_COUNTS, **_QUOTE, **({"result": str} if criterion.is_measured else {})}
        pairs += [(f"{criterion.name}_{name}", kind) for name, kind in details.items()]
    names = [name.lower() for name, _ in pairs]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"two columns would be named '{repeated}': give that criterion another name")
    return dict(pairs)


def rows(cohort: Cohort) -> Iterator[Row]:
    for outcome in cohort.outcomes():
        patient = outcome.patient
        row = [patient.id, outcome.in_cohort, patient.notes, *outcome.met.values()]
        for criterion, evidence in zip(cohort.definition.criteria, patient.evidence, strict=True):
            row += _details(criterion, evidence)[: None if criterion.is_measured else -1]
        yield row


def _details(criterion: Criterion, evidence: Evidence | None) -> list[Any]:
    if evidence is None:
        return [0, 0, 0, *[None] * 6]
    best = evidence.best(criterion)
    counts = [evidence.support, evidence.against, evidence.notes, evidence.first, evidence.last]
    return [*counts, best.text, best.reason, storable(str(best.note_id)), best.result]
