"""Documents as the pages' scripts read them."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from clinspan.document import Document, Entity


def note_record(document: Document, entities: Iterable[Entity]) -> dict[str, Any]:
    return {
        "id": str(document.id),
        "text": document.text,
        "details": _details(document.meta) + _details(document.extra),
        "entities": [span_record(entity) for entity in entities],
    }


def span_record(entity: Entity, origin: int = 0) -> dict[str, Any]:
    """With offsets that count from `origin`, and without the text, which they give."""
    record: dict[str, Any] = {
        "start": entity.start - origin,
        "end": entity.end - origin,
        "label": entity.label,
        "attributes": entity.attributes,
    }
    optional = {
        "attribute_scores": {name: score for name, score in entity.attribute_scores.items() if math.isfinite(score)},
        "fragments": [(start - origin, end - origin) for start, end in entity.fragments or ()],
        "details": _details(entity.extra),
    }
    if entity.score is not None and math.isfinite(entity.score):
        record["score"] = entity.score
    return record | {key: value for key, value in optional.items() if value}


def _details(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    """As strings, because JavaScript would round a long number and refuse a NaN."""
    return [
        (
            str(name),
            json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list) else str(value),
        )
        for name, value in fields.items()
        if value is not None
    ]
