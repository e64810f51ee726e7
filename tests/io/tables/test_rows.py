import csv
import io
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import annotate, relate, write_jsonl
from openpyxl import load_workbook
from rich.console import Console

from clinspan import Code, Document
from clinspan.core.scheme import Attribute, Scheme
from clinspan.io.base import WriteOptions
from clinspan.io.tables.rows import UNRELATED, result_table
from clinspan.views.rows import show_rows

EVIDENCE = ["section", "start", "end", "score", "snippet"]


def rows(document, kind, *names, **options):
    columns, found = result_table([document], WriteOptions(rows=kind, **options))
    records = [dict(zip(columns, row, strict=True)) for row in found]
    return [tuple(record[name] for name in names) for record in records] if names else records


def tied(marked):
    """Every other span describes the first."""
    document = annotate(marked)
    head, *children = document.entities
    return relate(document, *((child.label, head.text, child.text) for child in children))


def coded(document, **codes):
    for entity in document.entities:
        if entity.text in codes:
            entity.codes = [Code(system="RxNorm", code=code, name=f"n{code}") for code in codes[entity.text].split()]
    return document


def test_a_medication_row():
    note = annotate(
        "PLAN: [Lasix|medication action=start] [40 mg|dosage] [PO|route] [q12h|frequency] [prn|frequency] "
        "x [3 days|duration] for [edema|problem], gave [rash|problem]"
    )
    details = [("dosage", "40 mg"), ("route", "PO"), ("frequency", "q12h"), ("frequency", "prn")]
    details += [("duration", "3 days"), ("reason", "edema"), ("reaction", "rash")]
    relate(coded(note, Lasix="4603"), *((label, "Lasix", child) for label, child in details))
    [row] = rows(note, "medications")
    assert list(row.items()) == [
        *{"note_id": "n1", "text": "Lasix", "code": "4603", "name": "n4603", "present": True}.items(),
        *{"action": "start", "dose": "40 mg", "amount": 40, "unit": "mg", "route": "oral"}.items(),
        *{"frequency": "q12h; prn", "per_day": 2, "as_needed": True, "duration": "3 days", "reason": "edema"}.items(),
        *zip(EVIDENCE, ["plan", 6, 11, None, row["snippet"]], strict=True),
        ("side", None),
    ]


def test_drops_keep_their_eye():
    assert rows(tied("[timolol|medication] [OS|route]"), "medications", "route", "side") == [("ophthalmic", "left")]


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ("from [10 mg|dosage] to [20 mg|dosage]", (20, "mg", None)),
        ("[20 mg|dosage] (was [10 mg|dosage])", (20, "mg", None)),
        ("[1 tablet|dosage] ([40 mg|dosage])", (40, "mg", None)),
        ("[100 unit/mL|dosage], [8 units|dosage]", (8, "U", None)),
        ("[5/20 mg|dosage]", (None, "mg", None)),
        ("[in the morning|frequency] and [at night|frequency]", (None, None, 2)),
        ("from [daily|frequency] to [tid|frequency]", (None, None, 3)),
    ],
)
def test_of_several_doses_the_one_that_holds_gives_the_numbers(details, expected):
    assert rows(tied(f"[drug|medication] {details}"), "medications", "amount", "unit", "per_day") == [expected]


@pytest.mark.parametrize(
    ("marked", "codes", "expected"),
    [
        ("[a|medication] ([B|medication] XR)", {"B": "1"}, [("a", "1")]),
        ("[a|medication] ([B|medication], [C|medication])", {}, [("a", None)]),
        ("[a|medication] ([b|medication])", {"a": "1 2", "b": "2"}, [("a", "1; 2")]),
        ("[a|medication] ([b|medication])", {"a": "1", "b": "2"}, [("a", "1"), ("b", "2")]),
        ("[a|medication] (was on [b|medication])", {}, [("a", None), ("b", None)]),
        ("[a|medication] ([b|medication], [c|medication])", {}, [("a", None), ("b", None), ("c", None)]),
    ],
)
def test_only_another_name_in_brackets_joins_a_row(marked, codes, expected):
    assert rows(coded(annotate(marked), **codes), "medications", "text", "code") == expected


