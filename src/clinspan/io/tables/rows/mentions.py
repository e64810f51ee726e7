"""One row for each entity."""

from collections.abc import Iterator

from clinspan.core.document import Document
from clinspan.core.scheme import Scheme
from clinspan.io.tables.cells import NOTE_ID
from clinspan.io.tables.rows.spans import Cells, span_cells

_SPAN: dict[str, type] = {"start": int, "end": int, "text": str, "label": str, "present": bool}
_ACTION = "action"
TRAILING: dict[str, type] = {
    **{_ACTION: str, "section": str, "system": str, "code": str, "name": str},
    **{"code_score": float, f"{_ACTION}_score": float},
}
"""The first release lacked these. They come last and yield their names, so that no column of its tables changes."""


def columns(scheme: Scheme) -> dict[str, type]:
    attributes = _attribute_columns(scheme)
    names = [column for name, column in attributes.items() if name != _ACTION]
    scores = ["score", *(f"{name}_score" for name in names)]
    leading = _SPAN | dict.fromkeys(names, str) | dict.fromkeys(scores, float) | {"snippet": str}
    trailing = {name: kind for name, kind in TRAILING.items() if name != f"{_ACTION}_score" or _ACTION in attributes}
    taken = {name.lower() for name in leading}
    return leading | {f"mention_{name}" if name in taken else name: kind for name, kind in trailing.items()}


def rows(document: Document, scheme: Scheme) -> Iterator[Cells]:
    attributes = _attribute_columns(scheme)
    for entity in document.entities:
        cells = span_cells(document.text, entity) | {"label": entity.label, "present": scheme.is_present(entity)}
        cells |= {f"mention_{name}": cells[name] for name in TRAILING if name in cells}
        for name, column in attributes.items():
            cells[column], cells[f"{column}_score"] = entity.attributes.get(name), entity.attribute_scores.get(name)
        yield cells


def _attribute_columns(scheme: Scheme) -> dict[str, str]:
    taken = (*_SPAN, NOTE_ID, "score", "snippet")
    return {own.name: f"attribute_{own.name}" if own.name in taken else own.name for own in scheme.attributes}
