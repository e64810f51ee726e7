"""The cells that every kind of row has."""

from typing import Any

from clinspan.core.document import Entity
from clinspan.io.tables.cells import snippet
from clinspan.io.tables.rows.details import joined

Cells = dict[str, Any]
"""By the name of their column. One that is missing is empty."""

NAMING: dict[str, type] = {"text": str, "code": str, "name": str}
EVIDENCE: dict[str, type] = {"section": str, "start": int, "end": int, "score": float, "snippet": str}


def span_cells(text: str, entity: Entity) -> Cells:
    return {
        "text": entity.text,
        "section": entity.section,
        "start": entity.start,
        "end": entity.end,
        "score": entity.score,
        "snippet": snippet(text, entity),
    } | code_cells(entity)


def code_cells(entity: Entity) -> Cells:
    """A combination has several codes in each cell, and the score of the least certain."""
    if not entity.codes:
        return {}
    return {
        "system": joined(code.system for code in entity.codes),
        "code": joined(code.code for code in entity.codes),
        "name": joined(code.name for code in entity.codes),
        "code_score": min((code.score for code in entity.codes if code.score is not None), default=None),
    }
