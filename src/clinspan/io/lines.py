"""Notes that an export has cut into several rows, as Epic does with NOTE_ID, LINE and NOTE_TEXT."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby, pairwise
from operator import itemgetter

from clinspan.core.document import Document
from clinspan.core.errors import InputError, RecordError, with_id
from clinspan.io.base import LINE_JOINTS, ReadOptions, Record
from clinspan.io.corpora.offsets import whole
from clinspan.io.losses import report
from clinspan.io.tables.columns import is_empty, matching

_IDS_REMEMBERED = 100_000


def noting_repeats(records: Iterable[Record], where: object, options: ReadOptions) -> Iterator[Record]:
    """The same records, with a notice if they may be the lines of notes. Only so many ids are kept in memory."""
    seen: set[str | int] = set()
    for record in records:
        if isinstance(record, Document) and not record.entities and not options.line_column:
            if record.id in seen:
                options.notice(
                    f"{where}: rows with the same id are read as notes of their own; "
                    "if they are parts of one note, --line-column names the column that numbers them"
                )
            if len(seen) == _IDS_REMEMBERED:
                seen.clear()
            seen.add(record.id)
        yield record


def joined(records: Iterable[Record], where: object, options: ReadOptions, *, by_id: bool = False) -> Iterator[Record]:
    """A note for each id, in the order of their first rows. `by_id` says that the rows of a note come together."""
    counts: Counter[str] = Counter()
    rows: list[Document] = []
    for record in records if by_id else _brought_together(records):
        if isinstance(record, RecordError):
            yield record
            continue
        if rows and str(record.id) != str(rows[0].id):
            yield _note(rows, where, options, counts)
            rows = []
        rows.append(record)
    if rows:
        yield _note(rows, where, options, counts)
    report(counts, options.notice)


def _brought_together(records: Iterable[Record]) -> Iterator[Record]:
    """A note's last row may be the input's last, so all wait in a database that SQLite deletes however we end."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as spool:
            spool.execute("CREATE TABLE notes (id TEXT UNIQUE)")
            spool.execute("CREATE TABLE rows (note INTEGER, document BLOB)")
            spool.execute("CREATE INDEX rows_by_note ON rows (note)")
            for record in records:
                if isinstance(record, RecordError):
                    yield record
                    continue
                key = ascii(str(record.id))
                spool.execute("INSERT OR IGNORE INTO notes VALUES (?)", [key])
                spool.execute("INSERT INTO rows SELECT rowid, ? FROM notes WHERE id = ?", [pickle.dumps(record), key])
            for (stored,) in spool.execute("SELECT document FROM rows ORDER BY note, rowid"):
                yield pickle.loads(stored)
    except sqlite3.OperationalError as error:
        raise InputError(f"the rows cannot wait in the temporary folder ({error}); TMPDIR names another") from None


def _note(rows: list[Document], where: object, options: ReadOptions, counts: Counter[str]) -> Record:
    try:
        numbered = sorted(((_take_number(row, options), row) for row in rows), key=itemgetter(0))
        lines = {number: _only(number, [row for _, row in same]) for number, same in groupby(numbered, itemgetter(0))}
        note, texts = numbered[0][1], [row.text for row in lines.values()]
        note.text = LINE_JOINTS[options.join_with or "nothing"].join(texts)
        note.check_length()
    except RecordError as error:
        return RecordError(f"{with_id(where, rows[0].id)}: {error}")
    for row in lines.values():  # some exports fill the other columns on one line only
        note.meta |= {name: value for name, value in row.meta.items() if is_empty([note.meta.get(name)])}
    counts["rows that repeat a line of their note were left out"] += len(rows) - len(lines)
    is_whole = min(lines) <= 1 and max(lines) - min(lines) < len(lines)
    counts["notes with gaps in their line numbers, and so perhaps in their text"] += not is_whole
    touching = any(not (left[-1].isspace() or right[0].isspace()) for left, right in pairwise(filter(None, texts)))
    counts["notes whose lines meet with no space between them, which --join-with space or newline would add"] += (
        touching and not options.join_with
    )
    return note


def _take_number(row: Document, options: ReadOptions) -> int:
    if row.entities:
        raise RecordError("rows with annotations cannot be joined")
    for fields in (row.meta, row.extra):
        for place in matching(fields, options.line_column or ""):
            if (number := whole(fields.pop(list(fields)[place]))) is None:
                raise RecordError(f"a row's '{options.line_column}' is not a whole number")
            return number
    raise RecordError(f"it has no column '{options.line_column}' to order its lines by")


def _only(number: int, rows: list[Document]) -> Document:
    if any(row.text != rows[0].text for row in rows):
        raise RecordError(
            f"it has different texts as line {number}; if they are versions of the note, --id-column must name a "
            "column that tells them apart"
        )
    return rows[0]
