import csv
import json
import subprocess
import sys
from random import Random

import pytest
from helpers import annotate, read_jsonl, write_jsonl

from clinspan import Document, Entity
from clinspan.io.formats import FACTS, FORMATS
from clinspan.io.writing import _LOSSES

OUTPUTS = {
    "json": "a.json",
    "brat": "a",
    "pubtator": "a.txt",
    "bioc": "a.xml",
    "bioc-json": "a.json",
    "label-studio": "a.json",
    "doccano": "a.jsonl",
    "conll": "a.tsv",
}


@pytest.fixture
def notes(tmp_path):
    document = annotate("No [fever|problem polarity=negative]. Has [gout|problem polarity=positive].")
    document.meta = {"patient_id": "7"}
    return write_jsonl(tmp_path / "notes.jsonl", [document])


def present(path):
    with path.open(encoding="utf-8-sig", newline="") as rows:
        return [row["present"].lower() for row in csv.DictReader(rows)]


@pytest.mark.parametrize("name", OUTPUTS)
def test_there_and_back_with_no_flag_and_no_silent_loss(cli, notes, tmp_path, name):
    there = cli("convert", notes, "-o", tmp_path / OUTPUTS[name], "--to", name)
    back = cli("convert", tmp_path / OUTPUTS[name])
    assert (there.status, back.status) == (0, 0)
    (document,) = read_jsonl(back.out)
    assert [entity["text"] for entity in document["entities"]] == ["fever", "gout"]
    assert bool(document["entities"][0]["attributes"]) != ("cannot hold the attributes of entities: 2" in there.err)
    assert bool(document["meta"]) != ("cannot hold the metadata of documents: 1" in there.err)


@pytest.mark.parametrize("name", OUTPUTS)
def test_random_awkward_notes_keep_their_spans(read, write, name):
    random = Random(1)
    gaps = [
        " ",
        "\n",
        "\r\n",
        "\t",
        " \U0001f600 ",
        ' <&"> ',
        "\u200b ",
        " é\u0301 ",
        "\u2028",
        " | ",
        "\n\n# ",
        "\x85",
    ]
    documents = []
    for number in range(40):
        document = Document("", f"n{number:02}")
        for word in random.choices(["gout", "#", "ß2", "\U0001d518", "O", "a b", "x\ny"], k=6):
            document.text += random.choice(gaps)
            document.entities.append(Entity(len(document.text), len(document.text) + len(word), word, "x"))
            document.text += word
        documents.append(document)
    found = read(write(documents, OUTPUTS[name], format=name)[0], format=name)
    assert not found.errors
    for before, after in zip(documents, found.documents, strict=True):
        after.check_offsets()
        if name in ("conll", "pubtator"):
            assert [e.text.split() for e in after.entities] == [e.text.split() for e in before.entities]
        else:
            assert after == before


@pytest.mark.parametrize("name", [name for name, entry in FORMATS.items() if entry.holds is not None])
def test_every_writer_is_reached(cli, notes, tmp_path, name):
    assert cli("convert", notes, "-o", tmp_path / "out", "--to", name).status == 0
    assert all(path.stat().st_size for path in (tmp_path / "out", *(tmp_path / "out").glob("*")) if path.is_file())
    assert (tmp_path / "out").exists()


def test_a_table_says_what_is_present(cli, notes, tmp_path):
    assert cli("convert", notes, "-o", tmp_path / "a.csv", "--keep-column", "patient_id").status == 0
    assert present(tmp_path / "a.csv") == ["false", "true"]
    assert "no column 'patinet'" in cli("convert", notes, "-o", tmp_path / "b.csv", "--keep-column", "patinet").err


def test_a_corpus_of_another_scheme_is_not_all_present(cli, tmp_path):
    document = annotate("[a|PROBLEM polarity=NEG] [b|PROBLEM polarity=NEG] [c|PROBLEM polarity=POS doubt=high]")
    result = cli("convert", write_jsonl(tmp_path / "a.jsonl", [document]), "-o", tmp_path / "a.csv")
    assert present(tmp_path / "a.csv") == ["false", "false", "true"]
    assert "not known to deny a mention: doubt;" in result.err


