"""Notes from DocumentReference and DiagnosticReport resources."""

import base64
import re
from collections import Counter
from typing import Any

from clinspan.core.document import Document
from clinspan.core.errors import RecordError, with_id
from clinspan.io.base import ReadOptions, Source
from clinspan.io.fhir.bundles import Entry, Resource, entries
from clinspan.io.json import mapping, objects, read_items
from clinspan.io.losses import Reading

NOTE, REPORT = "DocumentReference", "DiagnosticReport"
RESOURCE_TYPE = "resource_type"
"""The field of `meta` which says that a note is a report, so that its mentions refer to the right resource."""

_EXPORT_RECORDS = ({"exportId", "eventId"}, {"transactionTime", "output"})
_TEXT_TYPES = ("text/plain", "text/html", "application/xhtml+xml", "text/rtf", "application/rtf")
"""In the order of preference."""
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_TYPE_NAME = re.compile("[A-Z][A-Za-z]{1,40}")
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,40}/[\w.+-]{1,80}")


def describes_export(keys: set[str]) -> bool:
    """Whether an object is a line of a bulk export's log, or its manifest."""
    return "resourceType" not in keys and any(telling <= keys for telling in _EXPORT_RECORDS)


def read(source: Source, options: ReadOptions) -> Reading:
    """NDJSON as a bulk export gives it, a Bundle, or one resource."""
    left_out: Counter[str] = Counter()
    number = 0
    for entry in entries(read_items(source, options), left_out):
        if isinstance(entry, RecordError):
            yield entry
            continue
        resource, kind = entry.resource, str(entry.resource.get("resourceType", ""))
        if describes_export(set(resource)):
            left_out["records of a bulk export's log or manifest were passed over"] += 1
        elif not _TYPE_NAME.fullmatch(kind):
            yield RecordError(f"{entry.where}: not a FHIR resource, which has a 'resourceType'")
        elif kind == "Binary":
            left_out["Binary resources, which are read only as the attachment of a note in their Bundle"] += 1
        elif kind not in (NOTE, REPORT):
            left_out[f"only {NOTE} and {REPORT} hold notes, so {kind} resources were passed over"] += 1
        elif "entered-in-error" in (resource.get("status"), resource.get("docStatus")):
            left_out["notes that were entered in error were passed over"] += 1
        elif kind == REPORT and not (resource.get("presentedForm") or resource.get("conclusion")):
            left_out["reports with neither a presentedForm nor a conclusion were passed over"] += 1
        else:
            number += 1
            identifier = str(resource.get("id") or f"{source.id}:{number}")
            try:
                text = (_report_text if kind == REPORT else _note_text)(entry, options, left_out)
                yield Document(text, identifier, _meta(entry))
            except RecordError as error:
                yield RecordError(f"{with_id(entry.where, identifier)}: {error}")
    return left_out


def _note_text(entry: Entry, options: ReadOptions, left_out: Counter[str]) -> str:
    attachments = [mapping(content.get("attachment")) for content in objects(entry.resource.get("content"))]
    return _decoded(_rendering(attachments, entry, left_out), options)


def _report_text(entry: Entry, options: ReadOptions, left_out: Counter[str]) -> str:
    """The report as it was issued, or else its conclusion."""
    attachments, conclusion = objects(entry.resource.get("presentedForm")), entry.resource.get("conclusion")
    try:
        rendering = _rendering(attachments, entry, left_out)
    except RecordError:
        if not (conclusion and isinstance(conclusion, str)):
            raise
        left_out["reports whose presentedForm is no text at hand give their conclusion only"] += bool(attachments)
        return conclusion
    return _decoded(rendering, options)


def _rendering(attachments: list[Resource], entry: Entry, left_out: Counter[str]) -> Resource:
    """Several attachments are renderings of one note, so the first of the plainest kind is the note."""
    attachments = [each if each.get("data") else each | _binary(entry.follow(each.get("url"))) for each in attachments]
    texts = [attachment for attachment in attachments if _media_type(attachment) in _TEXT_TYPES]
    if not texts:
        others = ", ".join(filter(_MEDIA_TYPE.fullmatch, map(_media_type, attachments)))
        raise RecordError("it has no attachment in plain text, HTML or RTF" + f", only {others}" * bool(others))
    if not (inline := [attachment for attachment in texts if isinstance(attachment.get("data"), str)]):
        raise RecordError(
            "its attachment has no 'data', and a URL is never fetched: "
            "export the notes inline, or in a Bundle with their Binary resources"
        )
    left_out["further text attachments of a note are not read"] += len(inline) - 1
    return min(inline, key=lambda attachment: _TEXT_TYPES.index(_media_type(attachment)))


def _binary(resource: Resource) -> Resource:
    return {key: resource[key] for key in ("contentType", "data") if key in resource}


def _media_type(attachment: Resource) -> str:
    return str(attachment.get("contentType") or "text/plain").partition(";")[0].strip().lower()


def _decoded(attachment: Resource, options: ReadOptions) -> str:
    try:
        data = base64.b64decode("".join(attachment["data"].split()), validate=True)
    except ValueError:
        raise RecordError("its attachment's 'data' is not base64") from None
    declared = _CHARSET.search(str(attachment.get("contentType")))
    charset = declared[1] if declared else options.encoding.removesuffix("-sig")
    try:
        return data.decode(charset)
    except (LookupError, UnicodeError):
        remedy = "as its contentType says" if declared else "and it names no charset; give --encoding, as in cp1252"
        raise RecordError(f"its attachment is not {charset}, {remedy}") from None


def _meta(entry: Entry) -> dict[str, Any]:
    resource = entry.resource
    if is_report := resource["resourceType"] == REPORT:
        kind, encounter = mapping(resource.get("code")), mapping(resource.get("encounter"))
        date = resource.get("effectiveDateTime") or resource.get("issued")
    else:
        kind, date = mapping(resource.get("type")), resource.get("date")
        encounter = next(iter(objects(mapping(resource.get("context")).get("encounter"))), {})
    meta = {
        "subject": entry.lasting(mapping(resource.get("subject")).get("reference")),
        "encounter": entry.lasting(encounter.get("reference")),
        "date": date,
        "type": kind.get("text") or next((coding.get("display") for coding in objects(kind.get("coding"))), None),
        RESOURCE_TYPE: is_report and REPORT,
    }
    return {key: value for key, value in meta.items() if value}
