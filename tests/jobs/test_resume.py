import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from helpers import read_jsonl
from openpyxl import load_workbook

from clinspan.io.formats import FORMATS
from clinspan.jobs.journal import Journal


def interrupted(cli, keywords, *arguments, at="4"):
    keywords.stop_at = at
    result = cli("tag", *arguments)
    assert result.status == 130
    assert "--resume" in result.err
    keywords.seen.clear()


def content(path):
    if path.is_dir():
        return {file.name: file.read_bytes() for file in path.iterdir()}
    if path.read_bytes().startswith(b"PK"):
        with path.open("rb") as file:
            return list(load_workbook(file).active.values)
    return re.sub(rb"\d{4}-\d\d-\d\d([ T][\d:]+)?", b"", path.read_bytes())


@pytest.mark.parametrize("name", [name for name, entry in FORMATS.items() if entry.holds is not None])
def test_every_format_resumes_to_the_same_output(cli, notes, keywords, name):
    whole, resumed = Path("whole/out"), Path("resumed/out")
    assert cli("tag", notes, "--to", name, "-o", whole).status == 0
    interrupted(cli, keywords, notes, "--to", name, "-o", resumed)
    assert not resumed.exists()
    assert cli("tag", notes, "--to", name, "-o", resumed, "--resume").status == 0
    assert keywords.seen == ["4", "5", "6"]
    assert content(resumed) == content(whole)
    assert not list(Path().rglob("*.unfinished*"))


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (("Well", "Unwell"), [], "the input"),
        (("A cough", "A fever"), [], "the input"),
        (("", ""), ["--id-column", "patient"], "the input"),
        (("", ""), ["--scheme", "disease"], "--scheme"),
        (("", ""), ["--keep-spans"], "--scheme, --keep-spans"),
    ],
)
def test_a_changed_job_is_refused_and_nothing_is_lost(cli, notes, keywords, change, flags, cause):
    interrupted(cli, keywords, notes, "-o", "out.jsonl")
    original = notes.read_bytes()
    notes.write_bytes(original.decode().replace(*change).encode())
    result = cli("tag", notes, "-o", "out.jsonl", "--resume", *flags)
    assert (result.status, keywords.seen, Path("out.jsonl").exists()) == (2, [], False)
    assert f"cannot resume: {cause}" in result.err
    notes.write_bytes(original)
    assert cli("tag", notes, "-o", "out.jsonl", "--resume").status == 0
    assert keywords.seen == ["4", "5", "6"]


def test_another_model_is_refused(cli, notes, keywords, other_model):
    interrupted(cli, keywords, notes, "-o", "out.jsonl")
    result = cli("tag", notes, "-o", "out.jsonl", "--resume", "--model", other_model, "--scheme", "clinical")
    assert result.status == 2
    assert "the model has changed" in result.err


def test_without_the_flag_a_job_starts_again(cli, notes, keywords):
    interrupted(cli, keywords, notes, "-o", "out.jsonl")
    assert Path("out.jsonl.unfinished").stat().st_mode & 0o077 == 0
    assert "starting again" in cli("tag", notes, "-o", "out.jsonl").err
    assert [note["id"] for note in read_jsonl(Path("out.jsonl").read_text())] == list("123456")


def test_an_older_output_is_not_taken_for_a_finished_job(cli, notes):
    Path("out.jsonl").write_text("old")
    assert "no unfinished job" in cli("tag", notes, "-o", "out.jsonl", "--resume").err
    assert len(read_jsonl(Path("out.jsonl").read_text())) == 6


def test_failures_are_listed_also_after_a_resume(cli, notes, keywords):
    notes.write_text("id,text\n1,a,b\n2,poison pill\n3,fever\n4,cough\n")
    interrupted(cli, keywords, notes, "-o", "out.jsonl")
    result = cli("tag", notes, "-o", "out.jsonl", "--resume")
    assert result.status == 1
    assert "notes.csv, line 2: " in result.err
    assert "notes.csv (id 2): tagging failed with ValueError" in result.err
    assert "2 failed" in result.err
    assert "pill" not in result.err
    assert [note["id"] for note in read_jsonl(Path("out.jsonl").read_text())] == ["3", "4"]


@pytest.mark.parametrize("flags", [["-o", "out", "--to", "brat"], ["-o", "note_nlp.csv"]])
def test_a_stop_between_writing_and_clearing_up(cli, notes, keywords, monkeypatch, flags):
    def finish_and_stop(journal):
        finish(journal)
        journal._worthless = False
        raise KeyboardInterrupt

    finish = Journal.finish
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "finish", finish_and_stop)
        assert cli("tag", notes, *flags).status == 130
    written = content(Path(flags[1]))
    draft = Path(f".{flags[1]}.123.draft")
    draft.touch()
    assert cli("tag", notes, *flags, "--resume").status == 0
    assert (content(Path(flags[1])), draft.exists()) == (written, False)


@pytest.mark.parametrize(
    "files", [{"a.jsonl": b"{\n[\n"}, {"a.csv": b"id,body\n1,x\n"}, {"a.txt": b"fever", "b.csv": b"id,body\n1,x\n"}]
)
def test_an_unreadable_input_leaves_the_output_alone(cli, keywords, files):
    for name, data in (files | {"out.csv": b"old"}).items():
        Path(name).write_bytes(data)
    assert cli("tag", *files, "-o", "out.csv").status == 2
    assert (Path("out.csv").read_text(), keywords.seen) == ("old", [])
    assert {path.name for path in Path().iterdir()} == {*files, "out.csv"}
    piped = cli("tag", *files, "--to", "csv")
    assert (piped.status, piped.out) == (2, "")


def test_two_runs_do_not_share_a_journal(cli, notes, keywords):
    interrupted(cli, keywords, notes, "-o", "out.jsonl")
    with closing(sqlite3.connect("out.jsonl.unfinished")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "another clinspan is writing" in cli("tag", notes, "-o", "out.jsonl").err
    assert Path("out.jsonl.unfinished").exists()


def test_a_newer_or_damaged_journal_is_refused(cli, notes, keywords):
    interrupted(cli, keywords, notes, "-o", "out.jsonl")
    with closing(sqlite3.connect("out.jsonl.unfinished")) as journal, journal:
        journal.execute("UPDATE job SET checkpoint = ?", [json.dumps({"format": 2})])
    assert "format 2, newer than 1" in cli("tag", notes, "-o", "out.jsonl", "--resume").err
    Path("out.jsonl.unfinished").write_text("something else entirely")
    assert "damaged" in cli("tag", notes, "-o", "out.jsonl", "--resume").err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--resume"], "--resume needs"),
        (["-o", "notes.csv"], "also an input"),
        (["-o", ".", "--to", "brat"], "new or empty folder"),
        (["--table", "note"], "need a database"),
        (["--output-table", "found"], "needs a database"),
        (["--workers", "0"], "--workers"),
    ],
)
def test_wrong_calls(cli, notes, flags, cause):
    result = cli("tag", notes, *flags)
    assert result.status == 2
    assert cause in result.err
