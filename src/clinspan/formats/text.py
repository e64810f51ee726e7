"""Plain text: one note a file."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from clinspan.document import MAX_CHARACTERS, Document
from clinspan.errors import RecordError
from clinspan.formats.base import ReadOptions, Record, Source, WriteOptions, file_name, undecodable


def read(source: Source, options: ReadOptions) -> Iterator[Record]:
    try:
        yield Document(read_note(source, options.encoding), source.id)
    except RecordError as error:
        yield error


def read_note(source: Source, encoding: str) -> str:
    try:
        with source.open_text(encoding) as stream:
            text = stream.read(MAX_CHARACTERS + 1)
    except UnicodeError:
        raise undecodable(source, encoding) from None
    if len(text) > MAX_CHARACTERS:
        raise RecordError(f"{source}: the note is over the limit of {MAX_CHARACTERS:,} characters: split it")
    return text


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
