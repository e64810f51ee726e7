"""CSV: notes in, mentions out."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from clinspan.core.document import Document
from clinspan.core.errors import InputError
from clinspan.io.base import Source, WriteOptions
from clinspan.io.tables import delimited
from clinspan.io.tables.cells import NOTE_ID, Columns
from clinspan.io.tables.columns import Row
from clinspan.io.tables.rows import result_table

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


read = delimited.read


def read_rows(source: Source, separator: str = ",") -> Iterator[Row]:
    """The header and the rows of a table that `write_rows` wrote."""
    with source.open_text("utf-8-sig") as stream:
        try:
            yield from filter(None, csv.reader(stream, delimiter=separator, strict=True))
        except (csv.Error, UnicodeError):
            raise InputError(f"{source}: not a well-formed table in UTF-8") from None


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    write_rows(*result_table(documents, options), stream, options)


def write_rows(
    columns: Columns, rows: Iterable[Row], stream: IO[bytes], options: WriteOptions, separator: str = ","
) -> None:
    writer = csv.writer(_Lines(stream), delimiter=separator)
    writer.writerow(_cell(name, str) for name in columns)
    if options.exact:
        writer.writerows(rows)
        return
    identifier = list(columns).index(NOTE_ID) if NOTE_ID in columns else 0
    for row in rows:
        cells = list(map(_cell, row, columns.values()))
        if cells[identifier] != row[identifier]:
            options.notice("ids that a spreadsheet would run as formulas have ' in front; Parquet keeps them exact")
        writer.writerow(cells)


def unmarked(cell: str) -> str:
    """A cell without the mark that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


class _Lines:
    """Passes each row straight on. The writer quotes both kinds of line break only if it ends rows with both."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def write(self, line: str) -> None:
        self._stream.write(line.removesuffix("\r\n").encode(errors="replace") + b"\n")


def _cell(value: Any, kind: type | None) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and _FORMULA.match(value) and (kind is str or not _NUMBER.fullmatch(value)):
        return f"'{value}"
    return value
