"""Whose each note is, and of what day."""

import pickle
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import chain
from tempfile import TemporaryFile
from typing import Any

from clinspan.cohort.dates import readings
from clinspan.core.document import ID_FIELDS, Document
from clinspan.core.errors import InputError, with_id
from clinspan.io.tables.cells import storable
from clinspan.io.tables.columns import listing, matching

# The usual names, the surest first.
PATIENT_COLUMNS = (
    *("patient_id", "person_id", "subject_id", "pat_id", "pt_id", "patient_key", "patient_number", "patient_num"),
    *("member_id", "mrn", "pat_mrn_id", "nhs_number", "patient"),
)
DATE_COLUMNS = (
    *("note_date", "note_datetime", "note_time", "chartdate", "charttime", "date", "encounter_date", "visit_date"),
    *("service_date", "date_of_service", "contact_date", "report_date", "document_date"),
)

_NOTES_TO_SHOW_A_COLUMN = 1000
_NOTHING = frozenset(["", "-", "?", ".", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "<na>", "\\n", "unknown"])
"""How exports fill an empty cell. Taken for an id, any of these would make one patient of many."""
_FHIR_PATIENT = re.compile(r"(?:.*/)?Patient[/?].+|urn:.+")
_FLAGS = "--day-first or --month-first"


@dataclass(slots=True)
class Note:
    where: str
    document: Document
    number: int
    """Its place in the input."""
    patient: str | int = ""
    day: date | None = None


