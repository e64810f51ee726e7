import csv
import io
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from helpers import annotate, write_jsonl


@dataclass
class Run:
    status: int
    err: str
    rows: dict

    def who(self, column="in_cohort"):
        return [patient for patient, row in self.rows.items() if row[column] == "true"]

    def cells(self, patient, criterion, *columns):
        return tuple(self.rows[patient][f"{criterion}_{column}"] for column in columns)


@pytest.fixture
def tagged(keywords):
    """Writes tagged.jsonl. A note is its patient, its marked text or its document, and perhaps its date."""

    def write(*notes):
        documents = [
            replace(
                annotate(note) if isinstance(note, str) else note,
                id=f"n{number}",
                meta={"patient_id": patient, "note_date": day[0] if day else None},
            )
            for number, (patient, note, *day) in enumerate(notes, 1)
        ]
        return write_jsonl(Path("tagged.jsonl"), documents)

    return write


@pytest.fixture
def cohort(cli, keywords):
    """Runs the command, with `toml` as the definition's file, and reads the table."""

    def run(*arguments, toml=None):
        if toml is not None:
            Path("mine.toml").write_text(toml, encoding="utf-8")
            arguments += ("--define", "mine.toml")
        result = cli("cohort", *arguments)
        rows = {row["patient_id"]: row for row in csv.DictReader(io.StringIO(result.out))}
        return Run(result.status, result.err, rows)

    return run
