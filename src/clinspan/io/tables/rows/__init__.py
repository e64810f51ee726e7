"""Tables of results: one row for each mention, medication, measurement or problem."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from clinspan.core.document import Document
from clinspan.core.errors import InputError, suggest
from clinspan.core.roles import Role, role_of
from clinspan.core.scheme import Scheme
from clinspan.io.base import MENTIONS, WriteOptions
from clinspan.io.tables.cells import NOTE_ID, Columns, note_cells, storable
from clinspan.io.tables.columns import Row, matching
from clinspan.io.tables.rows import measurements, medications, mentions, problems
from clinspan.io.tables.rows.spans import Cells
from clinspan.text.sections import Sectioner, section_names

UNRELATED = (
    "the spans come without relations, so a row has only the details that directly follow its mention; "
    "a model that has learnt relations finds the rest"
)


@dataclass(frozen=True)
class _Kind:
    columns: Callable[[Scheme], dict[str, type]]
    rows: Callable[[Document, Scheme], Iterator[Cells]]
    about: Role | None = None


_KINDS = {
    MENTIONS: _Kind(mentions.columns, mentions.rows),
    "medications": _Kind(medications.columns, medications.rows, Role.MEDICATION),
    "measurements": _Kind(measurements.columns, measurements.rows, Role.TEST),
    "problems": _Kind(problems.columns, problems.rows, Role.PROBLEM),
}
_WORTH_KEEPING = (
    "patient patient_id patient_number patient_key pat_id pt_id person_id subject_id member_id mrn "
    "pat_mrn_id nhs_number",
    "date note_date note_datetime note_time chartdate charttime encounter_date visit_date service_date date_of_service "
    "contact_date report_date document_date",
)


def row_kind(name: str) -> str:
    """The kind that a user means, in any letter case and with or without its plural."""
    for kind in _KINDS:
        if name.strip().lower() in (kind, kind.removesuffix("s")):
            return kind
    raise InputError(f"there are no rows of the kind '{name}'; {suggest(name.lower(), _KINDS)}")


def checked_kind(name: str, scheme: Scheme) -> str:
    """The same, refused before any note is tagged if the scheme could only give an empty table."""
    table = Table(name, scheme)
    if fault := table.fault():
        raise InputError(fault)
    return table.kind


class Table:
    """The columns of one kind of row under one scheme, and a document's rows in them."""

    def __init__(self, kind: str, scheme: Scheme, kept: Sequence[str] = ()) -> None:
        self.kind, self.scheme, self._kept = row_kind(kind), scheme, kept
        self._kind = _KINDS[self.kind]
        self._own = self._kind.columns(scheme)
        yielding = mentions.TRAILING.keys() if self.kind == MENTIONS else set()
        attributes = {own.name for own in scheme.attributes} - {"action"}
        self.note_columns = _note_columns(kept, self._own.keys() - (yielding - attributes))
        """The names of the id and of the kept columns."""
        taken = {name.lower() for name in self.note_columns}
        self.own_columns = {f"mention_{name}" if name in taken else name: kind for name, kind in self._own.items()}
        self.columns: Columns = dict.fromkeys(self.note_columns) | self.own_columns

    def rows(self, document: Document) -> Iterator[Row]:
        note = note_cells(document, self._kept)
        return ([*note, *cells] for cells in self.own_rows(document))

    def own_rows(self, document: Document) -> Iterator[Row]:
        """The cells of `own_columns`."""
        for cells in self._kind.rows(with_sections(document), self.scheme):
            yield [_storable(cells.get(name)) for name in self._own]

    def fault(self) -> str | None:
        """Why the scheme can give no such row."""
        about = self._kind.about
        if about is None or about in map(role_of, self.scheme.labels):
            return None
        return f"the scheme '{self.scheme.name}' has no label for a {about}, so it gives no rows of {self.kind}"

    def unkept(self, fields: Iterable[str]) -> list[str]:
        """The first of a note's fields that plainly holds its patient, and its date, unless such a one is kept."""
        names = list(fields)
        usual = [spellings.split() for spellings in _WORTH_KEEPING]
        return [names[at] for each in usual if not matching(self._kept, *each) for at in matching(names, *each)[:1]]


def result_table(documents: Iterable[Document], options: WriteOptions) -> tuple[Columns, Iterator[Row]]:
    scheme = options.scheme
    if scheme is None:
        documents = list(documents)  # the header needs every attribute's name
        scheme = Scheme.of("custom", documents)
    table = Table(options.rows or MENTIONS, scheme, options.keep_columns)
    return table.columns, _rows(documents, table, options)


def _rows(documents: Iterable[Document], table: Table, options: WriteOptions) -> Iterator[Row]:
    if options.model is None:  # whoever tags expects this; whoever converts may not
        each = table.kind.removesuffix("s")
        options.notice(f"a table has one row for each {each}: it holds neither the text of notes nor notes without any")
    if fault := table.fault():
        options.notice(fault)
    attributes: set[str] = set()
    unkept: list[str] | None = None
    unrelated = False
    for document in documents:
        if unkept is None and (unkept := table.unkept(document.meta | document.extra)):
            flags = " ".join(
                f"--keep-column {name}" if name.isidentifier() else f'--keep-column "{name}"' for name in unkept
            )
            options.notice(f"to have the notes' {' and '.join(unkept)} in each row, add {flags}")
        if not unrelated and (unrelated := table.kind != MENTIONS and _lacks_relations(document)):
            options.notice(UNRELATED)
        for entity in document.entities:
            attributes |= entity.attributes.keys()
        yield from table.rows(document)
    if unknown := attributes - {attribute.name for attribute in table.scheme.attributes}:
        options.notice(f"attributes that the scheme lacks have no column: {', '.join(sorted(unknown))}")


def _lacks_relations(document: Document) -> bool:
    return document.relations is None and len({entity.label for entity in document.entities}) > 1


def _note_columns(kept: Iterable[str], own: Iterable[str]) -> list[str]:
    """A name that is taken gets `note_` in front."""
    taken = {name.lower() for name in (NOTE_ID, *own)}
    names = [NOTE_ID]
    for name in kept:
        while name.lower() in taken:
            name = f"note_{name}"
        taken.add(name.lower())
        names.append(name)
    return names


def with_sections(document: Document) -> Document:
    """They are found now where another tool or an earlier release made the spans."""
    if document.sections is not None or not document.entities:
        return document
    names = section_names(Sectioner()(document.text), (entity.start for entity in document.entities))
    entities = [
        replace(each, section=each.section or name) for each, name in zip(document.entities, names, strict=True)
    ]
    return replace(document, entities=entities)


def _storable(cell: Any) -> Any:
    if isinstance(cell, str):
        return storable(cell)
    return float(cell) if type(cell) is int and abs(cell) > 2**53 else cell
