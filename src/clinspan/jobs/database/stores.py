"""A job whose output is a table. Each transaction holds whole notes and the bookmark after them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from clinspan.core.document import Document
from clinspan.core.errors import InputError, RecordError
from clinspan.io.base import MENTIONS, WriteOptions
from clinspan.io.losses import noting_unknown_values
from clinspan.io.omop import format as omop
from clinspan.io.omop.ledger import Ledger
from clinspan.io.tables.cells import NOTE_ID, common_type, note_cells, storable
from clinspan.io.tables.columns import Row
from clinspan.io.tables.rows import result_table
from clinspan.jobs.database.concepts import CdmConcepts
from clinspan.jobs.database.connection import Database, split_name
from clinspan.jobs.database.side_table import SideTable
from clinspan.jobs.database.target import Target, new_column
from clinspan.jobs.job import Bookmark
from clinspan.jobs.notes import Item

_ESSENTIAL_COLUMNS = {"start", "end", "text", "label", "present"}


class TableStore(ABC):
    def __init__(self, database: Database, name: str, options: WriteOptions, columns: Sequence[str]) -> None:
        self._database, self._options, self._columns = database, options, columns
        self._schema, self._name = split_name(name)
        self._where = f"{database}, table {name}"
        self._side_tables = sa.MetaData(schema=self._schema)
        self._jobs = self._side_table("clinspan_jobs", {"revision": int, "checkpoint": str}, one_row=True)
        self._failures = self._side_table("clinspan_failures", {"number": int, "message": str})
        self._revision: int | None = None
        self._target: Target | None = None
        self._existed = self._starts_again = self._has_side_tables = False
        self._failed = 0
        self._last = 0
        """The number of the table's last row."""
        self._full_name = name

    def open(self, resume: bool) -> Bookmark | None:
        if self._database.file:
            self._database.file.parent.mkdir(parents=True, exist_ok=True)
        with self._database.reporting():
            # The revision is read first, so that whatever another run commits from now on stops this one.
            self._revision, stored = next(iter(self._jobs.rows()), (None, None))
            if (table := self._database.find_table(self._full_name)) is not None:
                self._target = Target(self._database, table, self._columns, self._where, self._optional_columns())
                self._existed = True
            bookmark = Bookmark.parse(stored, self._where) if stored and self._existed else None
            bookmark = self._continued(bookmark, resume)
        self._starts_again = bookmark is None
        return bookmark

    def failures(self) -> list[str]:
        with self._database.reporting():
            messages = [message for _, message in sorted(self._failures.rows())]
        self._failed = len(messages)
        return messages

    def commit(self, items: Sequence[Item], bookmark: Bookmark) -> None:
        connection = self._database.connection
        with self._database.reporting():
            if not self._has_side_tables:  # a job of an earlier release may lack some
                self._side_tables.create_all(connection)
            tagged = (item.record for item in items if isinstance(item.record, Document))
            documents = list(noting_unknown_values(tagged, self._options.scheme, self._options.notice))
            rows = list(self._rows(documents))
            self._advance(replace(bookmark, rows=self._last + len(rows)).dump())
            if self._starts_again:
                self._start()
            self.target.insert(rows)
            self._inserted(documents)
            failed = [storable(str(item.record)) for item in items if isinstance(item.record, RecordError)]
            numbered = enumerate(failed, self._failed + 1)
            self._failures.insert([{"number": number, "message": message} for number, message in numbered])
            connection.commit()
        if items and (lacking := ", ".join(self.target.lacking)):
            self._options.notice(f"{self._where} was made without these columns, which are left out: {lacking}")
        self._failed += len(failed)
        self._last += len(rows)
        self._starts_again, self._has_side_tables = False, True

    @property
    def target(self) -> Target:
        return self._target or self._plan(None)

    @abstractmethod
    def admit(self, note: Document) -> bool: ...

    @abstractmethod
    def _continued(self, bookmark: Bookmark | None, resume: bool) -> Bookmark | None:
        """The bookmark to go on from, given what the table holds."""

    @abstractmethod
    def _new_columns(self, first: Document | None) -> list[sa.Column[Any]]: ...

    @abstractmethod
    def _rows(self, documents: Sequence[Document]) -> Iterable[Row]: ...

    def _inserted(self, documents: Sequence[Document]) -> None:  # noqa: B027
        """Whatever else belongs in the transaction that stores their rows."""

    def _optional_columns(self) -> Container[str]:
        """Those that a table may lack, as one does that was made for an earlier release or default model."""
        return ()

    def _plan(self, first: Document | None) -> Target:
        table = sa.Table(self._name, sa.MetaData(schema=self._schema), *self._new_columns(first))
        self._target = Target(self._database, table, self._columns, self._where)
        return self._target

    def _start(self) -> None:
        self._failures.clear()
        if not self._existed:
            self.target.table.create(self._database.connection)

    def _advance(self, bookmark: str) -> None:
        """Store the bookmark, unless another run has stored one since we last looked."""
        values = {"revision": (self._revision or 0) + 1, "checkpoint": bookmark}
        if self._revision is None:
            if self._jobs.rows():
                raise self._contested()
            self._jobs.insert([values])
        elif self._jobs.update(values, where={"revision": self._revision}) != 1:
            raise self._contested()
        self._revision = (self._revision or 0) + 1

    def _contested(self) -> InputError:
        return InputError(f"another clinspan is writing {self._where}")

    def _side_table(self, name: str, columns: dict[str, type], *, one_row: bool = False) -> SideTable:
        return SideTable(self._database, self._side_tables, name, columns, output=self._name, one_row=one_row)


