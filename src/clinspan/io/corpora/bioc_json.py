"""BioC as JSON, and the mapping between BioC and documents, which the XML form shares.

A label is the infon `type`. Offsets count from the start of the document, not of the passage.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, Any

from clinspan.core.document import MAX_CHARACTERS, Document, Entity
from clinspan.core.errors import RecordError, with_id
from clinspan.io.base import ReadOptions, Record, Source, WriteOptions
from clinspan.io.corpora import bioc_facts
from clinspan.io.corpora.bioc_facts import Node
from clinspan.io.corpora.offsets import CODE_POINTS, UTF_8, UTF_16, Ruler, length, whole
from clinspan.io.json import mapping, objects, read_items, write_list
from clinspan.io.links import relations_of
from clinspan.io.losses import Reading, further_fields, report

COLLECTION = {"source": "clinspan", "date": "", "key": ""}

_CONCEPT_INFONS = ("identifier", "mesh", "concept", "concept_id")
_BOOKKEEPING = {
    *("accession", "annotator", "biotype", "compositerole", "database", "name"),
    *("ncbi_homologene", "normalized", "normalized_id", "updated_at", "valid"),
}
"""Infons of PubTator and its editors that say nothing of a mention's status, and so are no attributes."""


def read(source: Source, options: ReadOptions) -> Reading:
    left_out: Counter[str] = Counter()
    number = 0
    for where, item in read_items(source, options, "PubTator3"):
        if isinstance(item, RecordError):
            yield item
            continue
        if not isinstance(nodes := [item] if "passages" in item else item.get("documents"), list):
            yield RecordError(f"{where}: not BioC, which has a list of 'documents' with 'passages'")
            continue
        for node in nodes:
            number += 1
            yield to_record(node, source, number, options, left_out)
    return left_out


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    stream.write(json.dumps(COLLECTION | {"infons": {}}).removesuffix("}").encode() + b', "documents": ')
    lost: Counter[str] = Counter()
    write_list((to_node(document, lost) for document in documents), stream)
    stream.write(b"}\n")
    report(lost, options.notice)


def to_node(document: Document, lost: Counter[str]) -> Node:
    """A BioC document of one passage, which keeps the text as it is."""
    lost["BioC cannot hold further fields of documents and entities, which are left out"] += further_fields(
        document, "concept"
    )
    annotations = []
    for number, entity in enumerate(document.entities, 1):
        parts = entity.fragments or [(entity.start, entity.end)]
        scores = {"score": entity.score} | {f"{name}_score": score for name, score in entity.attribute_scores.items()}
        attributes = {
            f"attribute_{name}" if _is_reserved(name) else name: value for name, value in entity.attributes.items()
        }
        concept = {"identifier": entity.extra.get("concept", bioc_facts.identifier(entity))}
        annotations.append(
            {
                "id": str(number),
                "infons": _infons(
                    {"type": entity.label} | attributes | scores | concept | bioc_facts.entity_infons(entity)
                ),
                "text": " ".join(document.text[start:end] for start, end in parts),
                "locations": [{"offset": start, "length": end - start} for start, end in parts],
            }
        )
    passage = {"offset": 0, "infons": {}, "text": document.text, "sentences": [], "annotations": annotations}
    passage["relations"] = list(bioc_facts.relation_nodes(document, lost))
    infons = _infons(document.meta | bioc_facts.document_infons(document))
    fields = {"id": str(document.id), "infons": infons, "passages": [passage]}
    return fields | {"annotations": [], "relations": []}


def to_record(node: object, source: Source, number: int, options: ReadOptions, left_out: Counter[str]) -> Record:
    identifier = ""
    try:
        node = mapping(node)
        identifier = "" if node.get("id") is None else str(node["id"]).strip()
        parts = list(_parts(node))
        if all(part.get("text") is None for part in parts):
            raise RecordError("it has no passage with a text")
        text, spans = _best_reading(parts, options.annotations)
        entities = sorted((entity for own in spans for _, entity in own), key=lambda entity: (entity.start, entity.end))
        document = Document(text, identifier or f"{source.id}:{number}", mapping(node.get("infons")), entities)
        bioc_facts.take_document_facts(document, wanted=options.annotations)
        if options.annotations:
            document.relations = relations_of(bioc_facts.found_relations(parts, spans), left_out) or document.relations
            stated = sum(len(objects(part.get("annotations"))) for part in parts)
            left_out["BioC's annotations with no location are left out"] += stated - len(entities)
    except RecordError as error:
        return RecordError(f"{with_id(f'{source}, document {number}', identifier)}: {error}")
    return document


