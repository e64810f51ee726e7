"""Documents and their entities, and the JSON form that both are stored in."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from clinspan.core.errors import RecordError
from clinspan.core.facts import Code, Fact, Relation, Section, Value
from clinspan.core.records import Span, parse_note

MAX_CHARACTERS = 10_000_000
TEXT_FIELDS = ("text", "note_text")
ID_FIELDS = ("id", "note_id")

_SURROGATE = re.compile("[\ud800-\udfff]")
_ENTITY_FIELDS = {"start", "end", "text", "label", "score", "attributes", "attribute_scores", "fragments"}
_ENTITY_FACTS = ("section", "codes", "drug_class", "value", "source")
_DOCUMENT_FIELDS = {"id", "text", "meta", "entities"}
_DOCUMENT_FACTS = ("relations", "sections")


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
    section: str | None = None
    codes: list[Code] | None = None
    value: Value | None = None
    source: str | None = None
    """What made or changed the span, if not the model."""
    drug_class: Code | None = None
    """The MeSH heading of a medication or allergen that names a class, and so has no ingredient as its code."""

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"start": self.start, "end": self.end, "text": self.text, "label": self.label}
        if self.score is not None:
            record["score"] = self.score
        record["attributes"] = dict(self.attributes)
        if self.attribute_scores:
            record["attribute_scores"] = dict(self.attribute_scores)
        if self.fragments:
            record["fragments"] = [list(fragment) for fragment in self.fragments]
        return record | _facts_to_dict(self, _ENTITY_FACTS) | self.extra


@dataclass(slots=True)
class Document:
    """A note with its entities. `meta` and `extra` pass through tagging untouched."""

    text: str
    id: str | int = ""
    meta: dict[str, Any] = field(default_factory=dict)
    entities: list[Entity] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)
    relations: list[Relation] | None = None
    """None where they were not annotated or sought, which differs from there being none."""
    sections: list[Section] | None = None
    _draw: ClassVar[Callable[[Document], str]]

    def to_dict(self) -> dict[str, Any]:
        entities = [entity.to_dict() for entity in self.entities]
        record = {"id": self.id, "text": self.text, "meta": self.meta, "entities": entities}
        return record | _facts_to_dict(self, _DOCUMENT_FACTS) | self.extra

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Document:
        """The document of a JSON record; a `RecordError` names the field that is wrong."""
        note = parse_note(record)
        spans = zip(note.entities or (), record.get("entities") or (), strict=True)
        facts = {name: getattr(note, name) for name in _DOCUMENT_FACTS if getattr(note, name) is not None}
        return cls(
            text=note.text,
            id="" if note.id is None else note.id,
            meta=note.meta or {},
            entities=[_entity(span, fields, note.text) for span, fields in spans],
            extra={key: value for key, value in record.items() if key not in _DOCUMENT_FIELDS and key not in facts},
            **facts,
        )

    @property
    def unannotated(self) -> list[str]:
        """The labels that `meta.unannotated` says nobody looked for, and of which the note so says nothing."""
        labels = self.meta.get("unannotated")
        return labels if isinstance(labels, list) else []

    def holds(self, entity: Entity) -> bool:
        """Whether the entity's offsets point at its text."""
        if not all(0 <= start < end <= len(self.text) for start, end in entity.fragments or ()):
            return False
        return 0 <= entity.start < entity.end <= len(self.text) and self.text[entity.start : entity.end] == entity.text

    def check_offsets(self) -> None:
        for entity in self.entities:
            if not self.holds(entity):
                raise RecordError(f"the offsets {entity.start}-{entity.end} of a span miss its text")

    def check_values(self) -> None:
        """What JSON and other formats let through, and no score or table can hold."""
        scores = [relation.score for relation in self.relations or ()]
        names = []
        for entity in self.entities:
            scores += [entity.score, *entity.attribute_scores.values(), *(code.score for code in entity.codes or ())]
            names += [entity.label, *entity.attributes, *entity.attributes.values(), *entity.attribute_scores]
        if not all(abs(score) <= sys.float_info.max for score in scores if score is not None):
            raise RecordError("a score is NaN or infinite: give a number, or leave it out")
        if _SURROGATE.search("".join(names)):
            raise RecordError("a label or an attribute has half of a surrogate pair, which is no character")

    def check_length(self) -> None:
        if len(self.text) > MAX_CHARACTERS:
            raise RecordError(
                f"the note has {len(self.text):,} characters, over the limit of {MAX_CHARACTERS:,}: split it"
            )

    @classmethod
    def draw_with(cls, draw: Callable[[Document], str]) -> None:
        """Name the function that gives a document's HTML in a notebook."""
        cls._draw = draw

    def _repr_html_(self) -> str:
        """Jupyter calls this to draw the document."""
        return Document._draw(self)


def _entity(span: Span, record: Mapping[str, Any], text: str) -> Entity:
    # Other tools write a discontinuous span's text as its fragments joined by spaces.
    joined = " ".join(text[left:right] for left, right in span.fragments or ())
    facts = {name: getattr(span, name) for name in _ENTITY_FACTS if getattr(span, name) is not None}
    return Entity(
        start=span.start,
        end=span.end,
        text=text[span.start : span.end] if span.text is None or span.text == joined else span.text,
        label=span.label,
        score=span.score,
        attributes={
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in (span.attributes or {}).items()
            if value is not None
        },
        attribute_scores=span.attribute_scores or {},
        fragments=span.fragments,
        extra={key: value for key, value in record.items() if key not in _ENTITY_FIELDS and key not in facts},
        **facts,
    )


def _facts_to_dict(owner: Entity | Document, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: _plain(fact) for name in names if (fact := getattr(owner, name)) is not None}


def _plain(fact: str | Fact | list[Fact]) -> Any:
    if isinstance(fact, list):
        return [item.to_dict() for item in fact]
    return fact if isinstance(fact, str) else fact.to_dict()
