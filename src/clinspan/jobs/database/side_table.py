"""clinspan's own tables beside a job's output, which hold what the job needs in order to go on."""

from typing import Any

import sqlalchemy as sa

from clinspan.jobs.database.connection import Database
from clinspan.jobs.database.target import new_column

_NAME_LENGTH = 128


class SideTable:
    """The rows that belong to one output table. All the jobs in a database share the side table itself."""

    def __init__(
        self,
        database: Database,
        metadata: sa.MetaData,
        name: str,
        columns: dict[str, type],
        *,
        output: str,
        one_row: bool = False,
    ) -> None:
        self._database, self._output = database, output.lower()
        self._columns = [new_column(column, kind) for column, kind in columns.items()]
        owner = new_column("output_table", str, _NAME_LENGTH, primary_key=one_row)
        self._table = sa.Table(name, metadata, owner, *self._columns)
        self._ours = owner == self._output

    def rows(self) -> list[Any]:
        connection = self._database.connection
        if not sa.inspect(connection).has_table(self._table.name, self._table.schema):
            return []
        return list(connection.execute(sa.select(*self._columns).where(self._ours)))

    def insert(self, rows: list[dict[str, Any]]) -> None:
        if rows:
            self._database.connection.execute(self._table.insert().values(output_table=self._output), rows)

    def update(self, values: dict[str, Any], *, where: dict[str, Any]) -> int:
        """The number of rows that changed."""
        conditions = [self._table.c[name] == value for name, value in where.items()]
        statement = self._table.update().where(self._ours, *conditions).values(values)
        return self._database.connection.execute(statement).rowcount

    def clear(self) -> None:
        self._database.connection.execute(self._table.delete().where(self._ours))
