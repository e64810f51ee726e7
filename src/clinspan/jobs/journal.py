"""A job whose output is a file or a folder. Results gather in a journal beside it, from which a writer makes it."""

import glob
import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from clinspan.core.atomic import remove
from clinspan.core.document import Document
from clinspan.core.errors import InputError, RecordError
from clinspan.io.base import WriteOptions
from clinspan.io.jsonl import encode_line
from clinspan.io.writing import check_output, output_format, write_documents
from clinspan.jobs.job import Bookmark
from clinspan.jobs.notes import Item

_TABLES = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS job (checkpoint TEXT NOT NULL, writing INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS documents (line BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS failures (line BLOB NOT NULL);
    COMMIT;
"""


class Journal:
    """A SQLite file, for its commits that survive a kill or a full disk, and its lock that ends with the process."""

    def __init__(self, output: Path, options: WriteOptions) -> None:
        self.path = Path(f"{output.resolve()}.unfinished")
        self._output, self._options = output, options
        self._database: sqlite3.Connection | None = None
        self._worthless = self._starts_again = self._written = False

    def open(self, resume: bool) -> Bookmark | None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(0o600)  # it holds the notes
        self._database = sqlite3.connect(self.path, timeout=2)
        with self._transaction() as database:
            database.executescript(_TABLES)
            stored, writing = database.execute("SELECT checkpoint, writing FROM job").fetchone() or (None, False)
        self._worthless = stored is None
        # A folder is never replaced. One that stands after the writing began is this job's, killed at its very end.
        self._written = resume and writing and self._output.is_dir() and any(self._output.iterdir())
        if not self._written:
            check_output(self._output, output_format(self._output, self._options.format), ())
        if stored is not None and resume:
            return Bookmark.parse(stored, self.path)
        if stored is not None:
            self._options.notice(f"starting again; --resume would have gone on with the job in {self.path}")
        elif resume:
            self._options.notice(f"{self._output} has no unfinished job, so this one starts at the first note")
        self._starts_again = True
        return None

    def failures(self) -> Iterator[str]:
        with self._transaction() as database:
            yield from (json.loads(line) for (line,) in database.execute("SELECT line FROM failures ORDER BY rowid"))

    def admit(self, note: Document) -> bool:
        return True

    def commit(self, items: Sequence[Item], bookmark: Bookmark) -> None:
        with self._transaction() as database:
            if self._starts_again:
                for table in ("job", "documents", "failures"):
                    database.execute(f"DELETE FROM {table}")
                database.execute("INSERT INTO job VALUES ('', FALSE)")
            for item in items:
                if isinstance(item.record, Document):
                    line = zlib.compress(encode_line(item.record.to_dict()), level=1)
                    database.execute("INSERT INTO documents VALUES (?)", [line])
                elif isinstance(item.record, RecordError):
                    database.execute("INSERT INTO failures VALUES (?)", [encode_line(str(item.record))])
            database.execute("UPDATE job SET checkpoint = ?", [bookmark.dump()])
        self._worthless = self._starts_again = False

    def finish(self) -> None:
        with self._transaction() as database:
            database.execute("UPDATE job SET writing = TRUE")
        # A run that was killed as it wrote has left its draft. Our lock shows that no other run is writing one.
        target = self._output.resolve()
        for draft in target.parent.glob(f".{glob.escape(target.name)}.*.draft"):
            if draft.name[len(target.name) + 2 : -len(".draft")].isdecimal():
                remove(draft)
        if not self._written:
            self.write()
        self._worthless = True

    def write(self) -> None:
        write_documents(self.documents(), self._output, self._options)

    def documents(self) -> Iterator[Document]:
        with self._transaction() as database:
            for (line,) in database.execute("SELECT line FROM documents ORDER BY rowid"):
                yield Document.from_dict(json.loads(zlib.decompress(line)))

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
        if self._worthless:
            self.path.unlink(missing_ok=True)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        assert self._database is not None
        try:
            yield self._database
            self._database.commit()
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.Error as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise InputError(f"another clinspan is writing {self._output}") from None
            if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                raise InputError(f"{self.path} is damaged, or is not clinspan's: delete it to start again") from None
            raise InputError(f"{self.path}: {error}; see that the disk has room") from None
