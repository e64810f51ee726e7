"""FHIR R4: notes come from DocumentReference resources, and mentions go out as NDJSON of clinical resources."""

import base64
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, Any

from clinspan.core.document import Document
from clinspan.core.errors import RecordError
from clinspan.core.scheme import Scheme
from clinspan.io.base import ReadOptions, Source, WriteOptions
from clinspan.io.fhir.resources import resources
from clinspan.io.json import mapping, objects, read_items
from clinspan.io.jsonl import encode_line
from clinspan.io.losses import Reading, report

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_TYPE_NAME = re.compile("[A-Z][A-Za-z]{1,40}")
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,40}/[\w.+-]{1,80}")


def read(source: Source, options: ReadOptions) -> Reading:
    """NDJSON as a bulk export gives it, a Bundle, or one resource."""
    left_out: Counter[str] = Counter()
    number = 0
    for where, resource in _resources(source, options):
        if isinstance(resource, RecordError):
            yield resource
        elif not _TYPE_NAME.fullmatch(kind := str(resource.get("resourceType", ""))):
            yield RecordError(f"{where}: not a FHIR resource, which has a 'resourceType'")
        elif kind != "DocumentReference":
            left_out[f"only DocumentReference holds notes, so {kind} resources were passed over"] += 1
        elif "entered-in-error" in (resource.get("status"), resource.get("docStatus")):
            left_out["notes that were entered in error were passed over"] += 1
        else:
            number += 1
            identifier = str(resource.get("id") or f"{source.id}:{number}")
            try:
                yield Document(_text(resource, options, left_out), identifier, _meta(resource))
            except RecordError as error:
                yield RecordError(f"{where} (id {identifier}): {error}")
    return left_out


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    left_out: Counter[str] = Counter()
    for document in documents:
        stream.writelines(map(encode_line, resources(document, options.scheme or Scheme("", ()), left_out)))
    report(left_out, options.notice)


def _resources(source: Source, options: ReadOptions) -> Iterator[tuple[str, dict[str, Any] | RecordError]]:
    for where, item in read_items(source, options):
        if isinstance(item, RecordError) or item.get("resourceType") != "Bundle":
            yield where, item
            continue
        entries = item.get("entry") or []
        for number, entry in enumerate(entries if isinstance(entries, list) else [None], 1):
            resource = entry.get("resource") if isinstance(entry, dict) else None
            yield f"{where}, entry {number}", resource if isinstance(resource, dict) else {}


def _text(resource: dict[str, Any], options: ReadOptions, left_out: Counter[str]) -> str:
    """Several attachments are renderings of one note, so the first plain text is the note."""
    attachments = [mapping(content.get("attachment")) for content in objects(resource.get("content"))]
    types = [str(each.get("contentType") or "text/plain").partition(";")[0].strip().lower() for each in attachments]
    plain = [attachment for attachment, kind in zip(attachments, types, strict=True) if kind == "text/plain"]
    if not plain:
        others = ", ".join(filter(_MEDIA_TYPE.fullmatch, types))
        raise RecordError("it has no text/plain attachment" + f", only {others}" * bool(others))
    if not (inline := [attachment for attachment in plain if isinstance(attachment.get("data"), str)]):
        raise RecordError("its attachment has no 'data', and a URL is never fetched: export the notes inline")
    left_out["further text attachments of a note are not read"] += len(inline) - 1
    try:
        data = base64.b64decode("".join(inline[0]["data"].split()), validate=True)
    except ValueError:
        raise RecordError("its attachment's 'data' is not base64") from None
    declared = _CHARSET.search(str(inline[0].get("contentType")))
    charset = declared[1] if declared else options.encoding.removesuffix("-sig")
    try:
        return data.decode(charset)
    except (LookupError, UnicodeError):
        remedy = "as its contentType says" if declared else "and it names no charset; give --encoding, as in cp1252"
        raise RecordError(f"its attachment is not {charset}, {remedy}") from None


def _meta(resource: dict[str, Any]) -> dict[str, Any]:
    kind = mapping(resource.get("type"))
    encounters = objects(mapping(resource.get("context")).get("encounter"))
    meta = {
        "subject": mapping(resource.get("subject")).get("reference"),
        "encounter": encounters[0].get("reference") if encounters else None,
        "date": resource.get("date"),
        "type": kind.get("text") or next((coding.get("display") for coding in objects(kind.get("coding"))), None),
    }
    return {key: value for key, value in meta.items() if value}
