"""Relations, codes, values and sections in BioC. What it has no element for goes into infons of ours, as JSON."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter, ValidationError

from clinspan.core.document import Document, Entity
from clinspan.core.errors import RecordError
from clinspan.core.facts import Code, Section, Value
from clinspan.io.json import mapping, objects
from clinspan.io.links import Found, links

Node = dict[str, Any]

_PREFIX = "clinspan_"
_ANNOTATED = f"{_PREFIX}relations"
"""This infon tells a document that has no relations from one in which nobody looked for them."""
_ENTITY_FACTS = ("codes", "drug_class", "value", "section", "source")
_AS_JSON: dict[str, TypeAdapter[Any]] = {
    "codes": TypeAdapter(list[Code]),
    "drug_class": TypeAdapter(Code),
    "value": TypeAdapter(Value),
    "sections": TypeAdapter(list[Section]),
}
_HEAD_ROLES, _CHILD_ROLES = ("head", "arg2", "governor"), ("child", "arg1", "dependent", "modifier")


def entity_infons(entity: Entity) -> Node:
    record = entity.to_dict()
    return {_PREFIX + name: record[name] for name in _ENTITY_FACTS if getattr(entity, name) is not None}


def document_infons(document: Document) -> Node:
    sections = None if document.sections is None else [section.to_dict() for section in document.sections]
    return {f"{_PREFIX}sections": sections, _ANNOTATED: None if document.relations is None else "annotated"}


def identifier(entity: Entity) -> str | None:
    """The codes as BioC's editors show them."""
    return ";".join(f"{code.system}:{code.code}" for code in entity.codes or ()) or None


def relation_nodes(document: Document, lost: Counter[str]) -> Iterator[Node]:
    """Annotations are numbered from 1."""
    for number, (relation, head, child) in enumerate(links(document, lost), 1):
        infons = {"type": relation.label} | ({} if relation.score is None else {"score": str(relation.score)})
        nodes = [{"refid": str(child + 1), "role": "child"}, {"refid": str(head + 1), "role": "head"}]
        yield {"id": f"R{number}", "infons": infons, "nodes": nodes}


def take_entity_facts(infons: dict[str, str], entity: Entity) -> None:
    for name in _ENTITY_FACTS:
        if written := infons.pop(_PREFIX + name, None):
            setattr(entity, name, _parsed(name, written) if name in _AS_JSON else written)


def take_document_facts(document: Document, *, wanted: bool) -> None:
    """Out of its infons, which were read as its `meta`."""
    if document.meta.pop(_ANNOTATED, None) and wanted:
        document.relations = []
    if (sections := document.meta.pop(f"{_PREFIX}sections", None)) and wanted:
        document.sections = _parsed("sections", sections)


def found_relations(parts: list[Node], spans: list[list[tuple[str, Entity]]]) -> Iterator[Found]:
    """`spans` has each part's entities with their ids, which some producers count anew in each passage."""
    uses = Counter(key for own in spans for key, _ in own)
    anywhere = {key: entity for own in spans for key, entity in own if uses[key] == 1}
    for part, own in zip(parts, spans, strict=True):
        near = dict(own)
        for relation in objects(part.get("relations")):
            infons, nodes = mapping(relation.get("infons")), sorted(objects(relation.get("nodes")), key=_rank)
            keys = [str(node.get("refid")) for node in nodes]
            child, head = (near.get(key) or anywhere.get(key) for key in keys) if len(keys) == 2 else (None, None)
            label = str(infons.get("type") or infons.get("relation type") or "").strip()
            yield label, head, child, finite(str(infons.get("score")))


def finite(score: str) -> float | None:
    try:
        return float(score) if math.isfinite(float(score)) else None
    except ValueError:
        return None


def _rank(node: Node) -> int:
    """Where the roles do not tell, the first node is the child."""
    role = str(node.get("role")).lower()
    return (role in _HEAD_ROLES) - (role in _CHILD_ROLES)


def _parsed(name: str, written: object) -> Any:
    try:
        return _AS_JSON[name].validate_json(written if isinstance(written, str) else json.dumps(written))
    except ValidationError:
        raise RecordError(f"the infon '{_PREFIX}{name}' is not as clinspan writes it") from None
