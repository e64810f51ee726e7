"""Notes from a table or a query."""

import hashlib
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from clinspan.core.errors import InputError, suggest
from clinspan.io.base import ReadOptions
from clinspan.io.tables.columns import Header, matching
from clinspan.jobs.database.connection import Database, split_name
from clinspan.jobs.notes import Item

_ROWS_AT_ONCE = 100
_USUAL_TABLES = ("note", "notes")


class DatabaseNotes:
    def __init__(self, database: Database, options: ReadOptions, *, table: str | None, query: str | None) -> None:
        if table and query:
            raise InputError("give either --table or --query")
        if database.file and not database.file.is_file():
            raise InputError(f"{database}: no such file")  # SQLite would make one
        self._database, self._options = database, options
        self._statement: Any
        if query:
            self._name, self._where = "query", f"{database}, the query"
            # SQLAlchemy would take a word after a colon for a parameter.
            self._statement = sa.text(query.strip().rstrip(";").replace(":", r"\:"))
            self._rows: Any = self._statement.columns().subquery("notes")
        else:
            with database.reporting():
                self._rows = self._table(table)
            self._name, self._where = self._rows.name, f"{database}, table {self._rows.name}"
            # Untyped, so that each value is the driver's: SQLite keeps any text in a column that is called a date.
            columns: list[Any] = [sa.column(column.name) for column in self._rows.columns]
            header = Header.of(self._where, [column.name for column in columns], options)
            # A table has no order of its own, and a job that is resumed must meet its rows in the same one.
            order = list(self._rows.primary_key) or ([] if header.id is None else [columns[header.id]])
            self._statement = sa.select(*columns).select_from(self._rows).order_by(*order)

    def __iter__(self) -> Iterator[Item]:
        cursor = {"yield_per": _ROWS_AT_ONCE}  # on the server, where the driver has one
        connection = self._database.connection
        with self._database.reporting(), connection.execute(self._statement, execution_options=cursor) as result:
            if not result.returns_rows:
                raise InputError(f"{self._where}: it is not a SELECT")
            header = Header.of(self._where, list(result.keys()), self._options)
            rows = ((f"{self._where}, row {number}", row) for number, row in enumerate(result, 1))
            for record in header.documents(rows, self._name, self._options):
                yield Item(self._where, record)

    def fingerprint(self) -> str:
        return hashlib.sha256(ascii(str(self._statement)).encode()).hexdigest()

    def count(self) -> int | None:
        with self._database.connect() as connection, self._database.reporting():
            return connection.scalar(sa.select(sa.func.count()).select_from(self._rows))

    def _table(self, name: str | None) -> sa.Table:
        names = self._database.table_names(split_name(name or "")[0])
        if name is None:
            usual = [names[place] for place in matching(names, *_USUAL_TABLES)] or names
            if len(usual) != 1:
                tables = ", ".join(names) or "(none)"
                raise InputError(f"{self._database}: name the notes with --table or --query; its tables are: {tables}")
            name = usual[0]
        table = self._database.find_table(name)
        if table is None:
            raise InputError(f"{self._database}: no table '{name}'; {suggest(split_name(name)[1], names)}")
        return table
