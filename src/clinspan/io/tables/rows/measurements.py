"""One row for each value of a test."""

from collections import defaultdict
from collections.abc import Iterator

from clinspan.core.document import Document, Entity
from clinspan.core.facts import Code, Value
from clinspan.core.roles import Role
from clinspan.core.scheme import Scheme
from clinspan.io.tables.rows.details import Details, as_written
from clinspan.io.tables.rows.spans import EVIDENCE, NAMING, Cells, span_cells
from clinspan.text.values.quantities import BLOOD_PRESSURE

_COLUMNS: dict[str, type] = {
    **NAMING,
    **{"result": str, "value": float, "value_high": float, "comparator": str, "unit": str},
    **EVIDENCE,
    "present": bool,
}
_BLOOD_PRESSURE_PANELS = ("85354-9", "55284-4", "35094-2")
_PRESSURES = (
    Code(system="LOINC", code="8480-6", name="Systolic blood pressure"),
    Code(system="LOINC", code="8462-4", name="Diastolic blood pressure"),
)


def columns(scheme: Scheme) -> dict[str, type]:
    return _COLUMNS


def rows(document: Document, scheme: Scheme) -> Iterator[Cells]:
    details = Details(document)
    for test, result, value in results(details):
        scores = (test.score, result.score, details.score(test, Role.RESULT, result))
        cells = span_cells(document.text, test) | {
            "result": as_written([result]),
            "value_high": value.high,
            "comparator": value.comparator,
            "unit": value.unit,
            "score": min((score for score in scores if score is not None), default=None),
            "present": scheme.is_present(test),
        }
        parts = [code.to_dict() | {"value": number} for code, number in pressures(test, value)]
        yield from (cells | part for part in parts or [{"value": value.number}])


def results(details: Details) -> Iterator[tuple[Entity, Entity, Value]]:
    """Each test with each of its results, and with its own part of one that it shares."""
    pairs = [(test, result) for test in details.heads(Role.TEST) for result in details.of([test], Role.RESULT)]
    sharing: dict[int, list[Entity]] = defaultdict(list)
    for test, result in pairs:
        sharing[id(result)].append(test)
    for test, result in pairs:
        value, tests = details.value(result, Role.RESULT), sharing[id(result)]
        if value.parts and len(value.parts) == len(tests) and not pressures(test, value):
            # "BUN and creatinine 9.2/0.52"
            value = value.model_copy(update={"number": value.parts[tests.index(test)], "parts": None})
        yield test, result, value


def pressures(test: Entity, value: Value) -> list[tuple[Code, float]]:
    """The two numbers of a blood pressure, each with its code; nothing for any other test."""
    parts = value.parts or ()
    return list(zip(_PRESSURES, parts, strict=True)) if len(parts) == 2 and _is_blood_pressure(test) else []


def _is_blood_pressure(test: Entity) -> bool:
    is_panel = any(code.code in _BLOOD_PRESSURE_PANELS for code in test.codes or ())
    return is_panel or bool(BLOOD_PRESSURE.search(test.text))
