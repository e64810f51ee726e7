"""`tag` and its bad input, and model folders."""

import io
import json
import re
import shutil
import sys

import pytest
from helpers import read_jsonl
from rich.console import Console

from clinspan.core.resources import MODELS
from clinspan.views.terminal import show


def test_a_pipe_gets_json_lines(cli):
    result = cli("tag", "--text", "No fever.")
    (document,) = read_jsonl(result.out)
    assert (result.status, document["entities"][0]["text"]) == (0, "fever")


def test_the_terminal_view_is_coloured_and_note_text_cannot_steer_it(tagger):
    screen = io.StringIO()
    show([tagger("No fever.\r\n[bold]x \x1b]0;title\x07")], tagger.scheme, Console(file=screen, force_terminal=True))
    assert "negative" in screen.getvalue()
    assert "\x1b[9" in screen.getvalue()
    assert "[bold]" in screen.getvalue()
    assert "\x1b]" not in screen.getvalue()


def test_a_bad_record_is_named_without_its_text_and_the_others_go_on(cli, tmp_path):
    notes = tmp_path / "notes.jsonl"
    long = json.dumps({"id": "long", "text": "secret " * 1_500_000}).encode()
    lines = [
        b'{"text": "No fever."}',
        b"secret",
        b'{"body": "secret"}',
        b'{"text": "secret \xe9"}',
        long,
        b'{"text": ""}',
    ]
    notes.write_bytes(b"\n".join(lines))
    result = cli("tag", notes)
    assert (result.status, len(read_jsonl(result.out))) == (1, 2)
    errors = [line for line in result.err.splitlines() if "error" in line]
    for error, words in zip(errors, ["line 2", "line 3", "--encoding", "10,000,000"], strict=False):
        assert words in error
        assert "notes.jsonl" in error
    assert len(errors) >= 4
    assert "secret" not in result.err


def test_an_input_is_never_overwritten(cli, tmp_path):
    notes = tmp_path / "notes.jsonl"
    notes.write_text('{"text": "No fever."}\n')
    (tmp_path / "link.jsonl").symlink_to(notes)
    for output in (notes, tmp_path / "link.jsonl"):
        assert cli("tag", notes, "-o", output).status == 2
    assert notes.read_text() == '{"text": "No fever."}\n'


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "--text"),
        (("absent.txt",), "absent.txt: no such file"),
        (("--text", "x", "--to", "jsnol"), "did you mean 'jsonl'"),
        (("--text", "x", "--model", "absent"), "absent: not a model folder"),
    ],
)
def test_a_wrong_call_gets_one_line(cli, arguments, words):
    result = cli("tag", *arguments)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert words in result.err


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("model.onnx", lambda data: data[:1000], "model.onnx is damaged"),
        ("transformer/tokenizer.json", None, "tokenizer.json is missing"),
        ("manifest.json", lambda data: data[:100], "manifest.json is damaged"),
        ("manifest.json", lambda data: data.replace(b'"schemes"', b'"x"'), "manifest.json is damaged"),
        ("manifest.json", lambda data: re.sub(rb'"format": \d+', b'"format": 99', data), "format 99"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_by_name(cli, tmp_path, name, damage, words):
    path = shutil.copytree(MODELS["default"], tmp_path / "model") / name
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    result = cli("tag", "--text", "x", "--model", tmp_path / "model")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert words in result.err


def test_a_missing_extra_is_named(cli, monkeypatch, toy_corpus, tmp_path):
    for name in [name for name in sys.modules if name.startswith("clinspan.training")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delattr("clinspan.training", raising=False)
    result = cli("train", "--train", toy_corpus, "-o", tmp_path / "model")
    assert result.status == 2
    assert "clinspan[train]" in result.err


@pytest.mark.parametrize(("name", "most"), [("default", 40_000_000), ("fast", 20_000_000)])
def test_a_shipped_model_keeps_to_its_size(name, most):
    assert 0 < sum(path.stat().st_size for path in MODELS[name].rglob("*")) < most
