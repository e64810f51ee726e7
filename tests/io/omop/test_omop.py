import csv
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import pyarrow.parquet as pq
import pytest
from helpers import annotate, relate, write_jsonl

from clinspan.core.facts import Code, Value
from clinspan.io.base import WriteOptions
from clinspan.io.writing import write_documents
from clinspan.jobs import workers

HEADER = (
    "note_nlp_id,note_id,section_concept_id,snippet,offset,lexical_variant,note_nlp_concept_id,"
    "note_nlp_source_concept_id,nlp_system,nlp_date,nlp_datetime,term_exists,term_temporal,term_modifiers"
)


def columns(path, *names):
    if str(path).endswith(".parquet"):
        rows = pq.read_table(path).to_pylist()
    else:
        rows = list(csv.DictReader(Path(path).read_text().splitlines(), delimiter="," if "csv" in str(path) else "\t"))
    return [" ".join(str(row[name]) for name in names) for row in rows]


def test_note_to_note_nlp(cli, notes):
    assert cli("tag", notes, "--from", "omop", "--to", "omop", "-o", "out.csv").status == 0
    assert Path("out.csv").read_text().splitlines()[0] == HEADER
    assert columns(
        "out.csv", "note_nlp_id", "note_id", "offset", "lexical_variant", "term_exists", "term_temporal"
    ) == [
        "1 1 3 fever N present",
        "2 2 8 cough N present",
        "3 4 9 fever N present",
        "4 5 4 cough Y past",
        "5 5 15 fever Y present",
        "6 6 2 cough Y present",
    ]
    assert columns("out.csv", "term_modifiers")[0].startswith("label=problem,end=8,score=0.5,polarity=negative,")


@pytest.mark.parametrize("name", ["NOTE_NLP.csv", "note_nlp.tsv", "note_nlp.parquet"])
def test_a_second_run_adds_only_new_notes(cli, notes, keywords, name):
    cli("tag", notes, "-o", name)
    before = columns(name, *HEADER.split(","))
    with notes.open("a") as file:
        file.write("7,007,New fever.\n")
    keywords.seen.clear()
    result = cli("tag", notes, "-o", name)
    assert (result.status, keywords.seen) == (0, ["7"])
    assert "6 in the output already" in result.err
    assert columns(name, *HEADER.split(","))[:-1] == before
    assert columns(name, "note_nlp_id", "note_id")[-1] == "7 7"

    Path(name).unlink()
    keywords.seen.clear()
    cli("tag", notes, "-o", name)
    assert keywords.seen == list("1234567")


def test_a_repeated_id_fails(cli, notes):
    result = cli("tag", notes, notes, "-o", "note_nlp.csv")
    assert (result.status, len(columns("note_nlp.csv", "note_id"))) == (1, 6)
    assert "notes.csv (id 3): an earlier note has the same id" in result.err


def test_another_table_is_not_added_to(cli, notes):
    Path("out.csv").write_text("a,b\n1,2\n")
    result = cli("tag", notes, "--to", "omop", "-o", "out.csv")
    assert (result.status, Path("out.csv").read_text()) == (2, "a,b\n1,2\n")
    assert "not a NOTE_NLP table" in result.err


def test_values_are_cut_to_the_standards_lengths(tmp_path):
    notices = []
    note = annotate(f"[={'x' * 300}|problem]", id=1)
    write_documents([note], tmp_path / "note_nlp.csv", WriteOptions(notice=notices.append))
    assert len(*columns(tmp_path / "note_nlp.csv", "lexical_variant")) == 250
    assert any("lexical_variant were cut" in notice for notice in notices)


@pytest.fixture
def prescription():
    note = annotate("[Advil|medication] [1,200 mg|dosage] or [5%20|dosage] for [pain|problem]. [Daily|frequency]", 1)
    note.entities[0].codes, note.entities[0].section = [Code(system="RxNorm", code="5640")], "plan"
    note.entities[1].value = Value(number=1200, unit="mg")
    return relate(note, ("dosage", "Advil", "5%20"), ("MODIFY", "Advil", "1,200 mg"), ("reason", "Advil", "pain"))


