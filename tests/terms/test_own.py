import gzip
import json
import os
import pickle
import shutil
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fixtures.vocabularies import TABLE
from helpers import annotate, read_jsonl, write_jsonl

import clinspan
from clinspan.pipeline.settings import Settings
from clinspan.pipeline.vocabularies import Vocabularies, terminology_of
from clinspan.terms.shipped import ShippedIndex

ROWS = [line.split(",") for line in TABLE.splitlines()]


@pytest.mark.parametrize(
    ("marked", "code"),
    [
        ("[ZPF|problem]", "HF1"),
        ("[chronic Zork-type pump failures|problem]", "HF1"),
        ("[ZPF|finding]", "HF1"),
        ("[CHF|problem]", "HF"),
        ("[heart attack|problem]", "MI"),
        ("[Lasix|medication]", "RX7"),
        ("[kidney failure|problem]", "N19"),
        ("[right heart failure|problem]", "HF"),
    ],
)
def test_a_table_is_asked_first_and_the_shipped_codes_fill_in(coded, own_table, marked, code):
    assert coded(marked, vocabulary=own_table) == [code]


def test_a_label_column_keeps_a_name_to_its_label(coded, tmp_path):
    (table := tmp_path / "t.csv").write_text("code,name,label\nA,zork,anatomy\nB,zork,medication\n")
    marked = "[zork|anatomy] [zork|allergen] [zork|problem] [zork|dosage]"
    assert coded(marked, vocabulary=table) == ["A", "B", ""]


def test_a_shared_name_goes_to_the_code_with_most_rows_or_the_broadest(coded, tmp_path):
    rows = "A,a,\nB,b,\nC,c,B\nA,zork,\nB,zork,\nB,zork,\nA,blip,\nB,blip,\nB,quux,\nC,quux,\n"
    (table := tmp_path / "t.csv").write_text(f"code,name,parent\n{rows}")
    assert coded("[zork|problem] [blip|problem] [quux|problem]", vocabulary=table) == ["B", "", "B"]


def test_only_a_vocabulary_that_covers_a_domain_answers_with_a_name_that_is_merely_alike(coded, tmp_path):
    rows = "code,name\nZ,zorkotoxicity of the liver\nH,hyperzorkemia syndrome\n"
    everyday = "".join(f"C{n},{name}\n" for n, name in enumerate(ShippedIndex().aliases("problem")[::10]))
    marked = "[zorkotoxic liver|problem] [hypozorkemia syndrome|problem]"
    for more, codes in ("", ["", ""]), (everyday, ["Z", ""]):
        (table := tmp_path / f"{len(more)}.csv").write_text(rows + more)
        assert coded(marked, vocabulary=table) == codes


def test_the_first_of_several_vocabularies_wins(coded, own_table, tmp_path):
    (other := tmp_path / "other.csv").write_text("code,name\nX,ZPF\nY,blip\n")
    assert coded("[ZPF|problem] [blip|problem]", vocabulary=[own_table, other]) == ["HF1", "Y"]


def test_a_parent_may_be_a_shipped_code(cli, tmp_path):
    (table := tmp_path / "t.csv").write_text("code,name,parents\nZ,zork,I50.2|RxNorm:4603\n")
    for term in "I50", "Lasix":
        [meaning] = json.loads(cli("codes", term, "--vocabulary", table, "--json").out)
        assert {"system": "t", "code": "Z", "name": "zork"} in meaning["below"]


def test_a_cohort_codes_tagged_notes_again(cli, own_table, tmp_path):
    notes = [annotate("Has [ZPF|problem].", "n1"), annotate("Has [gout|problem].", "n2")]
    for note in notes:
        note.meta["patient_id"], note.entities[0].codes = note.id, []
    tagged = write_jsonl(tmp_path / "tagged.jsonl", notes)
    cli("cohort", tagged, "--has", "heart failure", "--vocabulary", own_table, "-o", tmp_path / "cohort.csv")
    rows = (tmp_path / "cohort.csv").read_text("utf-8-sig").lower().splitlines()[1:]
    assert [row.split(",")[:2] for row in rows] == [["n1", "true"], ["n2", "false"]]


def saved_as(kind, path):
    if kind == "xlsx":
        book = openpyxl.Workbook()
        for row in [["Our codes"], [], *ROWS]:
            book.active.append(row)
        book.save(path)
    elif kind == "parquet":
        pq.write_table(pa.table({name: cells for name, *cells in zip(*ROWS, strict=True)}), path)
    elif kind == "tsv.gz":
        path.write_bytes(gzip.compress(TABLE.replace(",", "\t").replace("ZPF", '"ZPF').encode()))
    else:
        typed = TABLE.replace("code,name,parent", '"Concept Code", Term ,Parent_Code').replace(",", ";")
        path.write_text(f"Our codes\n\n{typed};;\n", encoding="utf-8-sig", newline="\r\n")
    return path


