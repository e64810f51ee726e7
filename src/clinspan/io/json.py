"""JSON as one file: a list of native documents. Other formats that are JSON get their objects here."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

from clinspan.core.document import Document
from clinspan.core.errors import RecordError
from clinspan.io.base import ReadOptions, Record, Source, WriteOptions, undecodable
from clinspan.io.jsonl import document_of, encode_line, parse_lines
from clinspan.io.text import STRAY_BYTES

Item = tuple[str, dict[str, Any] | RecordError]
"""A place for messages, with the object there or the reason why there is none."""


def read(source: Source, options: ReadOptions) -> Iterator[Record]:
    for number, (where, record) in enumerate(read_items(source, options, "documents"), 1):
        yield document_of(record, where, f"{source.id}:{number}", options)


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    write_list((document.to_dict() for document in documents), stream)


def write_list(records: Iterable[Any], stream: IO[bytes]) -> None:
    stream.write(b"[")
    for number, record in enumerate(records):
        stream.write((b",\n" if number else b"\n") + encode_line(record).rstrip(b"\n"))
    stream.write(b"\n]\n")


def read_items(source: Source, options: ReadOptions, key: str | None = None) -> Iterator[Item]:
    """The objects of JSON Lines, of a list, or the only one. An object with a list under `key` stands for that list."""
    for where, value in _values(source, options):
        if isinstance(value, dict) and isinstance(value.get(key), list) and "text" not in value:
            value = value[key]
        places = (f"{where}, item {number}" for number in range(1, len(value) + 1)) if type(value) is list else [where]
        for place, item in zip(places, value if type(value) is list else [value], strict=True):
            yield place, item if isinstance(item, dict | RecordError) else RecordError(f"{place}: not a JSON object")


def is_json_lines(first: str, second: str) -> bool:
    """Whether the first line is a whole object, or is damaged and the second is one."""
    opens_more = first.startswith("[") or first.endswith(("[", "{", ",", ":"))
    return any(line.startswith("{") and line.endswith("}") for line in (first, second)) and not opens_more


def objects(value: object) -> list[dict[str, Any]]:
    """A field that must be a list of objects, if it is there."""
    if value is not None and not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise RecordError("a field that must be a list of objects is something else")
    return value or []


def mapping(value: object) -> dict[str, Any]:
    """A field that must be an object, if it is there."""
    if value is not None and not isinstance(value, dict):
        raise RecordError("a field that must be an object is something else")
    return value or {}


def _values(source: Source, options: ReadOptions) -> Iterator[tuple[str, Any]]:
    with source.open_text(options.encoding, errors="surrogateescape", newline=None) as stream:
        head: list[str] = []
        filled: list[str] = []
        while len(filled) < 2 and (line := stream.readline()):
            head.append(line)
            filled += filter(None, [line.lstrip("\ufeff").strip()])
            if filled and is_json_lines(filled[0], ""):
                break
        if not filled or is_json_lines(filled[0], filled[-1]):
            for number, record in parse_lines(chain(head, stream), source, options):
                yield f"{source}, line {number}", record
            return
        text = "".join(head).lstrip("\ufeff") + stream.read()
    if STRAY_BYTES.search(text):
        raise undecodable(source, options.encoding)
    try:
        value = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise RecordError(f"{source}, line {error.lineno}: not JSON ({error.msg}, column {error.colno})") from None
    except (RecursionError, ValueError):
        raise RecordError(f"{source}: the JSON is nested too deeply or has a number that is too long") from None
    yield str(source), value
