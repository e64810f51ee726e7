"""Plain text: one note a file."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from clinspan.core.document import MAX_CHARACTERS, Document
from clinspan.core.errors import RecordError
from clinspan.io.base import ReadOptions, Record, Source, WriteOptions, file_name, undecodable
from clinspan.text.wrapping import LINE_END

STRAY_BYTES = re.compile("[\udc80-\udcff\x00]")
"""What is left of undecodable bytes that were let through, so that they fail their own record only."""


def read(source: Source, options: ReadOptions) -> Iterator[Record]:
    yield Document(read_note(source, options.encoding), source.id)


def read_note(source: Source, encoding: str) -> str:
    try:
        with source.open_text(encoding) as stream:
            text = stream.read(MAX_CHARACTERS + 1)
    except UnicodeError:
        raise undecodable(source, encoding) from None
    if len(text) > MAX_CHARACTERS:
        raise RecordError(f"{source}: the note is over the limit of {MAX_CHARACTERS:,} characters: split it")
    if 4 * text.count("\0") > len(text):  # UTF-16 with no byte-order mark is valid UTF-8
        raise undecodable(source, encoding)
    return text


def read_lines(source: Source, encoding: str) -> list[tuple[int, str]]:
    """The lines of an annotation file that are not empty, with their numbers."""
    lines = re.split(LINE_END, read_note(source, encoding))
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip()]


def sibling(path: Path, suffix: str) -> Path:
    """The other file of a pair, with its suffix in either letter case."""
    upper = path.with_suffix(suffix.upper())
    return upper if upper.exists() else path.with_suffix(suffix)


def write(documents: Iterable[Document], folder: Path, options: WriteOptions) -> None:
    for _ in write_notes(documents, folder, options):
        pass


def write_notes(documents: Iterable[Document], folder: Path, options: WriteOptions) -> Iterator[tuple[Document, Path]]:
    """Write each document's text, and yield it with its file."""
    taken: set[str] = set()
    renamed = 0
    for document in documents:
        name = file_name(document.id, taken)
        renamed += name != str(document.id)
        path = folder / f"{name}.txt"
        path.write_bytes(document.text.encode(errors="replace"))
        yield document, path
    if renamed:
        options.notice(f"ids that are repeated or cannot be file names were changed: {renamed}")