def _parts(document: Node) -> Iterator[Node]:
    """Whatever may hold text, annotations or relations."""
    yield document | {"text": None} if document.get("passages") else document
    for passage in objects(document.get("passages")):
        yield passage
        for sentence in objects(passage.get("sentences")):
            yield sentence | {"text": None} if passage.get("text") else sentence


def _best_reading(parts: list[Node], annotated: bool) -> tuple[str, list[list[tuple[str, Entity]]]]:
    """The text, and each part's entities with their ids.

    Some producers count bytes, so the unit is the one in which every annotation has its text.
    """
    faults = []
    for unit in (CODE_POINTS, UTF_8, UTF_16):
        text, shifts = _lay_out(parts, unit)
        ruler = Ruler(text, unit)
        try:
            spans = [
                [
                    (str(annotation.get("id", "")), _entity(annotation, text, ruler, shift))
                    for annotation in objects(part.get("annotations"))
                    if annotation.get("locations")
                ]
                for part, shift in zip(parts, shifts, strict=True)
            ]
        except RecordError as error:
            faults.append(error)
        else:
            return text, spans if annotated else []
    if annotated:
        raise faults[0]
    return _lay_out(parts, CODE_POINTS)[0], []


def _lay_out(parts: list[Node], unit: str) -> tuple[str, list[int]]:
    """The text, with line breaks in the gaps between passages, and how far each part lies behind its stated offset."""
    pieces, shifts, size, shift = [], [], 0, 0
    for part in parts:
        if text := part.get("text"):
            offset = whole(part.get("offset", 0))
            if not isinstance(text, str) or offset is None or offset > MAX_CHARACTERS:
                raise RecordError(f"a passage needs a text, and an offset within {MAX_CHARACTERS:,} characters")
            gap = offset - size if offset >= size else 1  # some producers give every passage the offset 0
            pieces += ["\n" * gap if gap < 3 else "\n".ljust(gap), text]
            shift = size + gap - offset
            size += gap + length(text, unit)
        shifts.append(shift)
    return "".join(pieces), shifts


def _entity(annotation: Node, text: str, ruler: Ruler, shift: int) -> Entity:
    name = f"annotation {annotation['id']}" if isinstance(annotation.get("id"), str | int) else "an annotation"
    parts = []
    for location in objects(annotation["locations"]):
        offset, size = whole(location.get("offset")), whole(location.get("length"))
        if offset is None or size is None or (part := ruler.span(offset + shift, offset + shift + size)) is None:
            raise RecordError(f"a location of {name} is no stretch of the text")
        parts.append(part)
    stated = _squeezed(str(annotation.get("text") or ""))
    ordered = sorted(parts)
    start, end = ordered[0][0], max(end for _, end in parts)
    readings = [[(start, end)], parts, ordered]
    if stated and all(stated != _squeezed("".join(text[slice(*part)] for part in each)) for each in readings):
        raise RecordError(f"the offsets of {name} miss its text, as characters and as bytes")
    infons = _infons(mapping(annotation.get("infons")))
    if not (label := infons.pop("type", "").strip()):
        raise RecordError(f"{name} has no infon 'type', which is its label")
    entity = Entity(start, end, text[start:end], label, fragments=ordered if len(parts) > 1 else None)
    bioc_facts.take_entity_facts(infons, entity)
    if entity.codes and infons.get("identifier") == bioc_facts.identifier(entity):
        del infons["identifier"]
    for key, value in infons.items():
        score = bioc_facts.finite(value)
        if key == "score" and score is not None:
            entity.score = score
        elif key.endswith("_score") and score is not None:
            entity.attribute_scores[key.removesuffix("_score")] = score
        elif key.lower() in _CONCEPT_INFONS and "concept" not in entity.extra:
            entity.extra["concept"] = value
        elif key.lower() in (*_CONCEPT_INFONS, *_BOOKKEEPING):
            entity.extra[key] = value
        else:
            bare = key.removeprefix("attribute_")
            entity.attributes[bare if _is_reserved(bare) else key] = value
    return entity


def _is_reserved(name: str) -> bool:
    return name.lower() in ("type", "score", *_CONCEPT_INFONS, *_BOOKKEEPING)


def _infons(fields: dict[str, Any]) -> dict[str, str]:
    """An infon's value is always a string."""
    return {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        for key, value in fields.items()
        if value is not None
    }


def _squeezed(text: str) -> str:
    return "".join(text.split())
