"""From the paths that a user names to a stream of records."""

import codecs
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from clinspan.document import Document
from clinspan.errors import InputError, RecordError
from clinspan.formats import brat, pubtator
from clinspan.formats.base import STANDARD_STREAM, ReadOptions, Record, Source, undecodable
from clinspan.formats.table import FORMATS, Format, by_name, by_suffix

Input = str | os.PathLike[str]

_HEAD = 4096


def find_sources(inputs: Iterable[Input], options: ReadOptions) -> list[tuple[Source, Format]]:
    """Every file to read with its format, in a fixed order. A missing or unknown input is refused here."""
    forced = by_name(options.format) if options.format else None
    if forced and not forced.reads:
        raise InputError(f"the format '{forced.name}' can only be written")
    found = []
    for name in inputs:
        path = Path(name)
        if str(name) == STANDARD_STREAM:
            found.append((Source(None, "stdin"), forced or _standard_input_format()))
        elif path.is_dir():
            found.extend(_walk(path, forced, options))
        elif not path.exists():
            raise InputError(f"{path}: no such file or folder")
        elif (entry := forced or _format_of(path)) is not None:
            found.append((_source(path, path.parent), entry))
        else:
            readable = ", ".join(entry.name for entry in FORMATS.values() if entry.reads)
            raise InputError(f"{path}: its name does not tell its format; give --from one of: {readable}")
    # A shell pattern such as notes/* names both files of a brat pair.
    standoff = {source.path for source, _ in found if source.path and source.path.suffix.lower() == ".ann"}
    return [
        (source, entry)
        for source, entry in found
        if not (source.path and source.path.suffix.lower() == ".txt" and brat.sibling(source.path, ".ann") in standoff)
    ]


def read_sources(sources: Iterable[tuple[Source, Format]], options: ReadOptions) -> Iterator[Record]:
    try:
        "".encode(options.encoding)
    except LookupError:
        raise InputError(f"there is no text encoding '{options.encoding}'") from None
    if codecs.lookup(options.encoding).name == "utf-8":
        options = replace(options, encoding="utf-8-sig")
    for source, entry in sources:
        try:
            yield from entry.module.read(source, options)
        except UnicodeError:
            yield undecodable(source, options.encoding)
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or "it is damaged, cut short, or not what its name says"
            yield RecordError(f"{source}: cannot be read to its end: {reason}")


def read_records(inputs: Iterable[Input], options: ReadOptions | None = None) -> Iterator[Record]:
    options = options or ReadOptions()
    return read_sources(find_sources(inputs, options), options)


def read_documents(inputs: Iterable[Input], options: ReadOptions | None = None) -> Iterator[Document]:
    """Like `read_records`, for callers that need every record: the first bad one raises."""
    for record in read_records(inputs, options):
        if isinstance(record, RecordError):
            raise record
        yield record


def _walk(folder: Path, forced: Format | None, options: ReadOptions) -> list[tuple[Source, Format]]:
    found, unknown = [], []
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if hidden or path.is_dir() or path.suffix == ".conf":
            continue
        if (entry := forced or _format_of(path)) is not None:
            found.append((_source(path, folder), entry))
        else:
            unknown.append(path)
    if unknown:
        options.notice(f"{folder}: files of no known format were passed over: {len(unknown)}, such as {unknown[0]}")
    if not found:
        raise InputError(f"{folder}: the folder has no file of a known format; --from names one")
    return found


def _source(path: Path, root: Path) -> Source:
    name = path.relative_to(root)
    return Source(path, (name.with_suffix("") if name.suffix.lower() == ".gz" else name).with_suffix("").as_posix())


def _format_of(path: Path) -> Format | None:
    entry = by_suffix(path.name)
    if entry is None or not entry.reads:
        return None
    if entry.name == "text":
        # Two annotated formats are released under the suffix of plain text.
        if brat.sibling(path, ".ann").exists():
            return FORMATS["brat"]
        if (passage := pubtator.PASSAGE.match(_head(path).lstrip("\ufeff\r\n"))) and "\n" not in passage[1]:
            return FORMATS["pubtator"]
    return entry


def _head(path: Path) -> str:
    if not path.is_file():
        return ""  # a pipe can be read only once
    try:
        with Source(path, "").open() as stream:
            return stream.read(_HEAD).decode(errors="replace")
    except (OSError, EOFError, zlib.error):
        return ""  # the reader reports it


def _standard_input_format() -> Format:
    head: bytes = getattr(sys.stdin.buffer, "peek", lambda size: b"")(_HEAD)
    is_json = b"".join(head.removeprefix(codecs.BOM_UTF8).split()).startswith(b'{"')
    return FORMATS["jsonl" if is_json else "text"]