@pytest.mark.parametrize("name", [name for name, entry in FORMATS.items() if entry.reads and entry.holds is not None])
def test_facts_that_a_format_cannot_hold_are_counted(cli, put, tmp_path, name):
    drug = {"start": 0, "end": 5, "label": "medication", "codes": [{"system": "RxNorm", "code": "4603"}]}
    dose = {"start": 6, "end": 11, "label": "dosage", "value": {"number": 40}, "section": "plan", "source": "rule"}
    facts = {
        "relations": [{"label": "dosage", "head": [0, 5], "child": [6, 11]}],
        "sections": [{"start": 0, "end": 11}],
    }
    notes = put("in.jsonl", json.dumps({"id": 1, "text": "Lasix 40 mg", "entities": [drug, dose]} | facts))
    result = cli("convert", notes, "-o", tmp_path / "out", "--to", name)
    assert result.status == 0
    for part in FACTS - FORMATS[name].holds:
        assert f"cannot hold {_LOSSES[part]}: 1 left out" in result.err
    assert ("cannot hold relations" in result.err) == ("relations" not in FORMATS[name].holds)


def test_bad_records_give_status_1_and_the_rest_is_written(cli, notes, put, tmp_path):
    missing = '{"id": "off", "text": "No gout", "entities": [{"start": 0, "end": 4, "text": "gout", "label": "x"}]}'
    result = cli("convert", put("bad.jsonl", f'{{"text\n{missing}\n'), notes, "-o", tmp_path / "a.jsonl")
    assert result.status == 1
    assert "bad.jsonl, line 1" in result.err
    assert "(id off): the offsets 0-4" in result.err
    assert [document["id"] for document in read_jsonl((tmp_path / "a.jsonl").read_text())] == ["n1"]


def test_an_unreadable_input_spares_the_old_output(cli, put):
    output = put("a.jsonl", "earlier")
    assert cli("convert", put("a.txt", b"caf\xe9"), "-o", output).status == 2
    assert output.read_text() == "earlier"


def test_no_input_is_overwritten_not_even_a_partner(cli, notes, put):
    note, standoff = put("a.txt", "Gout"), put("a.ann", "")
    for source, output in ((notes, notes), (standoff, note)):
        result = cli("convert", source, "-o", output, "--to", "pubtator")
        assert (result.status, "never overwritten" in result.err) == (2, True)
    assert note.read_text() == "Gout"


@pytest.mark.parametrize("name", ["out", "out.txt", "out.ann"])
def test_an_output_whose_name_tells_nothing_asks_for_the_format(cli, notes, tmp_path, name):
    result = cli("convert", notes, "-o", tmp_path / name)
    assert (result.status, "give --to" in result.err) == (2, True)


def test_no_model_is_loaded(notes, tmp_path):
    script = (
        "import atexit, sys; from clinspan.cli import main;"
        "atexit.register(lambda: print(sorted({'onnxruntime', 'torch', 'tokenizers'} & set(sys.modules)))); main()"
    )
    command = [sys.executable, "-c", script, "convert", notes, "-o", tmp_path / "a.fhir.ndjson"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ('"score": NaN', "a score is NaN"),
        ('"attribute_scores": {"polarity": Infinity}', "a score is NaN"),
        (r'"attributes": {"polarity": "\ud800"}', "half of a surrogate pair"),
        ('"fragments": [[0, 1], [3, 70]]', "miss its text"),
    ],
)
def test_a_span_that_no_output_could_hold_fails_its_note(cli, put, fields, fault):
    note = '{"text": "Gout", "entities": [{"start": 0, "end": 4, "label": "problem", FIELDS}]}\n'
    result = cli("convert", put("notes.jsonl", note.replace("FIELDS", fields) + note.replace("FIELDS", '"score": 1')))
    assert (result.status, result.out.count("\n")) == (1, 1)
    assert fault in result.err


@pytest.mark.parametrize(
    ("name", "fields"),
    [("jsonl", {"entities": [{"start": 0, "end": 9, "label": "x"}]}), ("doccano", {"label": [[0, 9, "x"]]})],
)
def test_an_id_that_is_a_sentence_is_not_shown(cli, put, name, fields):
    notes = put("notes.jsonl", json.dumps({"id": "She has a secret", "text": "Gout", **fields}))
    result = cli("convert", notes, "--from", name)
    assert (result.status, "secret" in result.err) == (2, False)
