import csv
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import annotate

from clinspan.io.base import WriteOptions
from clinspan.io.writing import write_documents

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
