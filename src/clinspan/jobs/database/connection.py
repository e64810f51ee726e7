"""Connecting to a database, with messages that show neither a password nor a row."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import exc

from clinspan.core.errors import InputError
from clinspan.io.tables.columns import matching
from clinspan.jobs.database import is_url

_SQLITE_WAIT_SECONDS = 60


class Database:
    def __init__(self, address: str) -> None:
        self._url = _parse(address)
        is_sqlite = self._url.get_backend_name() == "sqlite"
        self.file = Path(self._url.database or "") if is_sqlite else None
        if is_sqlite and self._url.database in (None, "", ":memory:"):
            raise InputError("a SQLite URL needs a file, as in sqlite:///notes.db")
        try:
            self._engine = sa.create_engine(
                self._url,
                poolclass=sa.NullPool,
                hide_parameters=True,
                connect_args={"timeout": _SQLITE_WAIT_SECONDS} if is_sqlite else {},
            )
        except exc.ArgumentError:
            raise InputError(f"{self}: SQLAlchemy knows no such kind of database, or no such form of URL") from None
        except ImportError as error:
            raise InputError(f"{self}: its driver, {error.name or self._url.drivername}, is not installed") from None
        if is_sqlite:
            sa.event.listen(self._engine, "connect", _let_stray_bytes_through)

    def __str__(self) -> str:
        # Some drivers take the password in the query.
        return str(self.file or self._url.set(query={}).render_as_string(hide_password=True))

    def shares_file_with(self, other: Database) -> bool:
        return self.file is not None and other.file is not None and self.file.resolve() == other.file.resolve()

    @cached_property
    def connection(self) -> sa.Connection:
        return self.connect()

    def connect(self) -> sa.Connection:
        with self.reporting():
            return self._engine.connect()

    def close(self) -> None:
        if "connection" in self.__dict__:
            self.connection.close()

    def table_names(self, schema: str | None) -> list[str]:
        inspector = sa.inspect(self.connection)
        names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
        with suppress(NotImplementedError):
            names += inspector.get_materialized_view_names(schema)
        return names

    def find_table(self, name: str) -> sa.Table | None:
        """The table or view `name` or `schema.name`, as spelt or else in any letter case."""
        schema, bare = split_name(name)
        names = self.table_names(schema)
        found = [names[place] for place in matching(names, bare) if names[place].lower() == bare.lower()]
        if not found:
            return None
        return sa.Table(found[0], sa.MetaData(), schema=schema, autoload_with=self.connection, resolve_fks=False)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except exc.SQLAlchemyError as error:
            raise InputError(f"{self}: {self._reason(error)}") from None

    def _reason(self, error: exc.SQLAlchemyError) -> str:
        cause = getattr(error, "orig", None) or error
        # These quote the value that was refused, as do the lines after the first.
        if isinstance(error, exc.DataError | exc.IntegrityError):
            return f"a value does not fit its column or breaks a constraint ({type(cause).__name__})"
        reason = str(cause).partition("\n")[0].partition(" with text '")[0]
        secrets = [values for key, values in self._url.query.items() if _is_secret(key)]
        given = [value for values in secrets for value in ([values] if isinstance(values, str) else values)]
        for secret in filter(None, [self._url.password, *given]):
            reason = reason.replace(secret, "***")
        return reason


def _let_stray_bytes_through(connection: Any, _: object) -> None:
    """SQLite stores any bytes as text. Its driver would end the whole query at the first that are not UTF-8."""
    connection.text_factory = lambda stored: stored.decode(errors="surrogateescape")


def split_name(name: str) -> tuple[str | None, str]:
    schema, _, bare = name.rpartition(".")
    return schema or None, bare


def _is_secret(key: str) -> bool:
    return any(word in key.lower() for word in ("pass", "pwd", "secret", "token", "odbc_connect"))


def _parse(address: str) -> sa.URL:
    if not is_url(address):
        return sa.URL.create("sqlite", database=address)
    try:
        url = sa.make_url(address)
    except (exc.ArgumentError, ValueError):
        url = None
    # After a bare @ in a password, its rest would be taken for the host, and shown and looked up as one.
    if url is None or (url.get_backend_name() != "sqlite" and "@" in f"{url.host}{url.database}"):
        raise InputError("a database URL is written as postgresql://user:password@host:5432/name, an @ within as %40")
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url
