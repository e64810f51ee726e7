"""A job whose output is a table. Each transaction holds whole notes and the checkpoint after them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from clinspan.core.document import Document
from clinspan.core.errors import InputError, RecordError
from clinspan.io.base import WriteOptions
from clinspan.io.losses import noting_unknown_values
from clinspan.io.omop import format as omop
from clinspan.io.tables.mentions import NOTE_ID, common_type, mention_table, note_cells, storable
from clinspan.jobs.database.connection import Database, split_name
from clinspan.jobs.database.target import Target, new_column
from clinspan.jobs.job import Checkpoint
from clinspan.jobs.note_nlp import DoneNotes
from clinspan.jobs.notes import Item

_NAME_LENGTH = 128


class TableStore(ABC):
    def __init__(self, database: Database, name: str, options: WriteOptions, columns: Sequence[str]) -> None:
        self._database, self._options, self._columns = database, options, columns
        self._schema, self._name = split_name(name)
        self._where = f"{database}, table {name}"
        self._books = sa.MetaData(schema=self._schema)
        self._jobs = self._book("clinspan_jobs", new_column("revision", int), new_column("checkpoint", str), keyed=True)
        self._failures = self._book("clinspan_failures", new_column("number", int), new_column("message", str))
        self._revision: int | None = None
        self._target: Target | None = None
        self._existed = self._starts_again = False
        self._failed = 0
        self._full_name = name

    def open(self, resume: bool) -> Checkpoint | None:
        if self._database.file:
            self._database.file.parent.mkdir(parents=True, exist_ok=True)
        with self._database.reporting():
            # The revision is read first, so that whatever another run commits from now on stops this one.
            self._revision, stored = next(iter(self._entries(self._jobs)), (None, None))
            if (table := self._database.find_table(self._full_name)) is not None:
                self._target, self._existed = Target(table, self._columns, self._where), True
            checkpoint = Checkpoint.parse(stored, self._where) if stored and self._existed else None
            checkpoint = self._continued(checkpoint, resume)
        self._starts_again = checkpoint is None
        return checkpoint

    def failures(self) -> list[str]:
        with self._database.reporting():
            messages = [message for _, message in sorted(self._entries(self._failures))]
        self._failed = len(messages)
        return messages

    def commit(self, items: Sequence[Item], checkpoint: Checkpoint) -> None:
        connection = self._database.connection
        with self._database.reporting():
            if self._starts_again:
                self._books.create_all(connection)
            self._advance(checkpoint.dump())
            if self._starts_again:
                self._start()
            documents = (item.record for item in items if isinstance(item.record, Document))
            self._insert(list(noting_unknown_values(documents, self._options.scheme, self._options.notice)))
            failed = [storable(str(item.record)) for item in items if isinstance(item.record, RecordError)]
            numbered = enumerate(failed, self._failed + 1)
            self._note(self._failures, [{"number": number, "message": message} for number, message in numbered])
            connection.commit()
        self._failed += len(failed)
        self._starts_again = False

    @property
    def target(self) -> Target:
        return self._target or self._plan(None)

    @abstractmethod
    def admit(self, note: Document) -> bool: ...

    @abstractmethod
    def _continued(self, checkpoint: Checkpoint | None, resume: bool) -> Checkpoint | None:
        """The checkpoint to go on from, given what the table holds."""

    @abstractmethod
    def _new_columns(self, first: Document | None) -> list[sa.Column[Any]]: ...

    @abstractmethod
    def _insert(self, documents: Sequence[Document]) -> None: ...

    def _plan(self, first: Document | None) -> Target:
        table = sa.Table(self._name, sa.MetaData(schema=self._schema), *self._new_columns(first))
        self._target = Target(table, self._columns, self._where)
        return self._target

    def _start(self) -> None:
        self._forget(self._failures)
        if not self._existed:
            self.target.table.create(self._database.connection)

    def _advance(self, checkpoint: str) -> None:
        """Store the checkpoint, unless another run has stored one since we last looked."""
        values = {"revision": (self._revision or 0) + 1, "checkpoint": checkpoint}
        if self._revision is None:
            if self._entries(self._jobs):
                raise self._contested()
            self._note(self._jobs, [values])
        else:
            update = self._jobs.update().where(self._ours(self._jobs), self._jobs.c.revision == self._revision)
            if self._database.connection.execute(update.values(values)).rowcount != 1:
                raise self._contested()
        self._revision = (self._revision or 0) + 1

    def _contested(self) -> InputError:
        return InputError(f"another clinspan is writing {self._where}")

    def _book(self, name: str, *columns: sa.Column[Any], keyed: bool = False) -> sa.Table:
        """A table of clinspan's own beside the output, shared by all the jobs there."""
        return sa.Table(name, self._books, new_column("output_table", str, _NAME_LENGTH, primary_key=keyed), *columns)

    def _ours(self, book: sa.Table) -> sa.ColumnElement[bool]:
        return book.c.output_table == self._name.lower()

    def _entries(self, book: sa.Table) -> list[Any]:
        connection = self._database.connection
        if not sa.inspect(connection).has_table(book.name, book.schema):
            return []
        return list(connection.execute(sa.select(*list(book.c)[1:]).where(self._ours(book))))

    def _note(self, book: sa.Table, entries: list[dict[str, Any]]) -> None:
        if entries:
            self._database.connection.execute(book.insert().values(output_table=self._name.lower()), entries)

    def _forget(self, book: sa.Table) -> None:
        self._database.connection.execute(book.delete().where(self._ours(book)))


