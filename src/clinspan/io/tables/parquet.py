"""Parquet: notes in, mentions out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from clinspan.core.document import Document
from clinspan.core.errors import InputError
from clinspan.io.base import ReadOptions, Record, Source, WriteOptions
from clinspan.io.tables.cells import Columns, common_type
from clinspan.io.tables.columns import Header, Row
from clinspan.io.tables.rows import result_table

ARROW_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    date: pa.date32(),
    datetime: pa.timestamp("us"),
}

_NOTES_AT_ONCE = 64
_ROW_GROUP = 8192
_READ_BUFFER = 1 << 20


def read(source: Source, options: ReadOptions) -> Iterator[Record]:
    rows = read_rows(source)
    names = next(rows)
    # A partitioned data set keeps some columns in its folders' names, as in year=2024/part-0.parquet.
    folders = [part.split("=", 1) for part in source.id.split("/")[:-1] if "=" in part]
    partition = {name: unquote(value) for name, value in folders if name not in names}
    header = Header.of(source, [*names, *partition], options)
    placed = ((f"{source}, row {number}", [*row, *partition.values()]) for number, row in enumerate(rows, 1))
    return header.documents(placed, source.id, options)


def read_rows(source: Source) -> Iterator[Row]:
    """The names of the columns, and then the rows."""
    with source.open() as stream, _reading(source):
        if not stream.seekable():
            raise InputError(f"{source}: Parquet cannot be read from a pipe")
        # Without a buffer a whole row group is read at once, which can be the whole file.
        file = pq.ParquetFile(stream, buffer_size=_READ_BUFFER, pre_buffer=False)
        yield file.schema_arrow.names
        for batch in file.iter_batches(_NOTES_AT_ONCE, use_threads=False):
            yield from zip(*map(_values, batch.columns), strict=True)


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    write_rows(*result_table(documents, options), stream, options)


def write_rows(columns: Columns, rows: Iterable[Row], stream: IO[bytes], options: WriteOptions) -> None:
    """Parquet needs its types first, and only the last row can show that every id is a number. So rows wait on disk."""
    kinds: dict[str, set[type]] = {name: set() for name, kind in columns.items() if kind is None}
    waiting = pa.schema([(name, ARROW_TYPES[kind or str]) for name, kind in columns.items()])
    remaining = iter(rows)
    output = options.output  # its disk has room for the rows, which the temporary folder's may not
    beside = output.resolve().parent if output and (output.is_file() or not output.exists()) else None
    with TemporaryFile(dir=beside) as spool:
        with pa.ipc.new_stream(spool, waiting) as spooler:
            while group := list(islice(remaining, _ROW_GROUP)):
                cells: dict[str, Any] = dict(zip(columns, zip(*group, strict=True), strict=True))
                for name, found in kinds.items():
                    found.update(map(type, cells[name]))
                    cells[name] = [None if value is None else str(value) for value in cells[name]]
                spooler.write_table(pa.table(cells, schema=waiting))
        spool.seek(0)
        schema = pa.schema([(name, ARROW_TYPES[kind or common_type(kinds[name])]) for name, kind in columns.items()])
        with pq.ParquetWriter(stream, schema) as writer:
            for batch in pa.ipc.open_stream(spool):
                writer.write_batch(batch.cast(schema))


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise  # Arrow's is one of its own errors too
    except (pa.ArrowException, OverflowError):
        raise InputError(f"{source}: not a Parquet file, or it is damaged or cut short") from None


def _values(column: Any) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)  # Python has no nanoseconds
    return list(column.to_pylist())
