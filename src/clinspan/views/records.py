"""Documents as the pages' scripts read them."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from clinspan.core.document import Document, Entity
from clinspan.core.scheme import Scheme
from clinspan.views.facts import spell_value
from clinspan.views.legend import legend, scheme_or_default


class SpanPacker:
    """Spans as short rows, which `unpack` in packed.js reads. The native form is slow to open.

    A row names its label and attributes, its section and its codes by their places in the `tables`, which a page
    carries once.
    """

    def __init__(self, scheme: Scheme | None) -> None:
        self._scheme = scheme_or_default(scheme)
        self._kinds: dict[tuple[str, tuple[tuple[str, str], ...]], int] = {}
        self._sections: dict[str | None, int] = {None: 0}
        self._codings: dict[tuple[tuple[str, str, str | None], ...], int] = {(): 0}

    def pack(self, entity: Entity, origin: int = 0) -> list[Any]:
        """Offsets count from `origin`."""
        kind = self._kinds.setdefault((entity.label, tuple(entity.attributes.items())), len(self._kinds))
        codes = entity.codes or ()
        scores = (entity.score, *map(entity.attribute_scores.get, entity.attributes), *(code.score for code in codes))
        optional = [
            self._sections.setdefault(entity.section, len(self._sections)),
            self._codings.setdefault(tuple((own.system, own.code, own.name) for own in codes), len(self._codings)),
            entity.value and spell_value(entity.value),
            [(start - origin, end - origin) for start, end in entity.fragments or ()] or None,
            details({"source": entity.source} | entity.extra),
        ]
        while optional and not optional[-1]:
            optional.pop()
        return [entity.start - origin, entity.end - origin, kind, [_finite(score) for score in scores], *optional]

    def tables(self, labels: Iterable[str] = ()) -> dict[str, Any]:
        """What the rows so far refer to, and a legend for them and for any further `labels`."""
        kinds = [
            {
                "label": label,
                "pairs": pairs,
                "present": self._scheme.is_present(Entity(0, 0, "", label, None, dict(pairs))),
            }
            for label, pairs in self._kinds
        ]
        codings = [[dict(zip(("system", "code", "name"), code, strict=True)) for code in own] for own in self._codings]
        labels = {*labels, *(label for label, _ in self._kinds)}
        key = legend(self._scheme, labels, [pair for _, pairs in self._kinds for pair in pairs])
        return {"kinds": kinds, "sections": list(self._sections), "codings": codings, "legend": key}


def outline(document: Document) -> dict[str, Any]:
    """A note's relations and sections, in the native form but without fields that no page draws."""
    relations = [
        {"label": own.label, "head": own.head, "child": own.child, "score": _finite(own.score)}
        for own in document.relations or ()
    ]
    sections = [{"start": own.start, "name": own.name} for own in document.sections or ()]
    return {name: facts for name, facts in (("relations", relations), ("sections", sections)) if facts}


def details(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    """As strings, because JavaScript would round a long number and refuse a NaN."""
    return [(str(name), _spelling(value)) for name, value in fields.items() if value is not None]


def _spelling(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list) else str(value)


def _finite(score: float | None) -> float | None:
    return score if score is not None and math.isfinite(score) else None
