"""The notes of a job, in a fixed order, each with the place that it came from."""

import hashlib
import os
import select
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Protocol

from clinspan.core.document import Document
from clinspan.core.errors import InputError
from clinspan.io.base import TABLE_FORMATS, ReadOptions, Record, Source, ignore
from clinspan.io.formats import Format
from clinspan.io.reading import input_files, read_sources
from clinspan.io.tables.columns import listing, matching

_NOTES_TO_SHOW_A_COLUMN = 1000


@dataclass(frozen=True, slots=True)
class Item:
    """One record on its way through a job."""

    where: str
    record: Record | None
    """None for a note that the output has already."""
    digest: str = ""
    """Of every record that was read up to and with this one."""


Feed = Iterable[Item | None]
"""None says that the next item may be a long time coming, so results should not wait for it."""


class Notes(Protocol):
    def __iter__(self) -> Iterator[Item | None]: ...

    def fingerprint(self) -> str:
        """Changes with the input, as far as that can be known before it is read."""

    def count(self) -> int | None:
        """The number of records, if they can be counted without using them up. Called from another thread."""


@dataclass(frozen=True)
class GivenText:
    text: str

    def __iter__(self) -> Iterator[Item]:
        yield Item("--text", Document(self.text, "text"))

    def fingerprint(self) -> str:
        return ""

    def count(self) -> int:
        return 1


@dataclass(frozen=True)
class FileNotes:
    sources: Sequence[tuple[Source, Format]]
    options: ReadOptions

    def __iter__(self) -> Iterator[Item | None]:
        # A table with no text column should stop the job now, and not after hours on the files before it.
        for source, entry in self.sources[1:]:
            if entry.name in TABLE_FORMATS and _is_stored(source):
                list(islice(read_sources([(source, entry)], self._quiet_rows), 1))
        if self.options.line_column:  # a note's lines may lie in any of the files
            where = str(self.sources[0][0]) if len(self.sources) == 1 else "the input"
            yield from (Item(where, record) for record in read_sources(self.sources, self.options))
            return
        for stored, group in groupby(self.sources, key=lambda pair: _is_stored(pair[0])):
            if not stored:
                yield None
            for source, record in self._records(group):
                yield Item(str(source), record)
                if not stored and not _has_more(source.path):
                    yield None

    @property
    def _quiet_rows(self) -> ReadOptions:
        return replace(self.options, notice=ignore, line_column=None, join_with=None)

    def _records(self, sources: Iterable[tuple[Source, Format]]) -> Iterator[tuple[Source, Record]]:
        current = self.sources[0]
        for record in read_sources(((current := pair) for pair in sources), self.options):
            yield current[0], record

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for source, entry in self.sources:
            digest.update(ascii((source.id, entry.name)).encode())
            for path in sorted(input_files([(source, entry)])):
                if path.is_file() and os.access(path, os.R_OK):
                    with path.open("rb") as file:
                        digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def count(self) -> int | None:
        if not all(_is_stored(source) for source, _ in self.sources):
            return None
        return sum(1 for _ in read_sources(self.sources, replace(self.options, notice=ignore)))


def requiring_columns(feed: Feed, columns: Sequence[str]) -> Generator[Item | None, None, None]:
    """The same feed, which stops early if no note has one of the columns. In JSON Lines, some notes may lack it."""
    missing, notes = list(columns), 0
    fields: dict[str, None] = {}
    held: list[Item | None] = []  # so that a wrong call stores nothing
    for item in feed:
        if missing and item and isinstance(item.record, Document):
            fields |= dict.fromkeys([*item.record.meta, *item.record.extra])
            missing = [name for name in missing if not matching(fields, name)]
            notes += 1
            if missing and notes == _NOTES_TO_SHOW_A_COLUMN:
                break
        held.append(item)
        if item is None or not (missing and notes):
            yield from held
            held.clear()
    if missing and notes:
        raise InputError(
            f"the input has no column '{missing[0]}' to keep; beside the id and the text, {listing(fields)}"
        )


def _is_stored(source: Source) -> bool:
    return source.path is not None and not (source.path.is_fifo() or source.path.is_char_device())


def _has_more(pipe: Path | None) -> bool:
    """Whether more bytes wait in a pipe, by default standard input."""
    try:
        descriptor = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK) if pipe else os.dup(sys.stdin.fileno())
        try:
            return bool(select.select([descriptor], [], [], 0)[0])
        finally:
            os.close(descriptor)
    except OSError:
        return False  # Windows cannot tell
