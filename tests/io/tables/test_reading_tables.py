import csv
import gzip
import io
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from clinspan.core.errors import InputError, RecordError
from clinspan.io.base import ReadOptions
from clinspan.io.reading import read_records

CLEAN = [("007", "No fever,\nno cough."), ("NA", 'She said "fine"; left.')]
BODY = '007,"No fever,\nno cough."\nNA,"She said ""fine""; left."\n'


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_records([path], ReadOptions(**options)))


def pairs(records):
    return [str(record) if isinstance(record, RecordError) else (record.id, record.text) for record in records]


def workbook(path, **sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize(
    "content",
    [
        "id,text\n" + BODY,
        "\ufeffNOTE_ID,Note Text\n" + BODY,
        '"id","text"\r\n' + BODY.replace('"\n', '"\r\n'),
        "Export of notes, 2024\n\n,\nid,text\n\n" + BODY + ",\n\n",
        "sep=;\nid;text\n" + BODY.replace(',"', ';"'),
        "id|text\n" + BODY.replace(',"', '|"'),
        "id\ttext\n" + BODY.replace(',"', '\t"'),
        "id, text\n" + BODY.replace(',"', ', "'),
        "id,text,,\n" + BODY,
        "id,text\n" + BODY.replace("NA,", "id,text\nNA,"),
    ],
)
@pytest.mark.parametrize("name", ["notes.csv", "NOTES.TSV"])
def test_a_table_as_users_save_it_gives_the_clean_result(tmp_path, content, name):
    assert pairs(read(tmp_path / name, content)) == CLEAN


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('ab ,;|\t"\r\n\u2028\U0001f600', min_size=1), max_size=4), st.sampled_from(",;\t|"))
def test_any_text_survives(tmp_path_factory, texts, separator):
    rows = [(f"0{number}", text) for number, text in enumerate(texts)]
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([("id", "text"), *rows])
    assert pairs(read(tmp_path_factory.mktemp("any") / "notes.csv", content.getvalue())) == rows


def test_long_cells_other_encodings_and_gzip(tmp_path):
    long = "fever\n" * 200_000
    assert pairs(read(tmp_path / "a.csv.gz", gzip.compress(f'id,text\n1,"{long}"\n'.encode()))) == [("1", long)]
    wide = "id\ttext\n1\tMénière\n".encode("utf-16")
    assert pairs(read(tmp_path / "b.tsv", wide, encoding="utf-16")) == [("1", "Ménière")]
    assert "--encoding" in pairs(read(tmp_path / "b.tsv"))[0]


def test_other_columns_become_meta_and_notes_without_ids_are_numbered(tmp_path):
    notices = []
    first, second = read(
        tmp_path / "n.csv", "Title\nward,Body,ward\nA,x,B\n\nC,,D\n", text_column="body", notice=notices.append
    )
    assert (first.id, first.text, first.meta) == ("n:1", "x", {"ward": "A", "ward_3": "B"})
    assert (second.id, second.text) == ("n:2", "")
    assert ["numbered" in notices[0], "no text" in notices[1]] == [True, True]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,report,impression\n1,a,b\n", {}, "--text-column.*its columns are: id, report, impression"),
        ("id;text;note_text\n1;a;b\n", {}, "more than one.*its columns are: id, text, note_text"),
        ("id,text\n1,a\n", {"id_column": "mrn"}, "no column 'mrn'; its columns are: id, text"),
        ("1,Mr Secret has had a cough\n", {}, "its first row does not look like a header$"),
        ("1,Has gout\n2,Has asthma\n", {}, "its first row does not look like a header$"),
        ("n1,Has gout\n", {"text_column": "body"}, "its first row does not look like a header$"),
        ("Smith,HIV\n", {}, "its first row does not look like a header$"),
        ('note_id,body\n1,"Reach by phone,\ntext, or email."\n2,Has gout', {}, "its columns are: note_id, body$"),
        ('ward,body\nA,"Call;\ntext;id\n"', {}, "its columns are: ward, body$"),
        ("note_id,kind,body\nA,text,gout\nB,call,rash", {}, "its columns are: note_id, kind, body$"),
        ("mrn,kind,body\n1,text,gout\n2,call,rash", {}, "its columns are: mrn, kind, body$"),
        ("note_id,start,end,text,label,snippet\n", {}, "table of mentions"),
        ("", {}, "it has no columns"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "notes.csv", content, **options)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"2,secret, and more,B", "line 4: the header has 3 cells and this row 4"),
        (b"2,secret", "line 4: the header has 3 cells and this row 2"),
        (b'2,"a "secret" word",B', "line 4: a quotation mark"),
        (b"the secret goes on,and on,B", "line 4: its id reads like the rest of the note above"),
        (b"secret, and on,B", "line 4: its id reads like the rest of the note above"),
        (b"2,secr\xe9t,B", "line 4 (id 2): the bytes are not utf-8"),
    ],
)
def test_a_bad_row_fails_alone_and_is_not_quoted(tmp_path, row, cause):
    first, bad, last = pairs(read(tmp_path / "notes.csv", b'id,text,ward\n1,"a\nb",A\n' + row + b"\n3,c,C\n"))
    assert (first, last) == (("1", "a\nb"), ("3", "c"))
    assert f"notes.csv, {cause}" in bad
    assert "secr" not in bad


