"""Plain text, JSON Lines and JSON, and how inputs are found and recognised."""

import gzip
import io
import json
import sys

import pytest
from helpers import annotate

from clinspan import Document, Entity
from clinspan.core.errors import InputError, RecordError
from clinspan.io.base import ReadOptions
from clinspan.io.reading import find_sources, read_documents

AWKWARD = "a\r\nb\rc\u200b \U0001f600\u2028\x85 d\n"
LINE = '{"id": "n", "text": "No fever."}\n'


@pytest.fixture
def stdin(monkeypatch):
    def give(content):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content.encode()))))

    return give


def test_text_is_untouched_and_named_by_its_path(read, put, tmp_path):
    put("ward/a.1.TXT", AWKWARD)
    put("b.txt.gz", gzip.compress(b" \n"))
    put("c.txt", "")
    assert read(tmp_path).documents == [Document(" \n", "b"), Document("", "c"), Document(AWKWARD, "ward/a.1")]


def test_a_folder_passes_over_litter_and_counts_unknown_files(read, put, tmp_path):
    for name in ("a.txt", ".git/b.txt", "__MACOSX/a.txt", "scan.pdf"):
        put(f"notes/{name}", "x")
    put("elsewhere/c.txt", "x")
    (tmp_path / "notes/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "notes/circle").symlink_to(tmp_path / "notes")
    found = read(tmp_path / "notes")
    assert [document.id for document in found.documents] == ["a", "linked/c"]
    assert "passed over: 1, such as" in found.notices


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(("name", "content"), [("a.txt", "café"), ("a.jsonl", '{"text": "café"}\n')])
def test_undecodable_bytes_name_the_remedy(read, put, encoding, name, content):
    path = put(name, content.encode(encoding))
    found = read(path)
    assert not found.documents
    assert name in found.errors[0]
    assert "--encoding" in found.errors[0]
    assert read(path, encoding=encoding).documents[0].text == "café"


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.json", "a.json.gz"])
def test_native_round_trip_loses_nothing(read, write, name):
    entity = Entity(0, 4, "a\r\nb", "x", 0.5, {"k": "v"}, {"k": 0.25}, [(0, 1), (3, 4)], {"cui": "C1"})
    documents = [Document(AWKWARD, 7, {"ward": [1]}, [entity], {"site": "x"}), Document("", "007")]
    path, notices = write(documents, name)
    assert read(path).documents == documents
    assert not notices


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (b'{"id": "x", "text": "secret', "not JSON"),
        (b'["secret"]', "not a JSON object"),
        (b'{"id": "x", "body": "secret"}', "(id x): no field 'text'"),
        (b'{"note_id": 4, "text": null}', "(id 4): 'text' is missing"),
        (b'{"text": "secret\xe9"}', "--encoding"),
        (b'{"text": "secret", "entities": [{"start": 3, "end": 1, "label": "x"}]}', "entity 1"),
        (b"[" * 100_000, "nested too deeply"),
    ],
)
@pytest.mark.parametrize("number", [1, 2])
def test_a_bad_line_is_named_and_the_others_go_on(read, put, line, fault, number):
    lines = [LINE.encode()] * 2
    lines.insert(number - 1, line + b"\n")
    found = read(put("a.jsonl", b"".join(lines)))
    assert len(found.documents) == 2
    (error,) = found.errors
    assert f"a.jsonl, line {number}" in error
    assert fault in error
    assert "secret" not in error


def test_fields_in_any_case_or_by_name(read, put):
    path = put("a.jsonl", '\ufeff\r\n{"Note_ID": "007", "TEXT": "a", "body": "b", "mrn": 5}\r\n\r\n{"text": "c"}')
    assert [(document.id, document.text) for document in read(path).documents] == [("007", "a"), ("a:4", "c")]
    chosen = read(path, text_column="body", id_column="mrn").documents[0]
    assert (chosen.id, chosen.text, chosen.extra) == (5, "b", {"Note_ID": "007", "TEXT": "a"})


@pytest.mark.parametrize(("name", "frame"), [("a.txt", "%s"), ("a.jsonl", '{"text": "%s"}'), ("a.pubtator", "1|t|%s")])
def test_a_note_over_the_limit_is_refused_by_file(read, put, name, frame):
    found = read(put(name, frame % ("x" * 10_000_001)), put("b.txt", "ok"))
    assert [document.text for document in found.documents] == ["ok"]
    assert name in found.errors[0]
    assert "10,000,000" in found.errors[0]


