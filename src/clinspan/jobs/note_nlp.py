"""A NOTE_NLP table grows: a job adds only the notes that it lacks."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from clinspan.core.atomic import replacing
from clinspan.core.document import Document
from clinspan.core.errors import InputError, RecordError
from clinspan.io.base import WriteOptions
from clinspan.io.omop import format as omop
from clinspan.io.tables.mentions import NOTE_ID
from clinspan.io.writing import write_documents
from clinspan.jobs.job import FORMAT, Checkpoint
from clinspan.jobs.journal import Journal


class DoneNotes:
    """The notes that have rows from clinspan, and those which are known to have no mentions."""

    def __init__(self, identifiers: Iterable[object] = ()) -> None:
        self._earlier = set(map(str, identifiers))
        self._met: set[str] = set()

    def __contains__(self, identifier: object) -> bool:
        return str(identifier) in self._earlier

    def admit(self, identifier: object) -> bool:
        if str(identifier) in self._met:
            raise RecordError("an earlier note has the same id, and in OMOP each note has its own")
        self._met.add(str(identifier))
        return identifier not in self


class NoteNlpJournal(Journal):
    """For NOTE_NLP as a file. The ids of the notes without mentions are listed in a file beside it."""

    def __init__(self, output: Path, options: WriteOptions) -> None:
        omop.container(output)
        super().__init__(output, replace(options, append=True))
        self._list = output.with_name(f"{output.name}.empty-notes")
        self._empty: set[str] = set()
        self._done = DoneNotes()

    def open(self, resume: bool) -> Checkpoint | None:
        checkpoint = super().open(resume)
        if not self._output.exists():
            self._list.unlink(missing_ok=True)  # the table was deleted so that it would be made anew
        elif self._list.exists():
            self._empty = self._read_list()
        identifier, system = map(list(omop.COLUMNS).index, (NOTE_ID, "nlp_system"))
        rows = omop.earlier_rows(self._output)
        self._done = DoneNotes(
            {row[identifier] for row in rows if str(row[system]).startswith(omop.SYSTEM)} | self._empty
        )
        return checkpoint

    def admit(self, note: Document) -> bool:
        return self._done.admit(note.id)

    def write(self) -> None:
        # A run that was killed at its very end has added its notes already.
        new = (document for document in self.documents() if document.id not in self._done)
        write_documents(new, self._output, self._options)
        self._empty.update(str(document.id) for document in self.documents() if not document.entities)
        if self._empty:
            with replacing(self._list) as draft:
                draft.write_text(json.dumps({"format": FORMAT, "notes": sorted(self._empty)}), encoding="utf-8")

    def _read_list(self) -> set[str]:
        try:
            fields = json.loads(self._list.read_bytes())
            if fields["format"] > FORMAT:
                raise InputError(f"{self._list} is of format {fields['format']}, newer than {FORMAT}: upgrade clinspan")
            return set(fields["notes"])
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self._list} is damaged: delete it, and the notes that it lists are tagged again"
            ) from None
