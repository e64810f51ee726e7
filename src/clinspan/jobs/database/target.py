"""The table that a job fills: one that exists, or one that is made for it."""

from collections.abc import Container, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from clinspan.core.errors import InputError, RecordError, with_id
from clinspan.io.tables.cells import NOTE_ID
from clinspan.io.tables.columns import Row
from clinspan.jobs.database.connection import Database

_SQL_TYPES: dict[type, Any] = {
    # Oracle's unbounded text is a CLOB, which cannot be compared, grouped or joined on.
    str: sa.UnicodeText().with_variant(sa.Unicode(2000), "oracle"),
    int: sa.BigInteger,
    float: sa.Double,
    bool: sa.Boolean,
    date: sa.Date,
    datetime: sa.DateTime,
}


def new_column(name: str, kind: type, length: int | None = None, **traits: Any) -> sa.Column[Any]:
    return sa.Column(name, sa.Unicode(length) if length else _SQL_TYPES[kind], autoincrement=False, **traits)


class Target:
    """Puts rows, whose cells are in the order of `names`, into the table's columns and types.

    The cells of an `optional` column are left out if the table lacks it.
    """

    def __init__(
        self, database: Database, table: sa.Table, names: Sequence[str], where: str, optional: Container[str] = ()
    ) -> None:
        present = {column.name.lower(): column for column in table.columns}
        self.table, self._database, self._names, self._where = table, database, names, where
        self.columns = {name: present[name.lower()] for name in names if name.lower() in present}
        self.lacking = [name for name in names if name not in self.columns]
        for name in self.lacking:
            if name not in optional:
                raise InputError(f"{where} has no column '{name}': add it, or name another --output-table")
        self._kinds = {name: _kind(column) for name, column in self.columns.items()}

    def type_alike(self, name: str, *, number: str) -> None:
        """In SQLite, whose columns take any value, write a column as another is written if that holds numbers."""
        if self._database.file and self._kinds[number] in (int, float, Decimal):
            self.columns[name].type, self._kinds[name] = self.columns[number].type, self._kinds[number]

    def fitted(self, name: str, value: Any) -> Any:
        """The value in the column's type. A `RecordError` says that it has none, or is too large."""
        with suppress(ValueError, TypeError, ArithmeticError):
            if self._has_room(name, value := _as_kind(value, self._kinds[name])):
                return value
        raise RecordError(f"its {name} does not fit the column's type, {self.columns[name].type}")

    def insert(self, rows: Sequence[Row]) -> None:
        if not rows:
            return
        records = [self._record(row) for row in rows]
        try:
            with self._database.reporting():
                self._database.connection.execute(self.table.insert(), records)
        except InputError as error:
            first, last = (with_id("a note", row[self._names.index(NOTE_ID)]) for row in (rows[0], rows[-1]))
            notes = first if first == last else f"the notes from {first} to {last}"
            raise InputError(f"{error}, in the rows of {notes}") from None

    def _record(self, row: Row) -> dict[str, Any]:
        cells = dict(zip(self._names, row, strict=True))
        try:
            return {column.key: self.fitted(name, cells[name]) for name, column in self.columns.items()}
        except RecordError as error:
            raise InputError(f"{with_id(self._where, cells[NOTE_ID])}: {error}") from None

    def _has_room(self, name: str, value: Any) -> bool:
        """Known beforehand, since a database that refuses a value ends the transaction and names no row."""
        kind: Any = self.columns[name].type
        if self._database.file:  # SQLite heeds no declared size
            return type(value) is not int or -(2**63) <= value < 2**63
        if isinstance(value, str):
            return len(value) <= (getattr(kind, "length", None) or len(value))
        if isinstance(kind, sa.Integer) and value is not None:
            bits = 64 if isinstance(kind, sa.BigInteger) else 16 if isinstance(kind, sa.SmallInteger) else 32
            # Oracle's and MySQL's integers may be wider than their names say.
            is_sized = self._database.connection.dialect.name in ("postgresql", "mssql")
            return not is_sized or -(2 ** (bits - 1)) <= value < 2 ** (bits - 1)
        if isinstance(value, Decimal) and not isinstance(kind, sa.Float) and getattr(kind, "precision", None):
            return abs(value) < 10 ** (kind.precision - (kind.scale or 0))
        return True


def _as_kind(value: Any, kind: type | None) -> Any:
    if value is None or kind is None or type(value) is kind:
        return value
    if kind is str:
        return str(value).lower() if isinstance(value, bool) else str(value)
    if value == "":
        return None
    if kind in (date, datetime):
        moment = datetime.fromisoformat(str(value))
        return moment.date() if kind is date else moment
    if kind is bool:
        return bool(["false", "true", "0", "1"].index(str(value).lower()) % 2)
    if isinstance(value, date):
        # As OHDSI's tools keep dates in SQLite, whose date functions then give the local time back.
        return kind(datetime.fromisoformat(str(value)).replace(tzinfo=UTC).timestamp())
    return kind(int(value) if isinstance(value, bool) else str(value))


def _kind(column: sa.Column[Any]) -> type | None:
    with suppress(NotImplementedError):
        if (kind := column.type.python_type) in (*_SQL_TYPES, Decimal):
            return kind
    return None