class RowStore(TableStore):
    """One job's rows. `typed` says that the input's columns have types, which a new table then takes."""

    def __init__(self, database: Database, name: str, options: WriteOptions, *, typed: bool) -> None:
        self._types, self._typed = result_table((), options)[0], typed
        super().__init__(database, name, options, list(self._types))

    def admit(self, note: Document) -> bool:
        target = self._target or self._plan(note)
        for name, value in zip(self._types, note_cells(note, self._options.keep_columns), strict=False):
            target.fitted(name, value)
        return True

    def finish(self) -> None:
        """The bookmark stays, so that one `--resume` too many adds nothing."""

    def _continued(self, bookmark: Bookmark | None, resume: bool) -> Bookmark | None:
        count = self._existed and self._database.connection.scalar(
            sa.select(sa.func.count()).select_from(self.target.table)
        )
        intact = bookmark is not None and count == (bookmark.mentions if bookmark.rows is None else bookmark.rows)
        if resume and intact:
            self._last = count or 0
            return bookmark
        if count:
            advice = "give --resume to go on with its job, " if intact else ""
            cause = "rows that were changed since its job" if bookmark and not advice else "rows"
            raise InputError(f"{self._where} has {cause}: {advice}drop it, or name another --output-table")
        return None

    def _optional_columns(self) -> Container[str]:
        if (self._options.rows or MENTIONS) != MENTIONS:
            return ()  # so that no job goes on with another kind of row
        return {name for name, kind in self._types.items() if kind is not None} - _ESSENTIAL_COLUMNS

    def _new_columns(self, first: Document | None) -> list[sa.Column[Any]]:
        cells = note_cells(first, self._options.keep_columns) if first and self._typed else []
        sample = dict(zip(self._types, cells, strict=False))
        return [new_column(name, kind or common_type([type(sample.get(name))])) for name, kind in self._types.items()]

    def _rows(self, documents: Sequence[Document]) -> Iterable[Row]:
        return result_table(documents, self._options)[1]


class NoteNlpStore(TableStore):
    """OMOP's NOTE_NLP, which other jobs and other systems may have rows in."""

    def __init__(self, database: Database, name: str, options: WriteOptions) -> None:
        super().__init__(database, name, options, list(omop.COLUMNS))
        self._empty = self._side_table("clinspan_empty_notes", {NOTE_ID: str})
        self._hashes = self._side_table("clinspan_note_hashes", {NOTE_ID: str, "text_hash": str})
        self._ledger = Ledger()

    def admit(self, note: Document) -> bool:
        return self._ledger.admit(self.target.fitted(NOTE_ID, note.id), note.text)

    def finish(self) -> None:
        """The bookmark goes, since the next run may have other notes."""
        with self._database.reporting():
            self._advance("")
            self._database.connection.commit()

    def _continued(self, bookmark: Bookmark | None, resume: bool) -> Bookmark | None:
        if self._existed:
            connection, columns = self._database.connection, self.target.columns
            ours = sa.select(columns[NOTE_ID]).where(columns[omop.SYSTEM_COLUMN].startswith(omop.SYSTEM)).distinct()
            empty, hashes = [row[0] for row in self._empty.rows()], map(tuple, self._hashes.rows())
            self._ledger = Ledger(list(connection.scalars(ours)), empty, hashes)
            # OHDSI's DDL for SQLite calls only one of the two a number, though its tools read both as numbers.
            self.target.type_alike("nlp_date", number="nlp_datetime")
            self._last = int(connection.scalar(sa.select(sa.func.max(columns[omop.ROW_ID]))) or 0)
        return bookmark if resume else None

    def _new_columns(self, first: Document | None) -> list[sa.Column[Any]]:
        return [
            new_column(
                name,
                kind or int,
                omop.LENGTHS.get(name),
                nullable=name not in omop.REQUIRED,
                primary_key=name == omop.ROW_ID,
            )
            for name, kind in omop.COLUMNS.items()
        ]

    def _start(self) -> None:
        super()._start()
        if not self._existed:
            self._empty.clear()  # the table was dropped so that it would be made anew
            self._hashes.clear()

    def _rows(self, documents: Sequence[Document]) -> Iterable[Row]:
        identified = map(self._concepts.identified, documents) if self._concepts else documents
        return omop.rows(identified, self._last + 1, self._options)

    @cached_property
    def _concepts(self) -> CdmConcepts | None:
        return CdmConcepts.find(self._database, self._schema)

    def _inserted(self, documents: Sequence[Document]) -> None:
        empty = [self.target.fitted(NOTE_ID, identifier) for identifier in self._ledger.enter_empty(documents)]
        self._empty.insert([{NOTE_ID: str(identifier)} for identifier in empty])
        self._hashes.insert([{NOTE_ID: note, "text_hash": text} for note, text in self._ledger.enter_hashes(documents)])
