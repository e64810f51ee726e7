"""A NOTE_NLP table grows: a job adds only the notes that it lacks, whether the table is a file or in a database."""

from collections.abc import Iterable

from clinspan.core.document import Document
from clinspan.core.errors import RecordError


class Ledger:
    """The notes that clinspan has done.

    One without mentions leaves no row, so the store keeps a list of those beside the table.
    """

    def __init__(self, with_rows: Iterable[object] = (), empty: Iterable[object] = ()) -> None:
        self.empty = set(map(str, empty))
        self._done = set(map(str, with_rows)) | self.empty
        self._met: set[str] = set()

    def __contains__(self, identifier: object) -> bool:
        return str(identifier) in self._done

    def admit(self, identifier: object) -> bool:
        """Whether the table lacks the note."""
        if str(identifier) in self._met:
            raise RecordError("an earlier note has the same id, and in OMOP each note has its own")
        self._met.add(str(identifier))
        return identifier not in self

    def enter_empty(self, documents: Iterable[Document]) -> list[str | int]:
        """Enter those that leave no row, and give their ids."""
        identifiers = [document.id for document in documents if not document.entities]
        self.empty.update(map(str, identifiers))
        return identifiers
