"""Documents as the pages' scripts read them."""

import json
import math
from collections.abc import Mapping
from typing import Any

from clinspan.core.document import Entity


class SpanPacker:
    """Spans as short rows, which `unpack` in listing.js reads. The native form is slow to open.

    A row names its label and attributes by their place in `kinds`, which a page carries once.
    """

    def __init__(self) -> None:
        self._places: dict[tuple[str, tuple[tuple[str, str], ...]], int] = {}

    @property
    def kinds(self) -> list[dict[str, Any]]:
        return [{"label": label, "pairs": pairs} for label, pairs in self._places]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each attribute and value that has been met."""
        return [pair for _, pairs in self._places for pair in pairs]

    def pack(self, entity: Entity, origin: int = 0) -> list[Any]:
        """Offsets count from `origin`."""
        kind = self._places.setdefault((entity.label, tuple(entity.attributes.items())), len(self._places))
        scores = (entity.score, *map(entity.attribute_scores.get, entity.attributes))
        row = [entity.start - origin, entity.end - origin, kind, [_finite(score) for score in scores]]
        if entity.fragments or entity.extra:
            row += [(start - origin, end - origin) for start, end in entity.fragments or ()], details(entity.extra)
        return row


def details(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    """As strings, because JavaScript would round a long number and refuse a NaN."""
    return [(str(name), _spelling(value)) for name, value in fields.items() if value is not None]


def _spelling(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list) else str(value)


def _finite(score: float | None) -> float | None:
    return score if score is not None and math.isfinite(score) else None
