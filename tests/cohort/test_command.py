"""What `clinspan cohort` reads and writes."""

import json
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

NOTES = [("007", "[Gout|problem]", "2021-05-01"), ("=1+1", "No [gout|problem polarity=negative]")]


def test_notes_and_their_tagged_documents_give_one_cohort(cohort, cli, notes, keywords):
    direct = cohort(notes, "--has", "cough")
    assert (direct.who(), len(direct.rows)) == (["005", "006"], 6)
    cli("tag", notes, "-o", "tagged.jsonl")
    keywords.seen.clear()
    assert cohort("tagged.jsonl", "--has", "cough").rows == direct.rows
    assert keywords.seen == ["3"]  # with neither spans nor sections, it cannot be told from a note


def test_rules_apply_to_the_notes_that_are_tagged_now(cli, tmp_path):
    notes, rules, spans = tmp_path / "notes.csv", tmp_path / "site.toml", tmp_path / "tagged.jsonl"
    notes.write_text("patient_id,text\nA,She has ZQX.\n")
    rules.write_text('[[term]]\ntext = "ZQX"\nlabel = "problem"\ncode = "E11.9"')
    assert "\nA,true" in cli("cohort", notes, "--has", "diabetes", "--rules", rules).out
    cli("tag", notes, "-o", spans)
    result = cli("cohort", spans, "--has", "diabetes", "--rules", rules)
    assert ("\nA,false" in result.out, "tagged already" in result.err) == (True, True)


def test_a_failed_record_is_named_and_the_others_count(cohort):
    astray = {"start": 0, "end": 5, "text": "cough", "label": "problem"}
    records = [{"text": "poison"}, {"text": "Well.", "entities": [astray]}, {"text": "A cough."}]
    lines = [json.dumps({"id": id, "patient_id": f"P{id}", **record}) for id, record in enumerate(records)]
    Path("notes.jsonl").write_text("\n".join([*lines, "{"]))
    found = cohort("notes.jsonl", "--has", "cough")
    assert (found.status, found.who(), "poison" in found.err) == (1, ["P2"], False)
    assert "records that failed, and whose evidence is missing: 3" in found.err


def test_a_patient_whose_notes_all_failed_is_not_said_to_lack_anything(cohort):
    Path("notes.csv").write_text("patient_id,text\nA,poison\nB,Well.\n")
    found = cohort("notes.csv", "--lacks", "cough")
    assert (found.who(), found.rows["A"]["notes"]) == (["B"], "0")


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "tsv", "jsonl"])
def test_tables(cohort, tagged, suffix):
    assert cohort(tagged(*NOTES), "--has", "gout", "-o", f"out.{suffix}").status == 0
    table = {
        "parquet": pd.read_parquet,
        "xlsx": lambda path: pd.read_excel(path, dtype={"patient_id": str}),
        "tsv": lambda path: pd.read_csv(path, sep="\t", dtype={"patient_id": str}),
        "jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
    }[suffix](f"out.{suffix}")
    assert (table["patient_id"][0], table["patient_id"][1][-4:]) == ("007", "=1+1")
    assert (list(table["in_cohort"]), list(table["has_gout_denied"])) == ([True, False], [0, 1])
    assert pd.Timestamp(table["has_gout_first"][0]).date() == date(2021, 5, 1)


def test_a_database_in_and_out(cohort):
    with closing(sqlite3.connect("cdm.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE note (note_id INTEGER, person_id INTEGER, note_date DATE, note_text TEXT)")
        database.execute("INSERT INTO note VALUES (1, 7, '2020-01-02', 'A cough.'), (2, 8, '2020-01-03', 'No cough.')")
        assert cohort("cdm.db", "--has", "cough", "-o", "cdm.db").status == 0
        rows = database.execute("SELECT patient_id, in_cohort, has_cough_first FROM cohort_patients").fetchall()
    assert rows == [(7, 1, "2020-01-02"), (8, 0, None)]
    again = cohort("cdm.db", "--has", "cough", "-o", "cdm.db")
    assert (again.status, "has rows: drop it" in again.err) == (2, True)
    assert list(cohort("cdm.db", "--query", "SELECT * FROM note WHERE person_id = 8", "--has", "cough").rows) == ["8"]


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (["-o", "notes.csv"], "input"),
        (["-o", "out.conll"], "give --to one of"),
        (["-o", "out.csv", "--output-table", "t"], "needs a database"),
        (["-o", "out.db", "--to", "html"], "leave out --to"),
    ],
)
def test_a_wrong_output_is_refused_before_tagging(cohort, notes, keywords, arguments, fault):
    found = cohort(notes, "--has", "cough", *arguments)
    assert (found.status, keywords.seen, fault in found.err.splitlines()[-1]) == (2, [], True)


def test_a_terminal_gets_the_evidence(cli, tagged, monkeypatch):
    notes = tagged(("A", "Seen today. Has [gout|problem] \x1b again. Plan as before."), ("B", "[Asthma|problem]"))
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    lines = [line.split() for line in cli("cohort", notes, "--has", "gout").out.splitlines()]
    assert (lines[1][:5], lines[1][-1], lines[2]) == (["A", "yes", "current", "Has", "gout"], "again", ["B", "no"])
    assert "\x1b" not in lines[1]
