"""What every reader and writer is given."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from clinspan.core.document import Document
from clinspan.core.errors import InputError, RecordError
from clinspan.core.gzipped import open_bytes
from clinspan.core.scheme import Scheme

Record = Document | RecordError
"""A reader yields the error in place of a bad record and goes on. It raises `InputError` if it cannot go on."""

STANDARD_STREAM = "-"
TABLE_FORMATS = ("csv", "tsv", "excel", "parquet", "omop")
"""These read one row for each note, and write one for each mention."""
MENTIONS = "mentions"
"""The kind of row that a table has by default."""
LINE_JOINTS = {"nothing": "", "space": " ", "newline": "\n"}


def ignore(message: str) -> None:
    """A `notice` for callers that want none."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    format: str | None = None
    """By default it follows from each file's name."""
    encoding: str = "utf-8-sig"
    text_column: str | None = None
    id_column: str | None = None
    line_column: str | None = None
    """Rows with one id are parts of one note, in the order of this column."""
    join_with: str | None = None
    """The name in `LINE_JOINTS` of what goes between those parts."""
    quotes: bool | None = None
    """Whether the cells of delimited text may be quoted. By default they may, and a doubtful row fails."""
    annotations: bool = True
    """False when only the text is wanted, so that a fault in the annotations does not fail the record."""
    notice: Callable[[str], None] = ignore
    """Is told of whatever the reader leaves out."""

    def __post_init__(self) -> None:
        if self.join_with and not (self.line_column and self.join_with in LINE_JOINTS):
            raise InputError(f"--join-with needs --line-column, and is one of: {', '.join(LINE_JOINTS)}")


@dataclass(frozen=True, kw_only=True)
class WriteOptions:
    format: str | None = None
    """By default it follows from the output's name."""
    scheme: Scheme | None = None
    """The scheme of the entities, which gives their defaults and `present`."""
    rows: str | None = None
    """What a table has one row for, if that was chosen. Only a table can then be written."""
    keep_columns: tuple[str, ...] = ()
    """The note's other columns that a table repeats in each row."""
    model: str | None = None
    """The fingerprint of the model that found the entities."""
    output: Path | None = None
    """The name that the output will have. `write_documents` fills it in."""
    append: bool = False
    """Whether a NOTE_NLP table keeps the rows that `output` has now."""
    exact: bool = False
    """Whether delimited text is for a bulk loader, so that no cell is marked to keep a spreadsheet from running it."""
    fold_details: bool = False
    """Whether NOTE_NLP leaves out the row of a dose or other detail that its head's `term_modifiers` holds."""
    notice: Callable[[str], None] = ignore
    """Is told of whatever the format cannot hold."""

    def check_folding(self, format_name: str | None) -> None:
        if self.fold_details and format_name != "omop":
            raise InputError("--fold-details is for NOTE_NLP (--to omop); for other tables see --rows")


@dataclass(frozen=True)
class Source:
    """One file, or standard input."""

    path: Path | None
    id: str
    """The file's path inside the folder that was named, without its suffix: the id of a note that has none."""

    def __str__(self) -> str:
        return str(self.path or "standard input")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.path is None:
            yield sys.stdin.buffer
        else:
            with open_bytes(self.path) as stream:
                yield stream

    @contextmanager
    def open_text(self, encoding: str, *, errors: str = "strict", newline: str | None = "") -> Iterator[IO[str]]:
        """By default line ends stay as they are, since offsets count them."""
        with self.open() as stream:
            text = io.TextIOWrapper(stream, encoding, errors, newline)
            try:
                yield text
            finally:
                if not stream.closed:
                    text.detach()


def undecodable(where: object, encoding: str) -> RecordError:
    name = encoding.removesuffix("-sig")
    return RecordError(f"{where}: the bytes are not {name}; name their encoding, as in --encoding cp1252 or utf-16")


def file_name(identifier: str | int, taken: set[str]) -> str:
    """A name for a document's file that stays inside its folder and is not yet `taken`, whatever the id."""
    stem = "".join(mark if mark.isalnum() or mark in "-_. " else "_" for mark in str(identifier)).strip(". ")
    stem = os.fsencode(stem)[:200].decode(errors="ignore") or "note"
    name = stem
    while name.lower() in taken:
        name = f"{stem if name == stem else name}-{len(taken) + 1}"
    taken.add(name.lower())
    return name
