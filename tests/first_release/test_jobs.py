"""Jobs that the first release stopped after three of six notes. The first two have one mention each."""

import csv
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import read_jsonl

from clinspan.core.scheme import Attribute
from clinspan.model.bundle import Bundle, read_manifest

pytestmark = pytest.mark.usefixtures("stored")

RESUME = ("tag", "notes.csv", "--resume", "-o")


@pytest.fixture
def upgraded(keywords, monkeypatch, tmp_path):
    """Another default model, with an attribute that no earlier one had."""
    manifest = read_manifest()
    scheme = manifest.scheme()
    scheme = replace(scheme, attributes=(*scheme.attributes, Attribute("trend", ("stay", "inc"), ("problem",))))
    (tmp_path / "upgraded").mkdir()
    bundle = Bundle.seal(tmp_path / "upgraded", manifest.model_copy(update={"schemes": [scheme]}))
    monkeypatch.setattr(Bundle, "open", lambda path: bundle)
    return keywords


def rows(output, table):
    if table is None:
        with Path(output).open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))
    with closing(sqlite3.connect(output)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(f"SELECT * FROM {table}")]


@pytest.mark.parametrize(
    ("output", "table"),
    [("mentions.csv", None), ("note_nlp.csv", None), ("results.db", "mentions"), ("results.db", "note_nlp")],
)
def test_a_new_default_model_finishes_the_job(cli, upgraded, output, table):
    flags = ["--output-table", table] if table else []
    result = cli(*RESUME, output, *flags)
    assert (result.status, upgraded.seen) == (0, ["4", "5", "6"])
    assert "the default model has changed since the job began: the 3 notes" in result.err
    assert [int(row["note_id"]) for row in rows(output, table)] == [1, 2, 4, 5, 5, 6]
    assert ("columns, which are left out:" in result.err and "trend_score" in result.err) == (table == "mentions")


def test_it_may_be_stopped_again(cli, upgraded):
    upgraded.stop_at = "6"
    assert cli(*RESUME, "results.db").status == 130
    assert cli(*RESUME, "results.db").status == 0
    assert (upgraded.seen, len(rows("results.db", "mentions"))) == (["4", "5", "6"], 6)


def test_its_table_can_be_emptied_and_filled_again(cli, upgraded):
    with closing(sqlite3.connect("results.db")) as database, database:
        database.execute("DELETE FROM mentions")
    result = cli("tag", "notes.csv", "-o", "results.db")
    assert (result.status, "trend_score" in result.err, len(rows("results.db", "mentions"))) == (0, True, 6)


def test_a_kept_column_that_the_table_lacks_is_still_refused(cli, upgraded):
    assert "has no column 'ward'" in cli(*RESUME, "results.db", "--keep-column", "ward").err


@pytest.mark.parametrize(("output", "flags"), [("own-model.jsonl", []), ("mentions.csv", ["--model", "upgraded"])])
def test_a_model_that_was_named_is_never_swapped(cli, upgraded, output, flags):
    result = cli(*RESUME, output, *flags)
    assert (result.status, "cannot resume: the model has changed" in result.err, upgraded.seen) == (2, True, [])


def test_a_job_with_its_own_model_ends_as_a_whole_one_does(cli):
    assert cli(*RESUME, "own-model.jsonl", "--model", "model").status == 0
    whole = read_jsonl(cli("tag", "notes.csv", "--model", "model").out)
    resumed = read_jsonl(Path("own-model.jsonl").read_text())
    spans = [[[(e["text"], e["attributes"]) for e in note["entities"]] for note in each] for each in (whole, resumed)]
    assert (spans[0], len(resumed)) == (spans[1], 6)


def test_the_shipped_model_finishes_the_job(cli):
    assert cli(*RESUME, "results.db").status == 0
    assert {int(row["note_id"]) for row in rows("results.db", "mentions")} == {1, 2, 4, 5, 6}
