"""Tables of notes: which columns hold the text and the id, and from rows to documents."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from typing import Any

from clinspan.core.document import ID_FIELDS, TEXT_FIELDS, Document
from clinspan.core.errors import InputError, RecordError, with_id
from clinspan.io.base import ReadOptions, Record, undecodable

Row = Sequence[Any]

NOT_A_HEADER = ("0",)
"""Stands in `listing` for a row that must not be shown."""

_LONGEST_NAME = 64
_MENTION_COLUMNS = ("start", "end", "label", "snippet")


def matching(names: Iterable[Any], *wanted: str) -> list[int]:
    """The places of the names that are wanted: as spelt, or else whatever their letter case and punctuation."""
    spellings = [str(name) for name in names]
    if len(wanted) == 1 and spellings.count(wanted[0]) == 1:
        return [spellings.index(wanted[0])]
    keys = {_key(name) for name in wanted} - {""}
    return [place for place, name in enumerate(spellings) if len(name) < 4 * _LONGEST_NAME and _key(name) in keys]


def text_columns(names: Row, options: ReadOptions) -> list[int]:
    return matching(names, *([options.text_column] if options.text_column else TEXT_FIELDS))


def is_empty(row: Row) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in row)


def filled(row: Iterable[Any]) -> list[str]:
    return [str(cell).strip() for cell in row if not is_empty([cell])]


def are_names(row: Iterable[Any]) -> bool:
    """Whether no cell is a number or a sentence."""
    return not any(
        len(cell) > _LONGEST_NAME or len(cell.split()) > 4 or cell.endswith(".") or not any(map(str.isalpha, cell))
        for cell in filled(row)
        if cell != "#"
    )


def listing(names: Iterable[Any]) -> str:
    """Column names for a message. The first row of a table with no header is a note, which must not be shown."""
    if not are_names(shown := filled(names)):
        return "its first row does not look like a header"
    return f"its columns are: {', '.join(shown)}" if shown else "it has no columns"


def no_text_column(where: object, names: Row, options: ReadOptions) -> InputError:
    wanted = f"'{options.text_column}'" if options.text_column else " or ".join(f"'{name}'" for name in TEXT_FIELDS)
    return InputError(f"{where}: no column {wanted}; name the one with the notes (--text-column); {listing(names)}")


def find_column(where: object, names: Row, name: str) -> int:
    found = matching(names, name)
    if len(found) != 1:
        raise InputError(f"{where}: {'more than one' if found else 'no'} column '{name}'; {listing(names)}")
    return found[0]


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    text: int
    id: int | None

    @classmethod
    def of(cls, where: object, row: Row, options: ReadOptions) -> "Header":
        names = ["" if cell is None else str(cell).strip() for cell in row]
        texts = text_columns(names, options)
        if not texts:
            raise no_text_column(where, names, options)
        if len(texts) > 1:
            raise InputError(
                f"{where}: more than one column may hold the notes; name one (--text-column); {listing(names)}"
            )
        if not options.text_column and set(_MENTION_COLUMNS) <= set(names):
            raise InputError(f"{where}: this is a table of mentions, which does not hold the notes")
        if options.line_column:
            find_column(where, names, options.line_column)
        if options.id_column:
            return cls(tuple(names), texts[0], find_column(where, names, options.id_column))
        ids = [place for name in reversed(ID_FIELDS) for place in matching(names, name)]
        if len(ids) > 1:
            options.notice(f"the ids are taken from the column '{names[ids[0]]}'; --id-column names another")
        elif not ids and options.line_column:
            raise InputError(f"{where}: lines are joined by their note's id: name its column (--id-column)")
        elif not ids:
            options.notice("no column 'id' or 'note_id', so the notes are numbered; --id-column names one")
        return cls(tuple(names), texts[0], ids[0] if ids else None)

    def documents(
        self, rows: Iterable[tuple[str, Row] | RecordError], prefix: str, options: ReadOptions
    ) -> Iterator[Record]:
        """A record for each row, which comes with its place for messages. A note with no id gets `prefix:number`."""
        others = self._other_columns()
        for number, item in enumerate(rows, 1):
            if isinstance(item, RecordError):
                yield item
                continue
            where, cells = item
            row = [*cells, *[None] * (len(self.names) - len(cells))]
            identifier = None if self.id is None else _identifier(row[self.id])
            if identifier is None and options.line_column:
                yield RecordError(f"{where}: the line has no id, and so belongs to no note")
                continue
            if identifier is None and self.id is not None:
                options.notice("notes with an empty id are numbered")
            try:
                text = _text(row[self.text], with_id(where, identifier), options)
            except RecordError as error:
                yield error
            else:
                meta = {name: plain(row[place]) for name, place in others.items()}
                yield Document(text, f"{prefix}:{number}" if identifier is None else identifier, meta)

    def repeats(self, row: Row) -> bool:
        """Whether a row is the header again, as where exports were joined."""
        cells = ["" if cell is None else str(cell).strip("\ufeff ") for cell in row]
        return len(self.names) > 1 and list(self.names) == cells

    def _other_columns(self) -> dict[str, int]:
        others: dict[str, int] = {}
        for place, name in enumerate(self.names):
            if name and place not in (self.text, self.id):
                others[f"{name}_{place + 1}" if name in others else name] = place
        return others


def plain(value: Any) -> Any:
    """A cell as JSON can hold it, so that a note is the same before and after a job stores it."""
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal) and value.as_tuple().exponent == 0:
        return int(value)
    if isinstance(value, bytes | memoryview):
        return value.hex()
    return json.loads(json.dumps(value, default=plain)) if isinstance(value, list | tuple | dict) else str(value)


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _identifier(cell: Any) -> str | int | None:
    value = plain(cell)
    if isinstance(value, float) and value.is_integer():
        return int(value)  # whole numbers become floats in a column that has gaps
    return None if is_empty([value]) else value if type(value) in (str, int) else str(value)


def _text(cell: Any, where: str, options: ReadOptions) -> str:
    if isinstance(cell, bytes | memoryview):
        try:
            return bytes(cell).decode(options.encoding)
        except UnicodeError:
            raise undecodable(where, options.encoding) from None
    if cell is None or cell == "":
        options.notice("some rows have no text, and so no mentions")
        return ""
    if not isinstance(cell, str):
        raise RecordError(f"{where}: the note's cell holds a value of type {type(cell).__name__}, not text")
    return cell
