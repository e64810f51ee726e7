"""JSON Lines, the native format: one document a line."""

import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from clinspan.core.document import ID_FIELDS, MAX_CHARACTERS, TEXT_FIELDS, Document
from clinspan.core.errors import RecordError, with_id
from clinspan.io.base import ReadOptions, Record, Source, WriteOptions, undecodable
from clinspan.io.text import STRAY_BYTES

# The longest note with every character escaped as a surrogate pair, and room for its entities.
_MAX_LINE = 20 * MAX_CHARACTERS


def read(source: Source, options: ReadOptions) -> Iterator[Record]:
    with source.open_text(options.encoding, errors="surrogateescape", newline=None) as stream:
        for number, record in parse_lines(_bounded_lines(stream), source, options):
            yield document_of(record, f"{source}, line {number}", f"{source.id}:{number}", options)


def parse_lines(
    lines: Iterable[str | None], source: Source, options: ReadOptions
) -> Iterator[tuple[int, dict[str, Any] | RecordError]]:
    """Each line's number, with its JSON object or the reason why it has none. Empty lines are passed over."""
    for number, line in enumerate(lines, 1):
        where = f"{source}, line {number}"
        if line is None:
            yield number, RecordError(f"{where}: the note is over the limit of {MAX_CHARACTERS:,} characters")
        elif STRAY_BYTES.search(line):
            yield number, undecodable(where, options.encoding)
        elif line := line.lstrip("\ufeff").strip():
            yield number, _parse(line, where)


def document_of(record: dict[str, Any] | RecordError, where: str, default_id: str, options: ReadOptions) -> Record:
    """The document of a native record, or an error that names its place and id."""
    if isinstance(record, RecordError):
        return record
    try:
        return _document(record, default_id, options)
    except RecordError as error:
        identifier = record.get(_field(record, options.id_column, ID_FIELDS) or "")
        return RecordError(f"{with_id(where, identifier)}: {error}")


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    for document in documents:
        stream.write(encode_line(document.to_dict()))


def encode_line(record: Any) -> bytes:
    """One line of JSON. Characters that some readers take for a line's end are escaped."""
    line = json.dumps(record, ensure_ascii=False, default=str)
    for mark in "\x85\u2028\u2029":
        line = line.replace(mark, f"\\u{ord(mark):04x}")
    return line.encode(errors="backslashreplace") + b"\n"


def _bounded_lines(stream: IO[str]) -> Iterator[str | None]:
    """None stands for a line that is too long to hold."""
    while line := stream.readline(_MAX_LINE):
        if len(line) < _MAX_LINE:
            yield line
            continue
        while line and not line.endswith("\n"):
            line = stream.readline(_MAX_LINE)
        yield None


def _parse(line: str, where: str) -> dict[str, Any] | RecordError:
    try:
        record = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        return RecordError(f"{where}: not JSON ({error.msg}, column {error.colno}); each line must be one object")
    except (RecursionError, ValueError):
        return RecordError(f"{where}: the JSON is nested too deeply or has a number that is too long")
    return record if isinstance(record, dict) else RecordError(f"{where}: not a JSON object")


def _document(record: dict[str, Any], default_id: str, options: ReadOptions) -> Document:
    text_field = _field(record, options.text_column, TEXT_FIELDS)
    id_field = _field(record, options.id_column, ID_FIELDS)
    if text_field is None:
        raise RecordError(f"no field '{options.text_column or 'text'}'; name the note's field with --text-column")
    if id_field is None and options.id_column:
        raise RecordError(f"no field '{options.id_column}'")
    fields = {key: value for key, value in record.items() if key not in (text_field, id_field)}
    # Fields that the chosen ones displace are the user's data too.
    displaced: dict[str, Any] = {key: fields.pop(key) for key in ("id", "text") if key in fields}
    if not options.annotations:
        fields.pop("entities", None)
    identifier = record[id_field] if id_field else None
    if identifier is None and options.line_column:
        raise RecordError("the line has no id, and so belongs to no note; --id-column names its field")
    document = Document.from_dict(fields | {"text": record[text_field], "id": identifier})
    document.id = default_id if identifier is None else identifier
    document.meta |= displaced
    document.check_length()
    return document


def _field(record: dict[str, Any], chosen: str | None, usual: tuple[str, ...]) -> str | None:
    for name in (chosen,) if chosen else usual:
        found = name if name in record else next((key for key in record if key.strip().lower() == name.lower()), None)
        if found is not None:
            return found
    return None
