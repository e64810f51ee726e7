"""A table that is written at once, from rows that exist only when every note has been read."""

from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import islice

import sqlalchemy as sa

from clinspan.core.errors import InputError
from clinspan.io.tables.cells import Columns, common_type
from clinspan.io.tables.columns import Row
from clinspan.jobs.database.connection import Database, split_name
from clinspan.jobs.database.target import Target, new_column

_ROWS_AT_ONCE = 1000


class WholeTable:
    """A new table or an empty one. One that cannot take the rows is refused now, before the work is done."""

    def __init__(self, address: str, name: str, columns: Columns) -> None:
        self._address, self._name, self._columns = address, name, columns
        with closing(Database(address)) as database, database.reporting():
            # Connecting would leave an empty SQLite file behind.
            if database.file is None or database.file.exists() or not database.file.parent.is_dir():
                self._existing(database)

    def write(self, rows: Callable[[], Iterable[Row]]) -> None:
        """All rows or none. They are read twice, since the values tell some columns' types."""
        with closing(Database(self._address)) as database, database.reporting():
            target = self._existing(database) or self._created(database, rows)
            remaining = iter(rows())
            while batch := list(islice(remaining, _ROWS_AT_ONCE)):
                target.insert(batch)
            database.connection.commit()

    def _existing(self, database: Database) -> Target | None:
        if (table := database.find_table(self._name)) is None:
            return None
        where = f"{database}, table {self._name}"
        if database.connection.scalar(sa.select(sa.func.count()).select_from(table)):
            raise InputError(f"{where} has rows: drop it, or name another --output-table")
        return Target(database, table, list(self._columns), where)

    def _created(self, database: Database, rows: Callable[[], Iterable[Row]]) -> Target:
        columns = [
            new_column(name, kind or common_type(type(row[place]) for row in rows()))
            for place, (name, kind) in enumerate(self._columns.items())
        ]
        schema, name = split_name(self._name)
        table = sa.Table(name, sa.MetaData(schema=schema), *columns)
        table.create(database.connection)
        return Target(database, table, list(self._columns), self._name)