def test_a_damaged_archive_keeps_the_records_before_the_damage(read, put):
    whole = gzip.compress("".join(f'{{"text": "{number**3}"}}\n' for number in range(5000)).encode())
    found = read(put("a.jsonl.gz", whole[: len(whole) // 2]), put("b.jsonl.gz", LINE))
    assert 1000 < len(found.documents) < 5000
    assert ["cannot be read to its end" in error for error in found.errors] == [True, True]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (LINE * 2, ["No fever."] * 2),
        (f"[{LINE}]", ["No fever."]),
        ("No fever.\r\n", ["No fever.\r\n"]),
        ("{Name} has <5 falls.", ["{Name} has <5 falls."]),
        ("1|t|Gout\n1|a|Rare.\n", ["Gout\nRare."]),
        ("No\tO\nfever\tB-problem\n", ["No fever"]),
    ],
)
def test_standard_input_is_recognised(read, stdin, content, texts):
    stdin(content)
    assert [document.text for document in read("-").documents] == texts


@pytest.mark.parametrize(
    "content",
    [f"[{LINE}]", json.dumps([json.loads(LINE)], indent=2), f'{{"documents": [\n{LINE}]}}', LINE.replace(", ", ",\n")],
)
@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_json_as_people_save_it(read, put, content, name):
    assert read(put(name, content)).documents == [Document("No fever.", "n")]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", "id\ttext\n1\tNo fever.\n", "tsv"),
        ("a.tsv", "id\tNOTE_TEXT\tblood\n" + "1\tNo fever.\tO\n" * 30, "tsv"),
        ("a.tsv", "Text\tO\nmining\tO\n", "conll"),
        ("a.txt", "Blood group O\n", "text"),
        ("a.txt", "Vitamin B-12\nHepatitis B\nGroup O\n", "text"),
        ("a.txt", "Meds|t.i.d.|none", "text"),
        ("a.json", LINE * 2, "jsonl"),
        ("a.jsonl", '{"text": "x", "label": "urgent", "meta": {"resourceType": "x", "data": {}}}', "jsonl"),
        ("a.jsonl", '{"text": "x", "label": []}\n{"text": "x", "label": [[0, 1, "y"]]}', "doccano"),
        ("a.jsonl", f'{{"text": "{"x" * 100_000}", "label": [[0, 1, "y"]]}}', "doccano"),
        ("a.ndjson", '{"id": "1", "resourceType": "DocumentReference"}', "fhir"),
        ("a.jsonl", '{"text": "x", "label": []}', "doccano"),
        ("a.jsonl", '{"text": "x", "label": []}\n{"text": "x", "label": ["urgent"]}', "jsonl"),
        ("a.ndjson", '# export\n{"resourceType": "DocumentReference"}', "fhir"),
        ("a.json", '[{"id": 1, "annotations": [], "data": {"text": "x"}}]', "label-studio"),
        ("a.json", '{"source": "", "documents": [{"id": "1", "passages": []}]}', "bioc-json"),
        ("a.xml", '<?xml version="1.0"?><!-- <article> --><!DOCTYPE collection><collection/>', "bioc"),
        ("a.xml", '<!DOCTYPE article PUBLIC "a" "b"><article/>', "jats"),
    ],
    ids=lambda value: value[:20],
)
def test_formats_that_share_a_suffix(put, name, content, expected):
    assert [entry.name for _, entry in find_sources([put(name, content)], ReadOptions())] == [expected]


def test_inputs_that_cannot_be_used_are_refused_before_any_is_read(put, tmp_path):
    good = put("a.txt", "x")
    (tmp_path / "empty").mkdir()
    for path, options, fault in (
        (tmp_path / "none.txt", {}, "no such file"),
        ("", {}, "no such file"),
        (tmp_path / "empty", {}, "has no file of a known format"),
        (put("a.pdf", "x"), {}, "give --from"),
        (put("b.xml", "<ClinicalDocument/>"), {}, "give --from"),
        (good, {"format": "conl"}, "did you mean 'conll'"),
        (good, {"format": "html"}, "can only be written"),
        (good, {"encoding": "base64"}, "no text encoding"),
    ):
        with pytest.raises(InputError, match=fault):
            find_sources([good, path], ReadOptions(**options))


def test_callers_that_need_every_record_get_the_first_fault(put):
    with pytest.raises(RecordError, match="line 2"):
        list(read_documents([put("a.jsonl", LINE + "x\n")]))


def test_text_output_says_that_entities_are_lost(write):
    folder, notices = write([annotate("No\r\n[fever|problem].")], "out", format="text")
    assert (folder / "n1.txt").read_bytes() == b"No\r\nfever."
    assert "cannot hold entities: 1" in notices


@pytest.mark.parametrize(("name", "note"), [("n.HTML", "<p>Gout</p>"), ("n.rtf", r"{\rtf1 Gout}")])
def test_a_named_file_of_markup_is_a_note(read, put, name, note):
    assert [(document.id, document.text) for document in read(put(name, note)).documents] == [("n", note)]