def test_an_id_that_reads_like_a_note_is_not_shown(tmp_path):
    (error,) = pairs(read(tmp_path / "notes.csv", b"id,text\nShe has a secret,caf\xe9\n"))
    assert "line 2: the bytes" in error


def test_an_unquoted_tsv_keeps_its_quotation_marks(tmp_path):
    rows = [("1", '"Fine" she said'), ("2", '"No fever'), ("3", "Has gout"), ("4", 'A 2" cut'), ("5", '"Open')]
    content = "id\ttext\n" + "".join(f"{number}\t{text}\n" for number, text in rows)
    assert pairs(read(tmp_path / "notes.tsv", content)) == rows


def test_rows_that_stray_quotation_marks_would_merge_need_a_flag(tmp_path):
    path = tmp_path / "notes.tsv"
    error, last = pairs(read(path, 'id\ttext\n1\t"No fever\n2\tIs 5 ft 6"\n3\t"Vitals\nBP\t120"\n'))
    assert "line 2: up to line 3" in error
    assert "--no-quotes" in error
    assert last == ("3", "Vitals\nBP\t120")
    assert pairs(read(path, quotes=False))[:2] == [("1", '"No fever'), ("2", 'Is 5 ft 6"')]
    assert pairs(read(path, quotes=True))[0] == ("1", "No fever\n2\tIs 5 ft 6")


@pytest.mark.parametrize(
    ("header", "options"), [("NOTE_ID|NOTE_TEXT", {}), ("Export\n\nid|text", {}), ("id|Body", {"text_column": "body"})]
)
def test_a_table_in_a_txt_file_is_read_as_a_table(tmp_path, header, options):
    assert pairs(read(tmp_path / "notes.txt", f"{header}\n1|Gout\n2|Rash\n", **options)) == [
        ("1", "Gout"),
        ("2", "Rash"),
    ]


def test_a_txt_file_that_may_be_a_table_says_so(tmp_path):
    notices = []
    assert len(read(tmp_path / "notes.txt", "id|body\n1|Gout\n2|Rash\n", notice=notices.append)) == 1
    assert "may be a table: --text-column" in notices.pop()
    with pytest.raises(InputError, match=r"no column 'bodi'.*id, body"):
        read(tmp_path / "notes.txt", text_column="bodi")
    note = "Call, text, or email\nif worse.\nBody\n"
    assert pairs(read(tmp_path / "note.txt", note, notice=notices.append)) == [("note", note)]
    assert not notices
    assert pairs(read(tmp_path / "note.txt", text_column="body", notice=notices.append)) == [("note", note)]
    assert notices == ["text files with no column 'body' are read as one note each"]


def test_a_file_cut_inside_a_note_says_so(tmp_path):
    assert "line 2: a quotation mark is not closed" in pairs(read(tmp_path / "notes.csv", 'id,text\n1,"No fe'))[0]


def test_excel_cells_are_read_as_they_are_shown(tmp_path):
    path, notices = tmp_path / "notes.xlsx", []
    header = [None, "ID", "Text", "seen"]
    rows = [["Export"], [], header, [None, 7, "a_x000D_\nb", datetime(2024, 1, 2)], [], [None, "008", 120]]
    book = workbook(path, about=[["Made by the clinic"]], may=rows, june=[["text"], ["c"]])
    book["may"]["B4"].number_format = "000"
    book.save(path)
    records = read(path, notice=notices.append)
    assert pairs(records) == [("007", "a\r\nb"), ("008", "120"), ("notes:june:1", "c")]
    assert records[0].meta == {"seen": "2024-01-02"}
    assert notices[-1].endswith("passed over: about")


def test_excel_without_a_text_column_lists_its_columns(tmp_path):
    workbook(tmp_path / "notes.xlsx", only=[["Export"], ["id", "body"], [1, "text"]])
    with pytest.raises(InputError, match="its columns are: id, body"):
        read(tmp_path / "notes.xlsx")


def test_a_partitioned_parquet_folder(tmp_path):
    columns = {
        "note_id": [2**62, None],
        "note_text": [b"a", None],
        "seen": [date(2024, 1, 2), None],
        "at": pa.array([1001, None], pa.timestamp("ns")),
        "person": [Decimal(12), None],
        "ward": ["A", "A"],
    }
    pq.write_to_dataset(pa.table(columns), tmp_path, partition_cols=["ward"], basename_template="p{i}.parquet")
    first, second = read(tmp_path)
    assert pairs([first, second]) == [(2**62, "a"), ("ward=A/p0:2", "")]
    assert first.meta == {"seen": "2024-01-02", "at": "1970-01-01T00:00:00.000001", "person": 12, "ward": "A"}


@pytest.mark.parametrize("name", ["notes.xlsx", "notes.parquet"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / name, "id,text\n1,a\n")
