"""Documents and their entities, and the JSON form that both are stored in."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from clinspan.core.errors import RecordError

MAX_CHARACTERS = 10_000_000
TEXT_FIELDS = ("text", "note_text")
ID_FIELDS = ("id", "note_id")

_ENTITY_FIELDS = {"start", "end", "text", "label", "score", "attributes", "attribute_scores", "fragments"}


@dataclass(slots=True)
class Entity:
    """A labelled span. Offsets are half-open code points into the document's text.

    An attribute that is missing was not annotated, which differs from its default value.
    `extra` keeps the JSON fields that clinspan does not know, so that they survive a round trip.
    """

    start: int
    end: int
    text: str
    label: str
    score: float | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    attribute_scores: dict[str, float] = field(default_factory=dict)
    fragments: list[tuple[int, int]] | None = None
    extra: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"start": self.start, "end": self.end, "text": self.text, "label": self.label}
        if self.score is not None:
            record["score"] = self.score
        record["attributes"] = dict(self.attributes)
        if self.attribute_scores:
            record["attribute_scores"] = dict(self.attribute_scores)
        if self.fragments:
            record["fragments"] = [list(fragment) for fragment in self.fragments]
        return record | self.extra


@dataclass(slots=True)
class Document:
    """A note with its entities. `meta` and `extra` pass through tagging untouched."""

    text: str
    id: str | int = ""
    meta: dict[str, Any] = field(default_factory=dict)
    entities: list[Entity] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        entities = [entity.to_dict() for entity in self.entities]
        return {"id": self.id, "text": self.text, "meta": self.meta, "entities": entities} | self.extra

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Document:
        """The document of a JSON record; a `RecordError` names the field that is wrong."""
        text, identifier = record.get("text"), record.get("id")
        meta, entities = record.get("meta") or {}, record.get("entities") or []
        _require(isinstance(text, str), "'text' is missing or is not a string")
        _require(identifier is None or type(identifier) in (str, int), "'id' must be a string or a whole number")
        _require(isinstance(meta, dict), "'meta' must be an object")
        _require(isinstance(entities, list), "'entities' must be a list")
        return cls(
            text=record["text"],
            id="" if identifier is None else identifier,
            meta=meta,
            entities=[_entity(item, number, record["text"]) for number, item in enumerate(entities, 1)],
            extra={key: value for key, value in record.items() if key not in ("id", "text", "meta", "entities")},
        )

    def holds(self, entity: Entity) -> bool:
        """Whether the entity's offsets point at its text."""
        return 0 <= entity.start < entity.end <= len(self.text) and self.text[entity.start : entity.end] == entity.text

    def check_offsets(self) -> None:
        for entity in self.entities:
            _require(self.holds(entity), f"the offsets {entity.start}-{entity.end} of a span miss its text")

    def check_length(self) -> None:
        _require(
            len(self.text) <= MAX_CHARACTERS,
            f"the note has {len(self.text):,} characters, over the limit of {MAX_CHARACTERS:,}: split it",
        )

    def _repr_html_(self) -> str:
        """Jupyter calls this to draw the document."""
        from clinspan.views.notebook import draw

        return draw(self)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise RecordError(message)


def _is_range(value: object) -> bool:
    return isinstance(value, list | tuple) and [type(end) for end in value] == [int, int] and 0 <= value[0] < value[1]


def _entity(record: Any, number: int, text: str) -> Entity:
    where = f"entity {number}"
    _require(isinstance(record, dict), f"{where} must be an object")
    start, end, label = record.get("start"), record.get("end"), record.get("label")
    score, fragments = record.get("score"), record.get("fragments") or []
    attributes, scores = record.get("attributes") or {}, record.get("attribute_scores") or {}
    _require(_is_range((start, end)), f"{where} needs whole numbers 'start' and 'end', with 0 <= start < end")
    _require(isinstance(label, str) and label != "", f"{where} needs a 'label'")
    _require(isinstance(record.get("text"), str | None), f"{where}: 'text' must be a string")
    _require(isinstance(score, int | float | None), f"{where}: 'score' must be a number")
    _require(isinstance(attributes, dict), f"{where}: 'attributes' must be an object")
    _require(
        isinstance(scores, dict) and all(isinstance(value, int | float) for value in scores.values()),
        f"{where}: 'attribute_scores' must be an object of numbers",
    )
    _require(
        isinstance(fragments, list) and all(map(_is_range, fragments)),
        f"{where}: 'fragments' must be a list of [start, end]",
    )
    covered = text[start:end]
    # Other tools write a discontinuous span's text as its fragments joined by spaces.
    joined = " ".join(text[left:right] for left, right in fragments)
    return Entity(
        start=start,
        end=end,
        text=covered if record.get("text") in (None, joined) else record["text"],
        label=label,
        score=score,
        attributes={
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in attributes.items()
            if value is not None
        },
        attribute_scores=scores,
        fragments=[(left, right) for left, right in fragments] or None,
        extra={key: value for key, value in record.items() if key not in _ENTITY_FIELDS},
    )