def test_a_heads_modifiers_hold_its_details(write, prescription):
    path, notices = write([prescription], "note_nlp.csv")
    drug, dose, *others = columns(path, "term_modifiers")
    assert [unquote(pair) for pair in drug.split(",")] == [
        *("label=medication", "end=5", "section=plan", "code=RxNorm:5640"),
        *("dosage=1,200 mg", "dosage_number=1200", "dosage_unit=mg", "dosage2=5%20", "reason=pain"),
    ]
    assert (dose, len(others), notices) == ("label=dosage,end=14,number=1200,unit=mg", 3, "")


def test_folding_leaves_out_only_the_rows_that_a_head_holds(cli, keywords, monkeypatch, prescription):
    notes = write_jsonl(Path("tagged.jsonl"), [prescription])
    assert cli("convert", notes, "-o", "note_nlp.csv", "--fold-details").status == 0
    assert columns("note_nlp.csv", "note_nlp_id", "lexical_variant") == ["1 Advil", "2 pain", "3 Daily"]

    monkeypatch.setattr(workers, "load_tagger", lambda settings: lambda note: prescription)
    assert cli("tag", notes, "-o", "cdm.db", "--to", "omop", "--fold-details").status == 0
    with closing(sqlite3.connect("cdm.db")) as database:
        assert database.execute("SELECT note_nlp_id FROM note_nlp").fetchall() == [(1,), (2,), (3,)]


@pytest.mark.parametrize(("command", "output"), [("tag", "out.csv"), ("tag", "out.db"), ("convert", "out.jsonl")])
def test_only_note_nlp_is_folded(cli, notes, keywords, command, output):
    result = cli(command, notes, "-o", output, "--fold-details")
    assert (result.status, keywords.seen) == (2, [])
    assert "is for NOTE_NLP" in result.err


def test_a_detail_that_does_not_fit_is_left_out_whole_and_keeps_its_row(write):
    results = [str(number) for number in range(1000, 1200)]
    note = annotate("[Na|test] " + " ".join(f"[{result}|result]" for result in results), 1)
    path, notices = write(
        [relate(note, *(("result", "Na", each) for each in results))], "note_nlp.csv", fold_details=True
    )
    held = [pair.partition("=")[2] for pair in columns(path, "term_modifiers")[0].split(",")[2:]]
    assert held + columns(path, "lexical_variant")[1:] == results
    assert "some details did not fit in term_modifiers" in notices


@pytest.mark.parametrize("name", ["note_nlp.csv", "note_nlp.parquet"])
@pytest.mark.parametrize("first", ["No fever.", "Well."])
def test_a_new_note_under_a_made_up_id_is_not_taken_for_done(cli, keywords, put, name, first):
    january, february = put("january/notes.csv", f"text\n{first}\n"), put("february/notes.csv", "text\nA cough.\n")
    assert [cli("tag", january, "-o", name).status for _ in range(2)] == [0, 0]
    result = cli("tag", february, "-o", name)
    assert (result.status, keywords.seen) == (2, ["notes:1"])
    assert "(id notes:1): the output has another note under this id" in result.err


@pytest.mark.parametrize("name", ["note_nlp.csv", "note_nlp.tsv"])
def test_values_are_unaltered_for_a_bulk_loader(cli, keywords, put, name):
    notes = put("notes.csv", "id,text\n-a7,- fever\n-7,=cough\n")
    assert [cli("tag", notes, "-o", name).status for _ in range(2)] == [0, 0]
    assert columns(name, "note_id", "snippet") == ["-a7 - fever", "-7 =cough"]


def test_an_id_that_the_first_release_marked_is_done(cli, keywords, put):
    put("note_nlp.csv", f"{HEADER}\n1,'-a7,,fever,0,fever,0,,clinspan 0.1.0,2024-01-01,,Y,,\n")
    assert cli("tag", put("notes.csv", "id,text\n-a7,fever\n"), "-o", "note_nlp.csv").status == 0
    assert keywords.seen == []