def test_the_brand_brings_its_dose():
    note = relate(annotate("[a|medication] ([B|medication]) [5 mg|dosage]"), ("dosage", "B", "5 mg"))
    assert rows(note, "medications", "text", "amount") == [("a", 5)]


def test_measurements():
    note = annotate(
        "[BP|test] [120/80 mmHg|result], [BUN|test] and [Cr|test] [9.2/0.52|result], [TnI|test] [<0.01|result] then "
        "[1-2|result], [HIV|test experiencer=other] [negative|result], [acuity|test] [20/40|result], [ECG|test]"
    )
    pairs = ["BP 120/80 mmHg", "BUN 9.2/0.52", "Cr 9.2/0.52", "TnI <0.01", "TnI 1-2", "HIV negative", "acuity 20/40"]
    relate(note, *(("result", *pair.split(" ", 1)) for pair in pairs))
    assert rows(note, "measurements", "text", "code", "value", "value_high", "comparator", "unit", "present") == [
        ("BP", "8480-6", 120, None, None, "mm[Hg]", True),
        ("BP", "8462-4", 80, None, None, "mm[Hg]", True),
        ("BUN", None, 9.2, None, None, None, True),
        ("Cr", None, 0.52, None, None, None, True),
        ("TnI", None, 0.01, None, "<", None, True),
        ("TnI", None, 1, 2, None, None, True),
        ("HIV", None, None, None, None, None, False),
        ("acuity", None, None, None, None, None, True),
    ]


def test_a_problem_row():
    note = tied(
        "[nodule|problem polarity=negative], [mild|severity], [RUL|anatomy], [2.1 x 1.4 cm|size], [2 years|duration]"
    )
    [row] = rows(note, "problems")
    assert list(row.items())[4:-5] == [
        *{"present": False, "polarity": "negative", "site": "RUL", "side": "right", "severity": "mild"}.items(),
        *{"size_mm": 21, "duration": "2 years"}.items(),
    ]


def test_without_relations_only_what_directly_follows_is_tied():
    note = annotate("[Na|test]: [140|result], [BUN|test] and [Cr|test] [9.2/0.52|result]. [K|test] fell. [3|result]")
    notices = []
    assert rows(note, "measurements", "text", "value", notice=notices.append) == [("Na", 140)]
    assert UNRELATED in notices
    assert rows(replace(note, relations=[]), "measurements") == []


def test_another_scheme_gives_rows_by_its_own_labels():
    note = relate(annotate("[5 mg|Strength] of [ramipril|Drug]"), ("MODIFY", "ramipril", "5 mg"))
    assert rows(note, "medications", "text", "amount") == [("ramipril", 5)]


def test_the_new_columns_of_mentions_come_last_and_take_no_name():
    attributes = tuple(Attribute(name, ("x",), ("drug",)) for name in ("action", "polarity", "code"))
    note = coded(annotate("Meds: [a|drug action=stop code=x]"), a="1")
    note.meta["name"] = "Ann"
    [row] = rows(note, None, scheme=Scheme("own", ("drug",), attributes), keep_columns=("name",))
    assert list(row) == [
        *("note_id", "name", "start", "end", "text", "label", "present", "polarity", "code"),
        *("score", "polarity_score", "code_score", "snippet", "action", "section", "system"),
        *("mention_code", "mention_name", "mention_code_score", "action_score"),
    ]
    cells = [row[name] for name in ("name", "code", "action", "section", "mention_code", "mention_name")]
    assert cells == ["Ann", "x", "stop", "medications", "1", "n1"]