@dataclass(kw_only=True)
class Intake:
    """Gives notes their patient and their day before they are tagged, so that a wrong call is refused at once."""

    patient_column: str | None = None
    date_column: str | None = None
    id_column: str | None = None
    day_first: bool | None = None
    needs_dates: bool = False
    """Whether a criterion is bounded by dates."""
    orders_by_date: bool = False
    """Whether a criterion goes by the latest note."""
    notice: Callable[[str], None]
    _faults: Counter[str] = field(default_factory=Counter, init=False)
    _examples: dict[str, str] = field(default_factory=dict, init=False)

    def __call__(self, documents: Iterable[tuple[str, Document]]) -> Iterator[Note]:
        notes = (Note(where, document, number) for number, (where, document) in enumerate(documents))
        dated = undated = 0
        for note in self._dated(self._identified(self._finding_columns(notes))):
            dated, undated = dated + bool(note.day), undated + (not note.day)
            yield note
        if self.needs_dates and undated and not dated:
            raise InputError(
                f"no note has a date that can be read in '{self.date_column}', and the definition needs dates: "
                "write them as 2024-01-31, or name another --date-column"
            )

    def remarks(self) -> list[str]:
        return [f"{fault}: {count:,}, such as {self._examples[fault]}" for fault, count in self._faults.items()]

    def _finding_columns(self, notes: Iterator[Note]) -> Iterator[Note]:
        """In JSON Lines the first notes may lack a field that later ones have."""
        sample: list[Note] = []
        fields: dict[str, Any] = {}
        patient = day = None
        for note in notes:
            sample.append(note)
            fields |= _fields(note.document)
            patient, day = self._patient_field(fields), _field(fields, self.date_column, DATE_COLUMNS)
            if (patient and day) or len(sample) == _NOTES_TO_SHOW_A_COLUMN:
                break
        if not sample:
            return
        others = f"beside the id and the text, {listing(fields)}"
        if patient is None:
            fault = f"no column '{self.patient_column}'" if self.patient_column else "no column that names the patient"
            raise InputError(
                f"the input has {fault}; {others}. Name it with --patient-column, "
                "which can be note_id if each note is another patient's"
            )
        if day is None and (self.date_column or self.needs_dates):
            fault = f"no column '{self.date_column}'" if self.date_column else "no dates, which the definition needs"
            raise InputError(f"the input has {fault}; {others}. Name the notes' date with --date-column")
        dates = f"dates from '{day}'" if day else "there are no dates (--date-column)"
        self.notice(f"patients are taken from '{patient}', and {dates}")
        if day is None and self.orders_by_date:
            self.notice("without dates no note is the latest, so all of a patient's notes count alike")
        self.patient_column, self.date_column = patient, day
        yield from chain(sample, notes)

    def _patient_field(self, fields: dict[str, Any]) -> str | None:
        if name := _field(fields, self.patient_column, PATIENT_COLUMNS):
            return name
        if self.patient_column:
            return self.patient_column if self._is_the_id(self.patient_column) else None
        # Elsewhere than in FHIR, a subject may be a message's.
        return "subject" if _FHIR_PATIENT.fullmatch(str(fields.get("subject"))) else None

    def _is_the_id(self, column: str) -> bool:
        return bool(matching([*ID_FIELDS, self.id_column or ""], column))

    def _identified(self, notes: Iterable[Note]) -> Iterator[Note]:
        for note in notes:
            column = self.patient_column or ""
            cell = _cell(note.document, column, note.document.id if self._is_the_id(column) else None)
            if type(cell) is float and cell.is_integer():
                cell = int(cell)  # whole numbers become floats in a column that has gaps
            if cell is None or isinstance(cell, bool | list | dict):
                self._count("notes without a patient were left out", note)
                continue
            note.patient = cell if type(cell) is int and cell.bit_length() < 64 else storable(str(cell).strip())
            yield note

    def _dated(self, notes: Iterator[Note]) -> Iterator[Note]:
        for note in notes:
            days = self._readings(note)
            if self.day_first is None and len(set(days.values())) == 2:
                yield from self._once_settled(note, notes)
            else:
                self._learn(days)
                yield self._with_day(note, days)

    def _once_settled(self, first: Note, notes: Iterator[Note]) -> Iterator[Note]:
        """Notes wait on disk until some date, such as 13/1/2024, shows the order of day and month."""
        with TemporaryFile() as spool:
            count = 0
            for note in chain([first], notes):
                pickle.dump(note, spool)
                count += 1
                if self._learn(self._readings(note)):
                    break
            else:
                where = with_id(first.where, first.document.id)
                fault = f"day and month are ambiguous in '{self.date_column}', as in {where}"
                if self.needs_dates or self.orders_by_date:
                    raise InputError(f"{fault}, and the definition depends on dates: give {_FLAGS}")
                self.notice(f"{fault}: the first and last dates assume that months come first; give {_FLAGS}")
                self.day_first = False
            spool.seek(0)
            for _ in range(count):
                note = pickle.load(spool)
                yield self._with_day(note, self._readings(note))

    def _learn(self, days: dict[bool, date]) -> bool:
        if self.day_first is None and len(days) == 1:
            (self.day_first,) = days
            self.notice(f"some dates can only be read with the {_first(self.day_first)} first, so all are read so")
        return self.day_first is not None

    def _readings(self, note: Note) -> dict[bool, date]:
        cell = _cell(note.document, self.date_column) if self.date_column else None
        return {} if cell is None else readings(cell)

    def _with_day(self, note: Note, days: dict[bool, date]) -> Note:
        note.day = days.get(bool(self.day_first))
        if note.day is None and self.date_column:
            if days:
                fault = f"whose date does not have the {_first(self.day_first)} first, as the others do ({_FLAGS}),"
            elif _cell(note.document, self.date_column) is None:
                fault = "with an empty date"
            else:
                fault = "whose date cannot be read (2024-01-31 can)"
            self._count(f"notes {fault} count as undated", note)
        return note

    def _count(self, fault: str, note: Note) -> None:
        self._faults[fault] += 1
        self._examples.setdefault(fault, with_id(note.where, note.document.id))


def _first(day_first: bool | None) -> str:
    return "day" if day_first else "month"


def _fields(document: Document) -> dict[str, Any]:
    return document.extra | document.meta


def _field(fields: dict[str, Any], chosen: str | None, usual: Iterable[str]) -> str | None:
    names = list(fields)
    return next((names[at] for name in ([chosen] if chosen else usual) for at in matching(names, name)), None)


def _cell(document: Document, column: str, default: Any = None) -> Any:
    fields = _fields(document)
    cell = fields[name] if (name := _field(fields, column, ())) else default
    return None if str(cell).strip().lower() in _NOTHING else cell
