"""TSV: CSV with tabs."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

from clinspan.core.document import Document
from clinspan.io.base import ReadOptions, Record, Source, WriteOptions
from clinspan.io.tables import csv, delimited
from clinspan.io.tables.rows import result_table

read_rows = partial(csv.read_rows, separator="\t")
write_rows = partial(csv.write_rows, separator="\t")


def read(source: Source, options: ReadOptions) -> Iterator[Record]:
    return delimited.read(source, options, separators="\t,;|")


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    write_rows(*result_table(documents, options), stream, options)