@pytest.mark.parametrize("kind", ["csv", "tsv.gz", "xlsx", "parquet"])
def test_a_table_is_read_as_people_save_it(cli, own_table, tmp_path, kind):
    (tmp_path / "saved").mkdir()
    saved = saved_as(kind, tmp_path / "saved" / f"ours.{kind}")
    clean, other = (cli("codes", "ZPF", "--vocabulary", path).out for path in (own_table, saved))
    assert other == clean == "ours HF1 Pump failure of Zork type\n  lies under ours HF Heart failure\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the table is empty"),
        ("Title\ncode,words\nA,a\n", "line 2: the header has no column 'name'"),
        ("code,name\n", "a header and no codes"),
        ("code,name\nA,a\n,b\n", "line 3: the row has no code"),
        ("code,name\nA,\n", "line 2: the row has no name"),
        ("code,name\nA,a, b\n", "line 2: the header has 2 cells and this row 3"),
        ('code,name\nA,"a\nB,b\n', "line 2: a quotation mark is not closed"),
        ("code,name,parent\nA,a,\nB,b,4603\n", "line 3: the parent '4603' is no code"),
        ("code,name,parent\nD,d,A\nA,a,B\nB,b,C\nC,c,A\n", "line 5: the parents form a cycle: A > B > C > A"),
        ("code,name,parent\nA,a,A\n", "line 2: the parents form a cycle: A > A"),
        ("code,name\nA,caf\udce9\n", "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_by_name_and_line(cli, tmp_path, content, cause):
    (table := tmp_path / "bad.csv").write_bytes(content.encode(errors="surrogateescape"))
    result = cli("tag", "--text", "gout", "--vocabulary", table, "-o", tmp_path / "out.csv")
    assert (result.status, str(table) in result.err, cause in result.err) == (2, True, True), result.err
    assert list(tmp_path.iterdir()) == [table]


def test_what_is_no_vocabulary_is_refused(tmp_path, own_table, monkeypatch):
    for path, cause in (tmp_path / "missing.csv", "no such vocabulary"), (tmp_path, r"has no CONCEPT\.csv"):
        with pytest.raises(clinspan.ClinspanError, match=cause):
            clinspan.load(vocabulary=path)
    monkeypatch.setenv("CLINSPAN_CACHE", str(own_table))
    with pytest.raises(clinspan.ClinspanError, match="CLINSPAN_CACHE names another folder"):
        clinspan.load(vocabulary=own_table)


def test_an_index_is_kept_until_its_table_changes_or_it_is_damaged(own_table):
    [index] = Vocabularies.read(own_table).indexes
    os.utime(index, (0, 0))
    assert (Vocabularies.read(own_table).indexes, index.stat().st_mtime) == ((index,), 0)
    index.write_bytes(b"damaged")
    assert terminology_of(Vocabularies.read(own_table)).coded("HF1")
    own_table.write_text(TABLE + "NEW,blip,\n")
    assert terminology_of(Vocabularies.read(own_table)).coded("NEW")
    assert not index.exists()


def test_a_job_is_known_by_what_its_vocabulary_says_and_not_where_it_lies(own_table, tmp_path):
    def fingerprint(path):
        return Settings(vocabulary=Vocabularies.read(path)).fingerprint

    (tmp_path / "moved").mkdir()
    first, moved = fingerprint(own_table), Path(shutil.copy(own_table, tmp_path / "moved"))
    assert fingerprint(moved) == first
    moved.write_text(TABLE + "NEW,blip,\n")
    assert len({first, fingerprint(moved), fingerprint(None)}) == 3


def test_the_command_line_and_a_pickled_tagger_use_it(cli, own_table, tmp_path):
    note = annotate("Has [ZPF|problem].")
    given = write_jsonl(tmp_path / "given.jsonl", [note])
    tagger = pickle.loads(pickle.dumps(clinspan.load(vocabulary=str(own_table))))
    results = [
        tagger(note, keep_spans=True).to_dict(),
        *read_jsonl(cli("tag", given, "--keep-spans", "--vocabulary", own_table).out),
        *read_jsonl(cli("convert", given, "--vocabulary", own_table).out),
    ]
    assert [result["entities"][0]["codes"][0]["code"] for result in results] == ["HF1"] * 3
