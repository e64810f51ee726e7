"""The table that a job fills: one that exists, or one that is made for it."""

from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from clinspan.core.errors import InputError, RecordError
from clinspan.io.tables.columns import Row

_SQL_TYPES: dict[type, Any] = {
    str: sa.UnicodeText,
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

    def __init__(self, table: sa.Table, names: Sequence[str], where: str, optional: Container[str] = ()) -> None:
        present = {column.name.lower(): column for column in table.columns}
        self.table, self._names = table, names
        self.columns = {name: present[name.lower()] for name in names if name.lower() in present}
        self.lacking = [name for name in names if name not in self.columns]
        for name in self.lacking:
            if name not in optional:
                raise InputError(f"{where} has no column '{name}': add it, or name another --output-table")
        self._kinds = {name: _kind(column) for name, column in self.columns.items()}

    def fitted(self, name: str, value: Any) -> Any:
        """The value in the column's type. A `RecordError` says that it has none."""
        kind = self._kinds[name]
        if value is None or kind is None or type(value) is kind:
            return value
        if kind is str:
            return str(value).lower() if isinstance(value, bool) else str(value)
        if value == "":
            return None
        with suppress(ValueError, TypeError, ArithmeticError):
            if kind in (date, datetime):
                moment = datetime.fromisoformat(str(value))
                return moment.date() if kind is date else moment
            if kind is bool:
                return bool(["false", "true", "0", "1"].index(str(value).lower()) % 2)
            if isinstance(value, date):
                return datetime.fromisoformat(str(value)).timestamp()  # as OHDSI's tools keep dates in SQLite
            number = kind(int(value) if isinstance(value, bool) else str(value))
            if kind is not int or number.bit_length() < 64:
                return number
        raise RecordError(f"its {name} does not fit the column's type, {self.columns[name].type}")

    def insert(self, connection: sa.Connection, rows: Iterable[Row]) -> None:
        keys = {name: column.key for name, column in self.columns.items()}
        records: Sequence[Mapping[str, Any]] = [
            {keys[name]: self.fitted(name, cell) for name, cell in zip(self._names, row, strict=True) if name in keys}
            for row in rows
        ]
        if records:
            connection.execute(self.table.insert(), records)


def _kind(column: sa.Column[Any]) -> type | None:
    with suppress(NotImplementedError):
        if (kind := column.type.python_type) in (*_SQL_TYPES, Decimal):
            return kind
    return None