@pytest.mark.parametrize(("kept", "flags"), [((), ["MRN", '"Note Date"']), (("mrn",), ['"Note Date"'])])
def test_a_patient_or_date_that_is_not_kept_gets_a_notice(kept, flags):
    notices = []
    note = Document("", meta={"ward": 1, "MRN": 2, "patient_id": 3, "Note Date": 4})
    rows(note, "mentions", keep_columns=kept, model="m", notice=notices.append)
    [notice] = notices
    assert notice.split(" --keep-column ")[1:] == flags


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx", "out.parquet"])
def test_convert_makes_each_kind_of_file(cli, tmp_path, name):
    source = write_jsonl(tmp_path / "in.jsonl", [tied("[=a|medication] [.5 mg|dosage]"), annotate("[b|medication]")])
    assert cli("convert", source, "--rows", "Medication", "-o", tmp_path / name).status == 0
    if name.endswith("xlsx"):
        header, *cells = load_workbook(tmp_path / name)["medications"].values
        assert [row[header.index("amount")] for row in cells] == [0.5, None]
    elif name.endswith("parquet"):
        assert pq.read_table(tmp_path / name)["amount"].to_pylist() == [0.5, None]
    else:
        found = csv.DictReader(io.StringIO((tmp_path / name).read_text()), delimiter="," if "csv" in name else "\t")
        assert [(row["text"], row["amount"]) for row in found] == [("'=a", "0.5"), ("b", "")]


def test_the_real_model_pipes_a_medication_row(cli):
    result = cli("tag", "--text", "Medications: metformin 500 mg twice daily.", "--rows", "medications")
    [row] = csv.DictReader(io.StringIO(result.out))
    assert (row["text"], row["amount"], row["per_day"], row["section"]) == ("metformin", "500", "2", "medications")


def test_a_terminal_gets_the_cells_that_are_filled():
    console = Console(record=True, file=io.StringIO(), width=60)
    show_rows([tied("[a\x1b|medication] [5 mg|dosage]"), annotate("")], WriteOptions(rows="medications"), console)
    shown = console.export_text()
    assert ["amount", "5"] in [line.split() for line in shown.splitlines()]
    assert ("no medications" in shown, "route" in shown, "\x1b" in shown) == (True, False, False)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--rows", "medicaton", "-o", "out.csv"], "medications"),
        (["--rows", "problems", "-o", "out.jsonl"], "--rows needs a table"),
        (["--rows", "problems", "-o", "note_nlp.csv"], "--rows needs a table"),
        (["--rows", "problems", "-o", "out.db", "--to", "omop"], "NOTE_NLP has rows of its own"),
        (["--rows", "medications", "-o", "out.csv", "--scheme", "disease"], "has no label for a medication"),
    ],
)
def test_a_wrong_call_tags_nothing(cli, notes, keywords, flags, message):
    result = cli("tag", notes, *flags)
    assert (result.status, message in result.err, keywords.seen) == (2, True, [])


@pytest.mark.parametrize("output", ["out.csv", "out.db"])
def test_a_job_with_fewer_rows_than_mentions_goes_on(cli, notes, keywords, monkeypatch, output):
    find = type(keywords).__call__

    def with_a_dose(self, note):
        found = find(self, note)
        return replace(found, entities=[*found.entities, *annotate("[x|dosage]").entities])

    monkeypatch.setattr(type(keywords), "__call__", with_a_dose)
    call = ("tag", notes, "-o", output, "--rows", "problems")
    for keywords.stop_at in ("3", "5"):
        assert cli(*call, "--resume").status == 130
    if output == "out.db":
        other = cli("tag", notes, "-o", output, "--output-table", "problems", "--resume")
        assert (other.status, "has no column 'label'" in other.err) == (2, True)
    assert cli(*call, "--resume").status == 0
    assert keywords.seen == list("123456")
    if output == "out.db":
        with closing(sqlite3.connect(output)) as database:
            ids = [note_id for (note_id,) in database.execute("SELECT note_id FROM problems")]
    else:
        ids = [row["note_id"] for row in csv.DictReader(io.StringIO(Path(output).read_text()))]
    assert ids == list("124556")
