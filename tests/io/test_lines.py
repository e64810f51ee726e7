import json

import pytest
from helpers import read_jsonl

from clinspan import Document
from clinspan.core.errors import InputError

HEADER = "NOTE_ID,LINE,NOTE_TEXT,WARD\n"
ROWS = "7,10,cancer.,\n3,1,Well.,B\n" + "".join(f"7,{line},,\n" for line in range(3, 10)) + "7,2,breast ,A\n"
FIRST = "7,1,Her mother had ,\n"
NOTES = [Document("Her mother had breast cancer.", "7", {"WARD": "A"}), Document("Well.", "3", {"WARD": "B"})]


def test_rows_are_joined_by_their_numbers_wherever_they_lie(read, put):
    assert read(put("all.csv", HEADER + ROWS + FIRST), line_column="line").documents == NOTES
    found = read(put("a.csv", HEADER + ROWS), put("b.csv", HEADER + FIRST + FIRST), line_column="line")
    assert found.documents == NOTES
    assert "repeat a line of their note were left out: 1" in found.notices
    assert "gaps" not in found.notices


def test_json_lines_are_joined_too(read, put):
    rows = [{"id": 1, "line": 2, "text": "b"}, {"id": 1, "line": 1, "text": "a "}, {"line": 1, "text": "c"}]
    found = read(put("notes.jsonl", "\n".join(map(json.dumps, rows))), line_column="line")
    assert found.documents == [Document("a b", 1)]
    assert "line 3: the line has no id" in found.errors[0]


def test_repeated_ids_get_a_notice_that_names_the_flag(read, put):
    assert "--line-column" in read(put("notes.csv", HEADER + ROWS)).notices
    assert "--line-column" not in read(put("one.csv", HEADER + FIRST)).notices


@pytest.mark.parametrize(("joint", "text"), [(None, "ab"), ("nothing", "ab"), ("space", "a b"), ("newline", "a\nb")])
def test_rows_that_touch_or_have_a_gap_say_so(read, put, joint, text):
    found = read(put("notes.csv", HEADER + "1,1,a,\n1,3,b,\n"), line_column="LINE", join_with=joint)
    assert found.documents[0].text == text
    assert ("--join-with" in found.notices) == (joint is None)
    assert "gaps in their line numbers, and so perhaps in their text: 1" in found.notices


@pytest.mark.parametrize(
    ("row", "fault"),
    [("1,1,other,", "(id 1): it has different texts as line 1"), ("1,,b,", "(id 1): a row's 'LINE' is not a whole")],
)
def test_a_note_whose_order_is_in_doubt_fails_alone(read, put, row, fault):
    found = read(put("notes.csv", f"{HEADER}1,1,a,\n{row}\n2,1,c,\n"), line_column="LINE")
    assert [document.text for document in found.documents] == ["c"]
    assert fault in found.errors[0]


@pytest.mark.parametrize(("header", "fault"), [("id,row,text", "no column 'line'"), ("mrn,line,text", "--id-column")])
def test_joining_needs_both_columns(read, put, header, fault):
    with pytest.raises(InputError, match=fault):
        read(put("notes.csv", f"{header}\n1,1,a\n"), line_column="line")


@pytest.mark.parametrize("command", ["tag", "convert"])
def test_the_commands_join(cli, put, keywords, command):
    result = cli(command, put("notes.csv", HEADER + ROWS + FIRST), "--line-column", "LINE")
    assert [note["text"] for note in read_jsonl(result.out)] == [note.text for note in NOTES]
