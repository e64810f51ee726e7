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
    """The ledger's lists are in a file beside it."""

    def __init__(self, output: Path, options: WriteOptions) -> None:
        omop.container(output)
        super().__init__(output, replace(options, append=True))
        self._list = output.with_name(f"{output.name}.empty-notes")
        self._ledger = Ledger()

    def open(self, resume: bool) -> Bookmark | None:
        bookmark = super().open(resume)
        if not self._output.exists():
            self._list.unlink(missing_ok=True)  # the table was deleted so that it would be made anew
        self._ledger = Ledger(omop.tagged_notes(self._output), *self._read_lists())
        return bookmark

    def admit(self, note: Document) -> bool:
        return self._ledger.admit(note.id, note.text)

    def write(self) -> None:
        # A run that was killed at its very end has added its notes already.
        new = (document for document in self.documents() if document.id not in self._ledger)
        write_documents(new, self._output, self._options)
        self._ledger.enter_empty(self.documents())
        self._ledger.enter_hashes(self.documents())
        if self._ledger.empty or self._ledger.hashes:
            lists = {"format": FORMAT, "notes": sorted(self._ledger.empty), "hashes": sorted(self._ledger.hashes)}
            with replacing(self._list) as draft:
                draft.write_text(json.dumps(lists), encoding="utf-8")

    def _read_lists(self) -> tuple[set[str], set[tuple[str, str]]]:
        if not self._list.exists():
            return set(), set()
        try:
            fields = json.loads(self._list.read_bytes())
            refuse_newer(self._list, fields["format"], FORMAT)
            return set(fields["notes"]), {(note, digest) for note, digest in fields.get("hashes", ())}
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self._list} is damaged: delete it, and the notes that it lists are tagged again"
            ) from None
