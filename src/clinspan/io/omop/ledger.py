"""A NOTE_NLP table grows: a job adds only the notes that it lacks, whether the table is a file or in a database."""

import hashlib
from collections.abc import Iterable

from clinspan.core.document import Document
from clinspan.core.errors import RecordError
from clinspan.io.omop.format import is_standard_id
from clinspan.io.tables.cells import storable


class Ledger:
    """The notes that clinspan has done.

    The store keeps two lists beside the table. One has the notes without mentions, which leave no row. The other has
    a hash of each note whose id is not OMOP's: `notes:1` or `stdin` may be another note's id in the next run.
    """

    def __init__(
        self, with_rows: Iterable[object] = (), empty: Iterable[object] = (), hashes: Iterable[tuple[str, str]] = ()
    ) -> None:
        self.empty = set(map(str, empty))
        self.hashes = set(hashes)
        self._done = set(map(str, with_rows)) | self.empty
        self._hashed = {identifier for identifier, _ in self.hashes}
        self._met: set[str] = set()

    def __contains__(self, identifier: object) -> bool:
        return _key(identifier) in self._done

    def admit(self, identifier: object, text: str) -> bool:
        """Whether the table lacks the note."""
        if (key := _key(identifier)) in self._met:
            raise RecordError("an earlier note has the same id, and in OMOP each note has its own")
        self._met.add(key)
        if key in self._done and key in self._hashed and (key, _hash(text)) not in self.hashes:
            raise RecordError(
                "the output has another note under this id, and in OMOP each note has its own: "
                "name a column of ids (--id-column), or rename the file that the id is made from"
            )
        return key not in self._done

    def enter_empty(self, documents: Iterable[Document]) -> list[str | int]:
        """Enter those that leave no row, and give their ids."""
        identifiers = [document.id for document in documents if not document.entities]
        self.empty.update(map(_key, identifiers))
        return identifiers

    def enter_hashes(self, documents: Iterable[Document]) -> list[tuple[str, str]]:
        """Enter those whose id does not tell them from other notes, and give their ids and hashes."""
        hashes = [(_key(note.id), _hash(note.text)) for note in documents if not is_standard_id(note.id)]
        self.hashes.update(hashes)
        return hashes


def _key(identifier: object) -> str:
    return storable(str(identifier))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
