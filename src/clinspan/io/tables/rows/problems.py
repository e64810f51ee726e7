"""One row for each problem, with its status, site and extent."""

from collections.abc import Iterator

from clinspan.core.document import Document
from clinspan.core.roles import Role, role_of
from clinspan.core.scheme import Scheme
from clinspan.io.tables.cells import NOTE_ID
from clinspan.io.tables.rows.details import Details, as_written
from clinspan.io.tables.rows.spans import EVIDENCE, NAMING, Cells, span_cells
from clinspan.text.values.quantities import in_millimetres
from clinspan.text.values.sides import side_of

_FIRST: dict[str, type] = NAMING | {"present": bool}
_LAST: dict[str, type] = {"site": str, "side": str, "severity": str, "size_mm": float, "duration": str} | EVIDENCE


def columns(scheme: Scheme) -> dict[str, type]:
    return _FIRST | dict.fromkeys(_attribute_columns(scheme).values(), str) | _LAST


def rows(document: Document, scheme: Scheme) -> Iterator[Cells]:
    details, attributes = Details(document), _attribute_columns(scheme)
    for problem in details.heads(Role.PROBLEM):
        sites = details.of([problem], Role.ANATOMY)
        sizes = (details.value(size, Role.SIZE) for size in details.current_first(details.of([problem], Role.SIZE)))
        yield {
            **span_cells(document.text, problem),
            "present": scheme.is_present(problem),
            **{column: problem.attributes.get(name) for name, column in attributes.items()},
            "site": as_written(sites),
            "side": side_of(as_written([problem, *sites]) or ""),
            "severity": as_written(details.of([problem], Role.SEVERITY)),
            "size_mm": next(filter(None, map(in_millimetres, sizes)), None),
            "duration": as_written(details.of([problem], Role.DURATION)),
        }


def _attribute_columns(scheme: Scheme) -> dict[str, str]:
    names = [own.name for own in scheme.attributes if Role.PROBLEM in map(role_of, own.labels)]
    return {name: f"attribute_{name}" if name.lower() in (NOTE_ID, *_FIRST, *_LAST) else name for name in names}
