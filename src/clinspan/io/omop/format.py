"""OMOP CDM 5.4: the table NOTE in, the table NOTE_NLP out. Either is CSV, TSV or Parquet, as its name tells."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from types import ModuleType
from typing import IO

from clinspan.core.document import Document, Entity
from clinspan.core.errors import InputError
from clinspan.core.meanings import Meaning
from clinspan.core.scheme import Scheme
from clinspan.core.version import __version__
from clinspan.io.base import ReadOptions, Record, Source, WriteOptions
from clinspan.io.formats import FORMATS, by_suffix
from clinspan.io.omop.modifiers import with_modifiers
from clinspan.io.tables.cells import NOTE_ID, note_cells, snippet, storable
from clinspan.io.tables.columns import Row
from clinspan.io.tables.csv import unmarked

TABLE = "note_nlp"
ROW_ID, SYSTEM_COLUMN = "note_nlp_id", "nlp_system"
SYSTEM = "clinspan"
"""How `nlp_system` starts in our rows, which tells them from those of other systems."""
COLUMNS: dict[str, type | None] = {
    "note_nlp_id": int,
    NOTE_ID: None,
    "section_concept_id": int,
    "snippet": str,
    "offset": str,
    "lexical_variant": str,
    "note_nlp_concept_id": int,
    "note_nlp_source_concept_id": int,
    "nlp_system": str,
    "nlp_date": date,
    "nlp_datetime": datetime,
    "term_exists": str,
    "term_temporal": str,
    "term_modifiers": str,
}
LENGTHS = {
    "snippet": 250,
    "offset": 50,
    "lexical_variant": 250,
    "nlp_system": 250,
    "term_exists": 1,
    "term_temporal": 50,
    "term_modifiers": 2000,
}
REQUIRED = ("note_nlp_id", NOTE_ID, "lexical_variant", "nlp_date")

_NO_CONCEPT = 0


def read(source: Source, options: ReadOptions) -> Iterator[Record]:
    columns = replace(options, text_column=options.text_column or "note_text", id_column=options.id_column or NOTE_ID)
    return iter(container(source.path).read(source, columns))


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    def table() -> Iterator[Row]:
        last = 0
        if options.append and options.output:
            for row in earlier_rows(options.output):
                last = max(last, int(row[0]))
                yield row
        yield from rows(documents, last + 1, options)

    container(options.output).write_rows(COLUMNS, table(), stream, replace(options, exact=True))


def container(path: Path | None) -> ModuleType:
    """The module of the table format that holds an OMOP table."""
    entry = by_suffix(f"table{Path(path.name.lower().removesuffix('.gz')).suffix}") if path else None
    if entry is not None and entry.name not in ("csv", "tsv", "parquet", "text"):
        raise InputError(f"{path}: an OMOP table is a .csv, .tsv or .parquet file")
    return (FORMATS["csv"] if entry is None or entry.name == "text" else entry).module


def earlier_rows(path: Path) -> Iterator[Row]:
    """The rows of a NOTE_NLP file, if there is one."""
    if not path.is_file() or not path.stat().st_size:
        return
    table = container(path).read_rows(Source(path, ""))
    if [name.lower() for name in next(table, ())] != list(COLUMNS):
        raise InputError(f"{path} is not a NOTE_NLP table, so nothing can be added to it: name another output")
    for number, row in enumerate(table, 1):
        if len(row) != len(COLUMNS) or not str(row[0]).isdecimal():
            raise InputError(f"{path}, row {number}: not a row of NOTE_NLP, so nothing can be added to the table")
        yield row


def tagged_notes(path: Path) -> set[str]:
    """The ids of the notes that have rows from clinspan in a NOTE_NLP file."""
    identifier, system = map(list(COLUMNS).index, (NOTE_ID, SYSTEM_COLUMN))
    found = {str(row[identifier]) for row in earlier_rows(path) if str(row[system]).startswith(SYSTEM)}
    return found | set(map(unmarked, found))  # the first release marked ids as for a spreadsheet


def is_standard_id(identifier: object) -> bool:
    return str(identifier).removeprefix("-").isdecimal()


def rows(documents: Iterable[Document], number: int, options: WriteOptions) -> Iterator[Row]:
    """The rows of NOTE_NLP, with `note_nlp_id` counting up from `number`."""
    scheme = options.scheme or Scheme("", ())
    system = " ".join([SYSTEM, __version__, scheme.name, (options.model or "")[:12]]).strip()
    for document in documents:
        [identifier] = note_cells(document, ())
        if not is_standard_id(identifier):
            options.notice("OMOP wants a whole number as note_id; other ids are written as they are")
        now = datetime.now().replace(microsecond=0)
        for entity, modifiers in with_modifiers(document, LENGTHS["term_modifiers"], options):
            cells: dict[str, object] = {
                NOTE_ID: identifier,
                "snippet": snippet(document.text, entity),
                "offset": str(entity.start),
                "lexical_variant": storable(entity.text),
                "nlp_system": system,
                "nlp_date": now.date(),
                "nlp_datetime": now,
                "term_exists": "Y" if scheme.is_present(entity) else "N",
                "term_temporal": _temporal(scheme.meanings_of(entity)),
                "term_modifiers": modifiers,
            }
            for source, standard in _concepts(entity):
                cells |= {ROW_ID: number, "note_nlp_concept_id": standard, "note_nlp_source_concept_id": source}
                yield [_fitted(name, cells.get(name), options) for name in COLUMNS]
                number += 1


def _concepts(entity: Entity) -> list[tuple[int | None, int]]:
    """A row for each pair of a source and a standard concept, as in OMOP's other tables."""
    pairs = [
        (code.concept_id, standard)
        for code in entity.codes or ()
        if code.concept_id is not None
        for standard in code.standard_concept_ids or [_NO_CONCEPT]
    ]
    return list(pairs) or [(None, _NO_CONCEPT)]


def _temporal(meanings: set[Meaning]) -> str | None:
    return "past" if Meaning.HISTORICAL in meanings else "present" if Meaning.CURRENT in meanings else None


def _fitted(name: str, value: object, options: WriteOptions) -> object:
    if isinstance(value, str) and name in LENGTHS and len(value) > LENGTHS[name]:
        options.notice(f"some values of {name} were cut to fit OMOP's {LENGTHS[name]} characters")
        return value[: LENGTHS[name]]
    return value
