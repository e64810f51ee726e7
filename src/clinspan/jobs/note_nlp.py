"""A job whose output is NOTE_NLP as a file."""

import json
from dataclasses import replace
from pathlib import Path

from clinspan.core.atomic import replacing
from clinspan.core.document import Document
from clinspan.core.errors import InputError, refuse_newer
from clinspan.io.base import WriteOptions
from clinspan.io.omop import format as omop
from clinspan.io.omop.ledger import Ledger
from clinspan.io.writing import write_documents
from clinspan.jobs.job import FORMAT, Bookmark
from clinspan.jobs.journal import Journal


class NoteNlpJournal(Journal):
    """The ids of the notes without mentions are listed in a file beside it."""

    def __init__(self, output: Path, options: WriteOptions) -> None:
        omop.container(output)
        super().__init__(output, replace(options, append=True))
        self._list = output.with_name(f"{output.name}.empty-notes")
        self._ledger = Ledger()

    def open(self, resume: bool) -> Bookmark | None:
        bookmark = super().open(resume)
        if not self._output.exists():
            self._list.unlink(missing_ok=True)  # the table was deleted so that it would be made anew
        self._ledger = Ledger(omop.tagged_notes(self._output), self._read_list() if self._list.exists() else ())
        return bookmark

    def admit(self, note: Document) -> bool:
        return self._ledger.admit(note.id)

    def write(self) -> None:
        # A run that was killed at its very end has added its notes already.
        new = (document for document in self.documents() if document.id not in self._ledger)
        write_documents(new, self._output, self._options)
        self._ledger.enter_empty(self.documents())
        if self._ledger.empty:
            with replacing(self._list) as draft:
                draft.write_text(json.dumps({"format": FORMAT, "notes": sorted(self._ledger.empty)}), encoding="utf-8")

    def _read_list(self) -> set[str]:
        try:
            fields = json.loads(self._list.read_bytes())
            refuse_newer(self._list, fields["format"], FORMAT)
            return set(fields["notes"])
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self._list} is damaged: delete it, and the notes that it lists are tagged again"
            ) from None
