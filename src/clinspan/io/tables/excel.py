"""Excel workbooks: notes in, mentions out."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from itertools import chain, islice
from typing import IO, Any
from zipfile import BadZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from clinspan.core.document import Document
from clinspan.core.errors import InputError, RecordError
from clinspan.io.base import MENTIONS, ReadOptions, Record, Source, WriteOptions
from clinspan.io.tables.cells import Columns
from clinspan.io.tables.columns import Header, Row, is_empty
from clinspan.io.tables.headers import TITLE_ROWS, HeaderSearch, no_header
from clinspan.io.tables.rows import result_table

MAX_ROWS = 1_048_576
_MAX_CELL = 32_767
_EXACT_DIGITS = 15
_WIDTHS = {"text": 30, "snippet": 100}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def read(source: Source, options: ReadOptions) -> Iterator[Record]:
    """The notes of every sheet that has a text column."""
    with source.open() as stream, _workbook(source, stream) as book:
        passed: dict[str, list[Row]] = {}
        for index, sheet in enumerate(book.worksheets):
            sheet.reset_dimensions()  # some programs state a size that is too small
            rows = ((number, list(map(_value, cells))) for number, cells in enumerate(sheet.iter_rows(), 1))
            search = HeaderSearch(options)
            for _, row in islice(rows, TITLE_ROWS):
                if search.ends_at(row):
                    where = f"{source}, sheet '{sheet.title}'"
                    header = Header.of(where, row, options)
                    prefix = source.id if index == len(passed) else f"{source.id}:{sheet.title}"
                    yield from header.documents(_rows(where, rows, header, options), prefix, options)
                    break
                search.passed.append(row)
            else:
                passed[sheet.title] = search.passed
        if len(passed) == len(book.worksheets):
            raise no_header(source, chain.from_iterable(passed.values()), options)
        if filled := [title for title, top in passed.items() if not all(map(is_empty, top))]:
            options.notice(f"{source}: sheets with no text column were passed over: {', '.join(filled)}")


def read_rows(source: Source) -> Iterator[Row]:
    """All the rows of the first sheet."""
    with source.open() as stream, _workbook(source, stream) as book:
        sheet = book.worksheets[0]
        sheet.reset_dimensions()
        yield from (list(map(_value, cells)) for cells in sheet.iter_rows())


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    write_rows(*result_table(documents, options), stream, options)


def write_rows(columns: Columns, rows: Iterable[Row], stream: IO[bytes], options: WriteOptions) -> None:
    book, title = Workbook(write_only=True), options.rows or MENTIONS
    sheet, filled = _sheet(book, title, columns), 1
    for row in rows:
        if filled == MAX_ROWS:
            options.notice(f"a sheet holds {MAX_ROWS:,} rows, so the table goes on in further sheets")
            sheet, filled = _sheet(book, title, columns), 1
        sheet.append([_cell(sheet, value, options) for value in row])
        filled += 1
    book.save(stream)


@contextmanager
def _workbook(source: Source, stream: IO[bytes]) -> Iterator[Any]:
    if not stream.seekable():
        raise InputError(f"{source}: a workbook cannot be read from a pipe")
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
    try:
        with closing(load_workbook(stream, read_only=True, data_only=True)) as book:
            yield book
    except (BadZipFile, KeyError, IndexError, SyntaxError, TypeError, ValueError):
        raise InputError(f"{source}: not an .xlsx workbook, or it is damaged or has a password") from None


def _value(cell: Any) -> Any:
    """A cell as Excel shows it."""
    value = cell.value
    if isinstance(value, str):
        return unescape(value)  # a carriage return is stored as _x000D_
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value.date() if isinstance(value, datetime) and value.time() == time() else value


def _rows(
    where: str, rows: Iterable[tuple[int, list[Any]]], header: Header, options: ReadOptions
) -> Iterator[tuple[str, Row] | RecordError]:
    for number, row in rows:
        if is_empty(row) or header.repeats(row):
            continue
        if header.text < len(row) and row[header.text] is not None:
            row[header.text] = str(row[header.text])  # Excel makes a number of a note that looks like one
            if len(row[header.text]) == _MAX_CELL:
                options.notice(
                    f"{where}: some notes fill a cell's {_MAX_CELL:,} characters, so Excel may have cut them"
                )
        yield f"{where}, row {number}", row


def _sheet(book: Any, title: str, columns: Columns) -> Any:
    sheet = book.create_sheet(f"{title} {len(book.worksheets) + 1}" if book.worksheets else title)
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{MAX_ROWS}"
    for number, name in enumerate(columns, 1):
        sheet.column_dimensions[get_column_letter(number)].width = _WIDTHS.get(name, len(name) + 5)
    cells = [_text_cell(sheet, _NOT_XML.sub("\ufffd", name)) for name in columns]
    for cell in cells:
        cell.font = Font(bold=True)
    sheet.append(cells)
    return sheet


def _cell(sheet: Any, value: Any, options: WriteOptions) -> Any:
    if type(value) is int and len(str(value)) > _EXACT_DIGITS:
        value = str(value)
    if not isinstance(value, str):
        return value
    if len(value) > _MAX_CELL:
        options.notice(f"cells were cut to Excel's limit of {_MAX_CELL:,} characters")
    text = _NOT_XML.sub("\ufffd", value[:_MAX_CELL])
    # openpyxl would store these as a formula or an error. A cell object for every value would be much slower.
    return _text_cell(sheet, text) if text.startswith(("=", "#")) else text


def _text_cell(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    return cell
