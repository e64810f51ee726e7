"""Whose a note is, and of what day."""

import json
from datetime import date
from pathlib import Path

import pytest

from clinspan.cohort.dates import readings

GOUT = "[Gout|problem]"
SINCE = "[criteria.c]\nterms = 'gout'\nsince = 2020-01-01"


@pytest.mark.parametrize(
    "cell",
    [
        *("2023-10-25", "2023/10/25", "2023-10-25T23:30:00-08:00", "2023-10-25 07:00:00.000", " 20231025 ", 20231025.0),
        *("202310250730", "10/25/2023", "25/10/23 7:05 PM", "25.10.2023", "25-Oct-23", "25OCT2023:07:00:00"),
        *("October 25th, 2023", "Wed, 25 Oct 2023", 1698235200, 1698235200000, "45224", 45224.75),
    ],
)
def test_the_spellings_of_a_day(cell):
    assert set(readings(cell).values()) == {date(2023, 10, 25)}


@pytest.mark.parametrize("cell", ["2023", "2023-10", "2023-02-30", "13/13/2023", "23308", "last week"])
def test_what_is_no_day(cell):
    assert readings(cell) == {}


def dates(found):
    return found.cells("A", "has_gout", "first", "last")


def test_ambiguous_dates_name_the_flags(cohort, tagged):
    notes = tagged(("A", GOUT, "10/1/2023"), ("A", GOUT, "9/3/2019"))
    found = cohort(notes, "--has", "gout")
    assert (dates(found), "ambiguous" in found.err) == (("2019-09-03", "2023-10-01"), True)
    assert "--day-first or --month-first" in found.err
    found = cohort(notes, "--has", "gout", "--day-first")
    assert (dates(found), "ambiguous" in found.err) == (("2019-03-09", "2023-01-10"), False)
    found = cohort(notes, toml=SINCE)
    assert (found.status, found.rows, "give --day-first or --month-first" in found.err) == (2, {}, True)
    assert cohort(notes, "--month-first", toml=SINCE).cells("A", "c", "present") == ("1",)


def test_a_later_date_settles_the_order_for_all(cohort, tagged):
    notes = tagged(
        ("A", GOUT, "1/2/2020"), ("B", GOUT, "25/12/2020"), ("A", GOUT, "3/4/2021"), ("C", GOUT, "1/31/2021")
    )
    found = cohort(notes, "--has", "gout")
    assert (dates(found), found.cells("C", "has_gout", "first")) == (("2020-02-01", "2021-04-03"), ("",))
    assert "does not have the day first" in found.err


def test_undated_notes_are_reported_and_lie_in_no_period(cohort, tagged):
    found = cohort(tagged(("A", GOUT, "2021-01-01"), ("B", GOUT, "soon"), ("C", GOUT, "NULL")), toml=SINCE)
    assert found.who() == ["A"]
    assert "cannot be read (2024-01-31 can) count as undated: 1, such as tagged.jsonl (id n2)" in found.err
    assert "c: mentions in undated notes were set aside: 2" in found.err


def test_a_period_needs_some_date(cohort, tagged):
    found = cohort(tagged(("A", GOUT, "23308"), ("B", GOUT)), toml=SINCE)
    assert (found.status, "no note has a date that can be read in 'note_date'" in found.err) == (2, True)


def test_notes_without_a_patient_are_counted_and_never_merged(cohort, tagged):
    found = cohort(tagged(*((patient, GOUT) for patient in (None, "", " ", "NULL", "N/A", "A"))), "--has", "gout")
    assert (found.status, list(found.rows)) == (0, ["A"])
    assert "notes without a patient were left out: 5, such as tagged.jsonl (id n1)" in found.err
    found = cohort(tagged((None, GOUT)), "--has", "gout")
    assert (found.status, "nothing was written" in found.err) == (2, True)


def test_an_id_is_one_patient_however_it_is_typed(cohort, tagged):
    found = cohort(tagged(*((patient, GOUT) for patient in (7, "7", 7.0, " 7 ", "007", 0))), "--has", "gout")
    assert {patient: row["notes"] for patient, row in found.rows.items()} == {"7": "4", "007": "1", "0": "1"}


def test_columns_are_found_by_name_or_named(cohort):
    Path("usual.csv").write_text("note_id,MRN,Chart Date,text\n1,A,2020-01-01,A cough.\n")
    assert cohort("usual.csv", "--has", "cough").cells("A", "has_cough", "first") == ("2020-01-01",)
    Path("own.csv").write_text("note_id,who,when,text\n1,A,2020-01-01,A cough.\n")
    found = cohort("own.csv", "--has", "cough", "--patient-column", "WHO", "--date-column", "when")
    assert found.cells("A", "has_cough", "first") == ("2020-01-01",)
    assert cohort("own.csv", "--has", "cough", "--patient-column", "note_id").who() == ["1"]


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ([], "no column that names the patient"),
        (["--patient-column", "whom"], "no column 'whom'"),
        (["--patient-column", "who", "--date-column", "day"], "no column 'day'"),
        (["--patient-column", "who", "--define", "since.toml"], "no dates, which the definition needs"),
    ],
)
def test_a_missing_column_is_refused_before_tagging(cohort, keywords, arguments, fault):
    Path("own.csv").write_text("note_id,who,when,text\n1,A,2020-01-01,A cough.\n")
    Path("since.toml").write_text(SINCE)
    found = cohort("own.csv", "--has", "cough", *arguments)
    assert (found.status, keywords.seen) == (2, [])
    assert f"{fault}; beside the id and the text, its columns are: who, when" in found.err


def test_a_subject_is_the_patient_only_as_in_fhir(cohort):
    for subject, patients in ("Patient/12", ["Patient/12"]), ("Re: results", []):
        Path("notes.jsonl").write_text(json.dumps({"id": 1, "text": "A cough.", "meta": {"subject": subject}}))
        assert cohort("notes.jsonl", "--has", "cough").who() == patients
