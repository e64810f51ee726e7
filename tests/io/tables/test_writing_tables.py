import csv
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import annotate
from openpyxl import load_workbook

from clinspan.io.base import WriteOptions
from clinspan.io.tables import excel, parquet
from clinspan.io.tables.cells import snippet
from clinspan.io.writing import write_documents


def table(path):
    path = Path(path)
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        header, *rows = load_workbook(path).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t"))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx", "out.parquet"])
def test_one_row_for_each_mention(cli, notes, name):
    result = cli("tag", notes, "-o", name, "--id-column", "PATIENT", "--keep-column", "note_id")
    assert (result.status, result.err.count("\n")) == (0, 1)
    assert "6 mentions in 6 notes" in result.err
    rows = table(name)
    assert [row["note_id"] for row in rows] == ["001", "002", "004", "005", "005", "006"]
    assert [str(row["present"]).lower() for row in rows] == ["false"] * 3 + ["true"] * 3
    assert {name: str(value) for name, value in rows[4].items() if value and name != "present"} == {
        **{"note_id": "005", "note_note_id": "5", "start": "15", "end": "20", "text": "fever", "label": "problem"},
        **{"polarity": "positive", "modality": "factual", "experiencer": "patient", "temporality": "current"},
        **{"score": "0.5", "snippet": "Had cough, now fever."},
    }
    assert sorted(path.name for path in Path().iterdir()) == ["notes.csv", name]


def test_the_real_model_fills_a_table(cli, tmp_path):
    assert cli("tag", "--text", "No chest pain.", "-o", tmp_path / "out.csv").status == 0
    [row] = table(tmp_path / "out.csv")
    assert (row["text"], row["present"], row["polarity"]) == ("chest pain", "false", "negative")
    assert 0 < float(row["polarity_score"]) <= 1


def test_an_unknown_column_to_keep_is_refused(cli, notes):
    result = cli("tag", notes, "-o", "out.csv", "--keep-column", "ward")
    assert result.status == 2
    assert "no column 'ward'" in result.err
    assert "patient" in result.err
    assert list(Path().iterdir()) == [notes]


@pytest.mark.parametrize("mark", "=+-@")
def test_text_stays_text_in_a_spreadsheet(tmp_path, mark):
    note = replace(annotate(f"[{mark}1|result]", id="-7"), meta={"ward": f"\t{mark}SUM(A1)"})
    for name in ("out.csv", "out.xlsx"):
        write_documents([note], tmp_path / name, WriteOptions(keep_columns=("ward",)))
    [row] = table(tmp_path / "out.csv")
    assert (row["note_id"], row["ward"]) == ("-7", f"'\t{mark}SUM(A1)")
    assert row["text"] == row["snippet"] == f"'{mark}1"
    cell = load_workbook(tmp_path / "out.xlsx").active[2][list(row).index("snippet")]
    assert (cell.value, cell.data_type) == (f"{mark}1", "s")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_characters_that_a_table_cannot_hold(tmp_path, name):
    write_documents([annotate("[a\x00\ud800b|problem] [c\rd|problem]")], tmp_path / name)
    first, second = table(tmp_path / name)
    assert first["text"] == "a\ufffd\ufffdb"
    assert second["text"].split() == ["c", "d"]


@pytest.mark.parametrize(
    ("ids", "kind", "stored"),
    [([1, 2**62], pa.int64(), [1, 2**62]), ([1, "007"], pa.string(), ["1", "007"]), ([], pa.string(), [])],
)
def test_parquet_takes_the_type_of_all_the_ids(tmp_path, monkeypatch, ids, kind, stored):
    monkeypatch.setattr(parquet, "_ROW_GROUP", 1)
    write_documents([annotate("[a|problem]", id=each) for each in ids], tmp_path / "out.parquet")
    column = pq.read_table(tmp_path / "out.parquet")["note_id"]
    assert (column.type, column.to_pylist()) == (kind, stored)


def test_excel_goes_on_in_another_sheet_and_keeps_long_ids_exact(tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "MAX_ROWS", 3)
    write_documents([annotate("[a|problem]", id=each) for each in (1, 2, 2**62)], tmp_path / "out.xlsx")
    sheets = [[row[0] for row in sheet.values] for sheet in load_workbook(tmp_path / "out.xlsx")]
    assert sheets == [["note_id", 1, 2], ["note_id", str(2**62)]]


def test_a_snippet_has_whole_words_on_one_line():
    note = annotate("headache " * 20 + "no\n[fever|problem]" + " afterwards" * 20)
    assert snippet(note.text, note.entities[0]) == "headache " * 6 + "no fever" + " afterwards" * 5


def test_a_snippet_is_without_markup(write):
    note = annotate("<p style='margin: 0'>Denies&nbsp;<b>[chest&nbsp;pain|problem]</b>.</p><p>Well.</p>")
    (row,) = csv.DictReader(write([note], "out.csv")[0].read_text().splitlines())
    assert (row["text"], row["snippet"]) == ("chest&nbsp;pain", "Denies chest pain. Well.")