class MentionStore(TableStore):
    """One job's mentions. `typed` says that the input's columns have types, which a new table then takes."""

    def __init__(self, database: Database, name: str, options: WriteOptions, *, typed: bool) -> None:
        self._types, self._typed = mention_table((), options)[0], typed
        super().__init__(database, name, options, list(self._types))

    def admit(self, note: Document) -> bool:
        target = self._target or self._plan(note)
        for name, value in zip(self._types, note_cells(note, self._options.keep_columns), strict=False):
            target.fitted(name, value)
        return True

    def finish(self) -> None:
        """The checkpoint stays, so that one `--resume` too many adds nothing."""

    def _continued(self, checkpoint: Checkpoint | None, resume: bool) -> Checkpoint | None:
        count = self._existed and self._database.connection.scalar(
            sa.select(sa.func.count()).select_from(self.target.table)
        )
        if resume and checkpoint and count == checkpoint.mentions:
            return checkpoint
        if count:
            advice = "give --resume to go on with its job, " if checkpoint and count == checkpoint.mentions else ""
            cause = "rows that were changed since its job" if checkpoint and not advice else "rows"
            raise InputError(f"{self._where} has {cause}: {advice}drop it, or name another --output-table")
        return None

    def _new_columns(self, first: Document | None) -> list[sa.Column[Any]]:
        cells = note_cells(first, self._options.keep_columns) if first and self._typed else []
        sample = dict(zip(self._types, cells, strict=False))
        return [new_column(name, kind or common_type([type(sample.get(name))])) for name, kind in self._types.items()]

    def _insert(self, documents: Sequence[Document]) -> None:
        self.target.insert(self._database.connection, mention_table(documents, self._options)[1])


class NoteNlpStore(TableStore):
    """OMOP's NOTE_NLP, which other jobs and other systems may have rows in."""

    def __init__(self, database: Database, name: str, options: WriteOptions) -> None:
        super().__init__(database, name, options, list(omop.COLUMNS))
        self._empty = self._book("clinspan_empty_notes", new_column(NOTE_ID, str))
        self._done = DoneNotes()
        self._last = 0

    def admit(self, note: Document) -> bool:
        return self._done.admit(self.target.fitted(NOTE_ID, note.id))

    def finish(self) -> None:
        """The checkpoint goes, since the next run may have other notes."""
        with self._database.reporting():
            self._advance("")
            self._database.connection.commit()

    def _continued(self, checkpoint: Checkpoint | None, resume: bool) -> Checkpoint | None:
        if self._existed:
            connection, columns = self._database.connection, self.target.columns
            ours = sa.select(columns[NOTE_ID]).where(columns["nlp_system"].startswith(omop.SYSTEM)).distinct()
            self._done = DoneNotes([*connection.scalars(ours), *(entry[0] for entry in self._entries(self._empty))])
            self._last = int(connection.scalar(sa.select(sa.func.max(columns["note_nlp_id"]))) or 0)
        return checkpoint if resume else None

    def _new_columns(self, first: Document | None) -> list[sa.Column[Any]]:
        return [
            new_column(
                name,
                kind or int,
                omop.LENGTHS.get(name),
                nullable=name not in omop.REQUIRED,
                primary_key=name == "note_nlp_id",
            )
            for name, kind in omop.COLUMNS.items()
        ]

    def _start(self) -> None:
        super()._start()
        if not self._existed:
            self._forget(self._empty)  # the table was dropped so that it would be made anew

    def _insert(self, documents: Sequence[Document]) -> None:
        self.target.insert(self._database.connection, omop.rows(documents, self._last + 1, self._options))
        self._last += sum(len(document.entities) for document in documents)
        empty = [self.target.fitted(NOTE_ID, document.id) for document in documents if not document.entities]
        self._note(self._empty, [{NOTE_ID: str(identifier)} for identifier in empty])
