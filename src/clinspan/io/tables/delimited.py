"""Notes from delimited text, whatever its separator and whether or not its cells are quoted."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from clinspan.core.document import MAX_CHARACTERS
from clinspan.core.errors import InputError, RecordError, with_id
from clinspan.io.base import ReadOptions, Record, Source, undecodable
from clinspan.io.tables.columns import Header, Row, are_names, filled, is_empty, text_columns
from clinspan.io.tables.headers import TITLE_ROWS, HeaderSearch, is_header, no_header

SEPARATORS = ",;\t|"
_OFTEN_UNQUOTED = "\t|"
# Well over the longest note, so that a note which is too long fails alone and the rows after it are read.
_MAX_CELL = 5 * MAX_CHARACTERS
_STRAY_BYTES = re.compile("[\udc80-\udcff]")
_NEEDS_QUOTES = "a cell with a separator or a line break needs quotation marks"


def read(source: Source, options: ReadOptions, separators: str = SEPARATORS) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    # Stray bytes are let through and looked for afterwards, so that they fail their own row only.
    with source.open_text(options.encoding, errors="surrogateescape") as stream:
        lines = iter(lambda: stream.readline(2 * _MAX_CELL), "")
        above, line, dialect = _find_header(source, lines, separators, options)
        reader = csv.reader(chain([line], lines), **dialect)
        header = Header.of(source, next(reader), options)
        table = _Table(source, header, dialect, options)
        yield from header.documents(table.checked(table.rows(lines, above + reader.line_num)), source.id, options)


def is_table(head: str, options: ReadOptions) -> bool | None:
    """Whether text whose name does not tell is a table of notes. None if it may as well be a note."""
    lines = list(islice(io.StringIO(head, newline=""), TITLE_ROWS))
    starts = [place for place, line in enumerate(lines) if line.strip()]
    for place in starts:
        names = max((_cells(lines[place], mark) for mark in SEPARATORS), key=len)
        is_sure = (len(names) > 1 or place == starts[0]) if options.text_column else len(names) > 1 and is_header(names)
        if is_sure and text_columns(names, options):
            return True
    for mark in SEPARATORS if starts else "":
        names, *rows = islice(csv.reader(lines[starts[0] :], delimiter=mark), 3)
        is_even = len(filled(names)) > 1 and {len(row) for row in rows if row} == {len(names)}
        if is_even and (is_header(names) or (are_names(names) and text_columns(names, options))):
            return True if options.text_column else None
    return False


def _find_header(
    source: Source, lines: Iterator[str], separators: str, options: ReadOptions
) -> tuple[int, str, dict[str, Any]]:
    """How many lines lie above the header, its line, and the dialect under which it names the text column."""
    search = HeaderSearch(options)
    open_under: set[str] = set()
    for above, line in enumerate(islice(lines, TITLE_ROWS)):
        if "\x00" in line:
            raise undecodable(source, options.encoding)
        if not open_under:  # or else the line lies within a quoted cell
            splits = {mark: _cells(line, mark) for mark in separators}
            if fitting := [mark for mark, cells in splits.items() if search.ends_at(cells)]:
                mark = max(fitting, key=lambda mark: len(splits[mark]))
                spaced = line.count(f"{mark} ") == line.count(mark) > 0
                return above, line, {"delimiter": mark, "skipinitialspace": spaced}
            search.passed.append(max(splits.values(), key=len))
        opening = '"' * bool(open_under)
        open_under = {mark for mark in open_under or separators if _leaves_a_quotation_open(opening + line, mark)}
    raise no_header(source, search.passed, options)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:_MAX_CELL]], delimiter=separator, skipinitialspace=True))


def _leaves_a_quotation_open(line: str, separator: str) -> bool:
    reader = csv.reader([line[: _MAX_CELL - 1], "\n"], delimiter=separator, skipinitialspace=True)
    next(reader)
    return reader.line_num > 1


@dataclass(frozen=True)
class _Table:
    source: Source
    header: Header
    dialect: dict[str, Any]
    options: ReadOptions

    def rows(self, lines: Iterable[str], above: int) -> Iterator[tuple[str, Row] | RecordError]:
        """Databases write tabs and bars without quoting, so there a note's own quotation mark may open a cell."""
        taken: list[str] = []

        def taking() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        quotes = self.options.quotes
        in_doubt = quotes is None and self.dialect["delimiter"] in _OFTEN_UNQUOTED
        quoting: Any = csv.QUOTE_NONE if quotes is False else csv.QUOTE_MINIMAL
        reader = csv.reader(taking(), strict=True, quoting=quoting, **self.dialect)
        while True:
            above += len(taken)
            taken.clear()
            where = f"{self.source}, line {above + 1}"
            try:
                row = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if in_doubt and (unquoted := self._unquoted(taken)):
                    self.options.notice(f"{self.source}: some cells are not quoted, and keep their quotation marks")
                    yield from ((f"{self.source}, line {line}", row) for line, row in enumerate(unquoted, above + 1))
                elif "field limit" in str(error):
                    limit = f"{MAX_CHARACTERS:,} characters"
                    raise InputError(f"{where}: a cell is far over the limit of {limit}") from None
                else:
                    fault = "a quotation mark is not closed or not doubled"
                    yield RecordError(f"{where}: {fault}; reading goes on after line {above + len(taken)}")
                continue
            if in_doubt and len(taken) > 1 and self._unquoted(taken):
                yield RecordError(
                    f"{where}: up to line {above + len(taken)} this is either one quoted note or several rows with "
                    "stray quotation marks; give --quotes or --no-quotes"
                )
            else:
                yield where, row

    def checked(self, rows: Iterable[tuple[str, Row] | RecordError]) -> Iterator[tuple[str, Row] | RecordError]:
        header = self.header
        width = max(place for place, name in enumerate(header.names, 1) if name)
        first_id = None
        for item in rows:
            if isinstance(item, RecordError):
                yield item
                continue
            where, row = item
            if is_empty(row) or header.repeats(row):
                continue
            # Empty cells may be left off a row's end, but one that ends in its note may have been cut at a line break.
            cut = len(row) < width and len(row) <= max(header.text + 1, header.id or 0)
            if cut or not is_empty(row[len(header.names) :]):
                yield RecordError(f"{where}: the header has {width} cells and this row {len(row)}; {_NEEDS_QUOTES}")
                continue
            identifier = "" if header.id is None else row[header.id]
            first_id = first_id or identifier
            if len(first_id.split()) == 1 and (_is_prose(identifier) or self._is_clause(row, first_id)):
                yield RecordError(f"{where}: its id reads like the rest of the note above; {_NEEDS_QUOTES}")
            elif any(map(_STRAY_BYTES.search, row)):
                yield undecodable(with_id(where, identifier), self.options.encoding)
            else:
                yield where, row

    def _is_clause(self, row: Row, first_id: str) -> bool:
        """Whether a word, a comma and a space stand where other rows have a number: "However, she ..."."""
        at = self.header.id
        if at is None or at + 1 == len(row) or not any(map(str.isdigit, first_id)):
            return False
        return bool(row[at].isalpha() and row[at + 1].startswith(" "))

    def _unquoted(self, lines: list[str]) -> list[Row] | None:
        """The lines as rows of their own, if each has all its cells and their ids are alike."""
        rows: list[Row] = [line.rstrip("\r\n").split(self.dialect["delimiter"]) for line in lines]
        full = [row for row in rows if not is_empty(row)]
        if len(self.header.names) < 2 or any(len(row) != len(self.header.names) for row in full):
            return None
        ids = [] if self.header.id is None else [row[self.header.id] for row in full]
        return rows if len({(each.isdigit(), any(map(str.isdigit, each))) for each in ids}) < 2 else None


def _is_prose(cell: str) -> bool:
    return len(cell.split()) > (2 if any(map(str.isdigit, cell)) else 1)
