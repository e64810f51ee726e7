"""How a command ends when its surroundings fail it. Most of this only a real process can show."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from helpers import annotate, write_jsonl

posix = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's shell and devices")


@pytest.fixture
def shell(tmp_path):
    write_jsonl(tmp_path / "one.jsonl", [annotate("No [gout|problem].")])
    write_jsonl(tmp_path / "many.jsonl", [annotate("No [gout|problem].", number) for number in range(2000)])
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}

    def run(line):
        command = ["bash", "-o", "pipefail", "-c", line.replace("clinspan", '"$0" -m clinspan'), sys.executable]
        return subprocess.run(command, cwd=tmp_path, env=buffered, capture_output=True, text=True)

    return run


@posix
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("clinspan evaluate one.jsonl --predictions one.jsonl --json > /dev/full", "No space left on device"),
        ("clinspan convert one.jsonl >&-", "standard output is closed"),
        ("clinspan convert - <&-", "standard input is closed"),
        ("ulimit -f 20; clinspan convert many.jsonl -o out.xlsx", "File too large"),
    ],
)
def test_a_stream_or_disk_that_fails_gives_one_line_and_status_2(shell, line, cause):
    result = shell(line)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (2, f"clinspan: error: {cause}")
    assert "Traceback" not in result.stderr


@posix
def test_a_reader_that_leaves_is_no_error(shell):
    result = shell("clinspan convert many.jsonl | head -1")
    assert (result.returncode, result.stderr, result.stdout.count("\n")) == (141, "", 1)


@posix
def test_messages_never_go_among_the_results(shell):
    assert (
        shell("clinspan convert one.jsonl --to conll 2>&-").stdout
        == "-DOCSTART-\tO\n\nNo\tO\ngout\tB-problem\n.\tO\n\n"
    )


def test_running_out_of_memory(cli, put, monkeypatch):
    monkeypatch.setattr("clinspan.io.jsonl._parse", lambda *_: bytes(sys.maxsize // 2))
    result = cli("convert", put("notes.jsonl", '{"text": "Gout"}'))
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "out of memory" in result.err


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (RuntimeError("Load model from model.onnx failed:std::bad_alloc"), "out of memory"),
        (ImportError("libparquet.so: failed to map segment from shared object"), "no memory to load it"),
    ],
)
def test_a_library_that_runs_out_of_memory(cli, monkeypatch, error, cause):
    monkeypatch.setattr("onnxruntime.InferenceSession", Mock(side_effect=error))
    result = cli("tag", "--text", "Gout")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert cause in result.err


@pytest.mark.parametrize("locked", ["out", "out/mentions.csv"])
def test_a_read_only_output_is_refused_before_any_note_is_tagged(cli, notes, keywords, put, monkeypatch, locked):
    put("out/mentions.csv", "kept")
    # Permissions would not stop root.
    monkeypatch.setattr(os, "access", lambda path, mode: not (mode == os.W_OK and Path(path).samefile(locked)))
    result = cli("tag", notes, "-o", "out/mentions.csv")
    assert (result.status, keywords.seen) == (2, [])
    assert f"{Path(locked)} is read-only" in result.err


@pytest.mark.parametrize("command", [("train", "fast", "--train"), ("pretrain", "flair")])
def test_a_read_only_output_is_refused_before_training(cli, toy_corpus, tmp_path, monkeypatch, command):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    result = cli(*command, toy_corpus, "-o", tmp_path / "model")
    assert (result.status, f"{tmp_path} is read-only" in result.err) == (2, True)


@posix
def test_a_label_beyond_the_outputs_encoding_is_escaped(shell, tmp_path):
    write_jsonl(tmp_path / "greek.jsonl", [annotate("No [gout|\u03b2].")])
    result = shell("PYTHONIOENCODING=cp1252 clinspan evaluate greek.jsonl --predictions greek.jsonl")
    assert (result.returncode, "\\u03b2" in result.stdout) == (0, True)


@posix
def test_a_full_log_is_not_taken_for_failed_records(shell):
    assert shell("clinspan convert one.jsonl --to csv 2>/dev/full").returncode == 2
