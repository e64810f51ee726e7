"""Notes from a table or a query."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from clinspan.core.errors import InputError, RecordError, suggest, with_id
from clinspan.io.base import ReadOptions, undecodable
from clinspan.io.lines import joined, noting_repeats
from clinspan.io.tables.columns import Header, Row, matching
from clinspan.jobs.database.connection import Database, split_name
from clinspan.jobs.notes import Item

_ROWS_AT_ONCE = 100
_USUAL_TABLES = ("note", "notes")
_STRAY_BYTES = re.compile("[\udc80-\udcff]")
_FINAL_ORDER = re.compile(
    r"""\border\s+by\b (?: (?!\b(?:limit|offset|fetch)\b) [^()'] | \([^()]*\) )*+ \Z""", re.IGNORECASE | re.VERBOSE
)
"""An ORDER BY that ends the whole query, and chooses no rows."""


class DatabaseNotes:
    def __init__(self, database: Database, options: ReadOptions, *, table: str | None, query: str | None) -> None:
        if table and query:
            raise InputError("give either --table or --query")
        if database.file and not database.file.is_file():
            raise InputError(f"{database}: no such file")  # SQLite would make one
        self._database, self._options = database, options
        self._statement: Any
        self._is_table = not query
        if query:
            self._name, self._where = "query", f"{database}, the query"
            # SQLAlchemy would take a word after a colon for a parameter.
            query = query.strip().rstrip(";").replace(":", r"\:")
            self._statement = sa.text(query)
            # SQL Server refuses a subquery that is ordered.
            rows = sa.text(_FINAL_ORDER.sub("", query) + "\n").columns().subquery("notes")
            self._count: Any = None if options.line_column else sa.select(sa.func.count()).select_from(rows)
        else:
            with database.reporting():
                found = self._table(table)
            self._name, self._where = found.name, f"{database}, table {found.name}"
            # Untyped, so that each value is the driver's: SQLite keeps any text in a column that is called a date.
            columns: list[Any] = [sa.column(column.name) for column in found.columns]
            header = Header.of(self._where, [column.name for column in columns], options)
            # A table has no order of its own, and a job that is resumed must meet its rows in the same one.
            ids = [] if header.id is None else [columns[header.id]]
            order = ids if options.line_column else list(found.primary_key) or ids
            self._statement = sa.select(*columns).select_from(found).order_by(*order)
            counted = [sa.distinct(*ids)] if options.line_column else []
            self._count = sa.select(sa.func.count(*counted)).select_from(found)

    def __iter__(self) -> Iterator[Item]:
        cursor = {"yield_per": _ROWS_AT_ONCE}  # on the server, where the driver has one
        connection = self._database.connection
        with self._database.reporting(), connection.execute(self._statement, execution_options=cursor) as result:
            if not result.returns_rows:
                raise InputError(f"{self._where}: it is not a SELECT")
            header = Header.of(self._where, list(result.keys()), self._options)
            rows = (self._decoded(number, row, header) for number, row in enumerate(result, 1))
            records = noting_repeats(header.documents(rows, self._name, self._options), self._where, self._options)
            if self._options.line_column:
                records = joined(records, self._where, self._options, by_id=self._is_table)
            for record in records:
                yield Item(self._where, record)

    def fingerprint(self) -> str:
        return hashlib.sha256(ascii(str(self._statement)).encode()).hexdigest()

    def count(self) -> int | None:
        if self._count is None:
            return None
        with self._database.connect() as connection, self._database.reporting():
            return connection.scalar(self._count)

    def _decoded(self, number: int, row: Row, header: Header) -> tuple[str, Row] | RecordError:
        where, encoding = f"{self._where}, row {number}", self._options.encoding
        try:
            return where, [
                cell.encode(errors="surrogateescape").decode(encoding)
                if isinstance(cell, str) and _STRAY_BYTES.search(cell)
                else cell
                for cell in row
            ]
        except UnicodeError:
            return undecodable(with_id(where, None if header.id is None else row[header.id]), encoding)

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
