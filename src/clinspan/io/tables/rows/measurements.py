"""One row for each value of a test."""

import re
from collections import defaultdict
from collections.abc import Iterator

from clinspan.core.document import Document, Entity
from clinspan.core.roles import Role
from clinspan.core.scheme import Scheme
from clinspan.io.tables.rows.details import Details, as_written
from clinspan.io.tables.rows.spans import EVIDENCE, NAMING, Cells, span_cells

_COLUMNS: dict[str, type] = {
    **NAMING,
    **{"result": str, "value": float, "value_high": float, "comparator": str, "unit": str},
    **EVIDENCE,
    "present": bool,
}
_BLOOD_PRESSURE = re.compile(r"\b(?:(?:ni|[na])?b[./]?ps?|blood\s+pressures?)\b|^pressures?$", re.I)
_BLOOD_PRESSURE_PANELS = ("85354-9", "55284-4", "35094-2")
_PRESSURES = (
    {"system": "LOINC", "code": "8480-6", "name": "Systolic blood pressure"},
    {"system": "LOINC", "code": "8462-4", "name": "Diastolic blood pressure"},
)


def columns(scheme: Scheme) -> dict[str, type]:
    return _COLUMNS


def rows(document: Document, scheme: Scheme) -> Iterator[Cells]:
    details = Details(document)
    pairs = [(test, result) for test in details.heads(Role.TEST) for result in details.of([test], Role.RESULT)]
    sharing: dict[int, list[Entity]] = defaultdict(list)
    for test, result in pairs:
        sharing[id(result)].append(test)
    for test, result in pairs:
        value, tests = details.value(result, Role.RESULT), sharing[id(result)]
        scores = (test.score, result.score, details.score(test, Role.RESULT, result))
        cells = span_cells(document.text, test) | {
            "result": as_written([result]),
            "value": value.number,
            "value_high": value.high,
            "comparator": value.comparator,
            "unit": value.unit,
            "score": min((score for score in scores if score is not None), default=None),
            "present": scheme.is_present(test),
        }
        parts = value.parts or ()
        if len(parts) == 2 and _is_blood_pressure(test):
            yield from (cells | pressure | {"value": part} for pressure, part in zip(_PRESSURES, parts, strict=True))
        elif len(parts) == len(tests):  # "BUN and creatinine 9.2/0.52"
            yield cells | {"value": parts[tests.index(test)]}
        else:
            yield cells


def _is_blood_pressure(test: Entity) -> bool:
    return any(code.code in _BLOOD_PRESSURE_PANELS for code in test.codes or ()) or bool(
        _BLOOD_PRESSURE.search(test.text)
    )
