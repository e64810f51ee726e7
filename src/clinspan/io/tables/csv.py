"""CSV: notes in, mentions out."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from clinspan.core.document import MAX_CHARACTERS, Document
from clinspan.core.errors import InputError, RecordError
from clinspan.io.base import ReadOptions, Record, Source, WriteOptions, undecodable
from clinspan.io.tables.columns import TITLE_ROWS, Header, Row, is_empty, likely_header, no_text_column, text_columns
from clinspan.io.tables.mentions import NOTE_ID, Columns, mention_table

_SEPARATORS = ",;\t|"
# Well over the longest note, so that a note which is too long fails alone and the rows after it are read.
_MAX_CELL = 5 * MAX_CHARACTERS
_STRAY_BYTES = re.compile("[\udc80-\udcff]")
_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def read(source: Source, options: ReadOptions, separators: str = _SEPARATORS) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    # Stray bytes are let through and looked for afterwards, so that they fail their own row only.
    with source.open_text(options.encoding, errors="surrogateescape") as stream:
        lines = iter(lambda: stream.readline(2 * _MAX_CELL), "")
        above, line, dialect = _find_header(source, lines, separators, options)
        reader = csv.reader(chain([line], lines), **dialect)
        header = Header.of(source, next(reader), options)
        rows = _rows(source, csv.reader(lines, strict=True, **dialect), above + reader.line_num, header, options)
        yield from header.documents(rows, source.id, options)


def read_rows(source: Source, separator: str = ",") -> Iterator[Row]:
    """The header and the rows of a table that `write_rows` wrote."""
    with source.open_text("utf-8-sig") as stream:
        try:
            yield from filter(None, csv.reader(stream, delimiter=separator, strict=True))
        except (csv.Error, UnicodeError):
            raise InputError(f"{source}: not a well-formed table in UTF-8") from None


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    write_rows(*mention_table(documents, options), stream, options)


def write_rows(
    columns: Columns, rows: Iterable[Row], stream: IO[bytes], options: WriteOptions, separator: str = ","
) -> None:
    writer = csv.writer(_Lines(stream), delimiter=separator)
    writer.writerow(_cell(name, str) for name in columns)
    identifier = list(columns).index(NOTE_ID)
    for row in rows:
        cells = list(map(_cell, row, columns.values()))
        if cells[identifier] != row[identifier]:
            options.notice("ids that a spreadsheet would run as formulas have ' in front; Parquet keeps them exact")
        writer.writerow(cells)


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


def _find_header(
    source: Source, lines: Iterator[str], separators: str, options: ReadOptions
) -> tuple[int, str, dict[str, Any]]:
    """How many lines lie above the header, its line, and the dialect under which it names the text column."""
    passed: list[Row] = []
    for above, line in enumerate(islice(lines, TITLE_ROWS)):
        if "\x00" in line:
            raise undecodable(source, options.encoding)
        splits = {
            mark: next(csv.reader([line[:_MAX_CELL]], delimiter=mark, skipinitialspace=True)) for mark in separators
        }
        if fitting := [mark for mark, cells in splits.items() if text_columns(cells, options)]:
            mark = max(fitting, key=lambda mark: len(splits[mark]))
            return above, line, {"delimiter": mark, "skipinitialspace": line.count(f"{mark} ") == line.count(mark) > 0}
        passed.extend(splits.values())
    # Notes hold commas, so the rows further down say little about the header.
    names = next((row for row in passed if sum(map(bool, row)) > 1), None) or likely_header(passed)
    raise no_text_column(source, names, options)


def _rows(
    source: Source, reader: Any, above: int, header: Header, options: ReadOptions
) -> Iterator[tuple[str, Row] | RecordError]:
    width = max(place for place, name in enumerate(header.names, 1) if name)
    while True:
        first = above + reader.line_num + 1
        where = f"{source}, line {first}"
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise InputError(f"{where}: a cell is far over the limit of {MAX_CHARACTERS:,} characters") from None
            last = above + reader.line_num
            yield RecordError(
                f"{where}: a quotation mark is not closed or not doubled; reading goes on after line {last}"
            )
            continue
        if is_empty(row) or header.repeats(row):
            continue
        # Empty cells may be left off a row's end, but one that ends in its note may have been cut at a line break.
        cut = len(row) < width and len(row) <= max(header.text + 1, header.id or 0)
        if cut or not is_empty(row[len(header.names) :]):
            yield RecordError(
                f"{where}: the header has {width} cells and this row {len(row)}; "
                "a cell with a separator or a line break needs quotation marks"
            )
        elif any(map(_STRAY_BYTES.search, row)):
            named = header.id is not None and row[header.id]
            yield undecodable(f"{where} (id {named})" if named else where, options.encoding)
        else:
            yield where, row
