"""Any table that is not notes, such as a vocabulary, by the names of its columns."""

import csv
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from clinspan.core.errors import InputError
from clinspan.io.base import Source
from clinspan.io.tables.delimited import SEPARATORS
from clinspan.io.tables.headers import TITLE_ROWS

Columns = Mapping[str, Sequence[str]]
"""The headings that each column may have, the best first, in lower case and without spaces or marks."""
_Lines = Iterator[tuple[int, Sequence[Any]]]


def read_named(path: Path, columns: Columns, needed: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """The line and the cells of each row that is not empty, in delimited text, a workbook's first sheet or Parquet."""
    try:
        rows, top = _lines(Source(path, ""), columns), []
        for line, header in islice(rows, TITLE_ROWS):
            if set(needed) <= (places := _places(header, columns)).keys():
                break
            top.append((line, header))
        else:
            raise _no_header(path, top, columns, needed)
        width = len(header)
        for line, cells in rows:
            if any(cells[width:]):
                raise InputError(
                    f"{path}, line {line}: the header has {width} cells and this row {len(cells)}; "
                    "a cell with a separator needs quotation marks"
                )
            row = {column: cells[at].strip() if at < len(cells) else "" for column, at in places.items()}
            if any(row.values()) and cells != header:
                yield line, row
    except UnicodeError:
        raise InputError(f"{path}: the bytes are not UTF-8; save it as that") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _places(cells: Sequence[str], columns: Columns) -> dict[str, int]:
    """Where each column is, if these cells are the header."""
    headings = [re.sub(r"[\W_]", "", cell).casefold() for cell in cells]
    found = {column: [headings.index(name) for name in names if name in headings] for column, names in columns.items()}
    return {column: at[0] for column, at in found.items() if at}


def _no_header(path: Path, top: list[tuple[int, Sequence[str]]], columns: Columns, needed: Sequence[str]) -> InputError:
    """Names what the likeliest of the first rows lacks."""
    if not any(any(cells) for _, cells in top):
        return InputError(f"{path}: the table is empty")
    line, cells = max(top, key=lambda row: (len(_places(row[1], columns)), sum(map(bool, row[1]))))
    missing = " or ".join(f"'{column}'" for column in needed if column not in _places(cells, columns))
    return InputError(f"{path}, line {line}: the header has no column {missing}")


def _lines(source: Source, columns: Columns) -> _Lines:
    name = str(source).lower()
    if name.endswith(".xlsx"):
        from clinspan.io.tables.excel import read_rows
    elif name.endswith(".parquet"):
        from clinspan.io.tables.parquet import read_rows
    else:
        return _delimited(source, columns)
    return ((line, list(map(_text, row))) for line, row in enumerate(read_rows(source), 1))


def _text(cell: Any) -> str:
    if isinstance(cell, list):
        return "|".join(map(_text, cell))
    return "" if cell is None else str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _delimited(source: Source, columns: Columns) -> _Lines:
    with source.open_text("utf-8-sig") as stream:
        top = list(islice(stream, TITLE_ROWS))
        if any("\x00" in line for line in top):
            raise UnicodeError
        mark = max(SEPARATORS, key=lambda mark: max((len(_places(one.split(mark), columns)) for one in top), default=0))
        lines = chain(top, stream)
        if mark == "\t":
            yield from enumerate(map(_tabbed, lines), 1)
            return
        reader, line = csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True), 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(f"{source}, line {line}: a quotation mark is not closed or not doubled") from None


def _tabbed(line: str) -> list[str]:
    """Athena and databases write tabs without quoting, so a quotation mark that is left open is part of its cell."""
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter="\t", strict=True))
        except csv.Error:
            pass
    return line.rstrip("\r\n").split("\t")
