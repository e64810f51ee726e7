"""doccano's JSON Lines for sequence labelling. Its offsets count UTF-16 units; `doccano-code-points` is the variant."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import IO, Any

from clinspan.core.document import Document, Entity
from clinspan.core.errors import RecordError, with_id
from clinspan.io.base import ReadOptions, Source, WriteOptions
from clinspan.io.corpora.offsets import CODE_POINTS, UTF_16, Ruler
from clinspan.io.json import objects, read_items
from clinspan.io.jsonl import document_of, encode_line
from clinspan.io.losses import Reading, report

_VARIANT = "doccano-code-points"
_OWN_FIELDS = ("label", "labels", "entities", "relations", "Comments")
_CLUSTER = re.compile("\r\n|[\u0300-\u036f\u200d\ufe0f\U0001f1e6-\U0001f1ff\U0001f3fb-\U0001f3ff]")


def read(source: Source, options: ReadOptions) -> Reading:
    left_out: Counter[str] = Counter()
    for number, (where, record) in enumerate(read_items(source, options), 1):
        own = {name: record.pop(name, None) for name in _OWN_FIELDS} if isinstance(record, dict) else {}
        document = document_of(record, where, f"{source.id}:{number}", options)
        if isinstance(document, Document) and options.annotations:
            try:
                document.entities = _entities(document.text, own, options.format == _VARIANT, left_out)
            except RecordError as error:
                document = RecordError(f"{with_id(where, document.id)}: {error}")
        yield document
    return left_out


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    code_points = (options.format or "").lower() == _VARIANT
    doubts: Counter[str] = Counter()
    for document in documents:
        ruler = Ruler(document.text, CODE_POINTS if code_points else UTF_16)
        spans = [[ruler.offset(entity.start), ruler.offset(entity.end), entity.label] for entity in document.entities]
        record = {"id": document.id, "text": document.text, "label": spans}
        stream.write(encode_line(record | ({"meta": document.meta} if document.meta else {})))
        doubts.update(_doubts(document.text, document.entities, code_points))
    report(doubts, options.notice)


def _entities(text: str, own: dict[str, Any], code_points: bool, left_out: Counter[str]) -> list[Entity]:
    spans = own["label"] or own["labels"] or []
    if not isinstance(spans, list) or not all(isinstance(span, list) and len(span) == 3 for span in spans):
        raise RecordError("'label' must be a list of [start, end, label], as a sequence labelling project exports it")
    spans += [[span.get(key) for key in ("start_offset", "end_offset", "label")] for span in objects(own["entities"])]
    ruler = Ruler(text, CODE_POINTS if code_points else UTF_16)
    entities = []
    for number, (start, end, label) in enumerate(spans, 1):
        if not isinstance(label, str) or not label:
            raise RecordError(f"span {number} needs a label")
        if (place := ruler.span(start, end)) is None:
            other = "doccano" if code_points else _VARIANT
            remedy = "" if Ruler(text, UTF_16).is_plain else f"; if they count in another unit, give --from {other}"
            raise RecordError(f"the offsets of span {number} are no stretch of the text{remedy}")
        entities.append(Entity(*place, text[slice(*place)], label))
    for name in ("relations", "Comments"):
        left_out[f"doccano's {name.lower()} are not read"] += len(own[name]) if isinstance(own[name], list) else 0
    left_out.update(_doubts(text, entities, code_points))
    return sorted(entities, key=lambda entity: (entity.start, entity.end))


def _doubts(text: str, entities: list[Entity], code_points: bool) -> list[str]:
    """A span has no text to check its offsets by, so the user hears wherever the unit decides them."""
    reach = text[: max((entity.end for entity in entities), default=0)]
    if code_points:
        doubt = "offsets count code points, which differ from graphemes in notes with CRLF or combining characters"
        return [doubt] if _CLUSTER.search(reach) else []
    doubt = f"offsets count UTF-16 units, which differ from code points (the format '{_VARIANT}') in notes"
    return [] if Ruler(reach, UTF_16).is_plain else [doubt]
