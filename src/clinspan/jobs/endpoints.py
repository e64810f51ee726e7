"""From the names of a job's input and output to its notes and its store."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from clinspan.core.errors import InputError, needs_extra
from clinspan.io.base import MENTIONS, ReadOptions, WriteOptions
from clinspan.io.omop import format as omop
from clinspan.io.reading import find_sources, input_files
from clinspan.io.writing import check_output, output_format
from clinspan.jobs.database import is_database
from clinspan.jobs.job import Store
from clinspan.jobs.journal import Journal
from clinspan.jobs.note_nlp import NoteNlpJournal
from clinspan.jobs.notes import FileNotes, Notes

if TYPE_CHECKING:
    from clinspan.jobs.database.connection import Database


class Endpoints(ExitStack):
    """Closes on exit whatever it opened. The notes are opened first."""

    def __init__(self) -> None:
        super().__init__()
        self._source: Database | None = None
        self.files: list[Path | None] = []
        """That the notes come from, and that no output may replace."""
        self._typed = False

    def notes(self, inputs: Sequence[str], options: ReadOptions, *, table: str | None, query: str | None) -> Notes:
        if not any(map(is_database, inputs)):
            if table or query:
                raise InputError("--table and --query need a database as the input")
            sources = find_sources(inputs, options)
            self.files = list(input_files(sources))
            self._typed = all(entry.name == "parquet" for _, entry in sources)
            return FileNotes(sources, options)
        if len(inputs) > 1:
            raise InputError("a database must be the only input")
        if (options.format or "omop").lower() != "omop":
            raise InputError("the only --from that a database takes is omop")
        self._source = self._connect(inputs[0])
        self.files, self._typed = [self._source.file], True

        from clinspan.jobs.database.source import DatabaseNotes

        return DatabaseNotes(self._source, options, table=table, query=query)

    def store(self, output: str | None, options: WriteOptions, *, table: str | None) -> Store | None:
        """None for standard output, a pipe or a device, which take results as they come."""
        if output is not None and is_database(output):
            return self.table_store(output, options, table)
        if table:
            raise InputError("--output-table needs a database as the output (-o)")
        path = None if output is None else Path(output)
        entry = output_format(path, options.format, options.rows)
        options.check_folding(entry.name)
        if path is not None and not (entry.folder and path.is_dir()):  # the journal knows whose folder it is
            check_output(path, entry, self.files)
        if path is None or (path.exists() and not path.is_file() and not path.is_dir()):
            return None
        journal = (NoteNlpJournal if entry.name == "omop" else Journal)(path, options)
        self.callback(journal.close)
        return journal

    def table_store(self, address: str, options: WriteOptions, table: str | None) -> Store:
        if (options.format or "omop").lower() != "omop":
            raise InputError("the only --to that a database takes is omop; without it, it gets a plain table")
        database = self._connect(address)
        if self._source and database.shares_file_with(self._source):
            database = self._source  # SQLite lets no second connection commit while the first one reads

        from clinspan.jobs.database.stores import NoteNlpStore, RowStore

        if options.format or (table or "").lower().rpartition(".")[2] == omop.TABLE:
            if options.rows:
                raise InputError("NOTE_NLP has rows of its own kind: leave out --rows, or name another --output-table")
            return NoteNlpStore(database, table or omop.TABLE, options)
        options.check_folding(None)
        return RowStore(database, table or options.rows or MENTIONS, options, typed=self._typed)

    def _connect(self, address: str) -> Database:
        with needs_extra("sql", "a database"):
            from clinspan.jobs.database.connection import Database
        database = Database(address)
        self.callback(database.close)
        return database
