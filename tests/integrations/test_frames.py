import os
import shutil
import socket
import sys
from datetime import date
from importlib import import_module
from types import SimpleNamespace

import pandas as pd
import polars as pl
import pytest

import clinspan
from clinspan.integrations.frames import tag_frame

NOTES = {
    "Note_ID": ["007", "008", "009", "010"],
    "text": ["No chest pain.", None, "", "She has a cough and takes aspirin."],
    "start": [date(2024, 1, day) for day in range(1, 5)],
}


def records(frame):
    return frame.to_dicts() if isinstance(frame, pl.DataFrame) else frame.to_dict("records")


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_notes_gives_a_frame_of_mentions(tagger, kind):
    mentions = clinspan.tag_frame(kind(NOTES), tagger, keep_columns=["start"])
    assert isinstance(mentions, kind)
    found = [(row["note_id"], row["note_start"], row["start"], row["text"], row["score"]) for row in records(mentions)]
    assert found == [
        (identifier, day, entity.start, entity.text, entity.score)
        for identifier, text, day in zip(*NOTES.values(), strict=True)
        for entity in tagger(text or "").entities
    ]
    assert records(mentions)[0]["present"] is False

    empty = tag_frame(kind(NOTES)[1:3], tagger, keep_columns=["start"])
    assert (len(empty), list(empty.columns), list(empty.dtypes)) == (0, list(mentions.columns), list(mentions.dtypes))


@pytest.mark.filterwarnings("ignore:the spans come without relations")
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_medications(tagger, kind):
    notes = kind({"id": [1, 2], "MRN": ["a", "b"], "text": ["No cough.", "Medications: metformin 500 mg twice daily."]})
    with pytest.warns(UserWarning, match=r"keep_columns=\['MRN'\]"):
        [row] = records(tag_frame(notes, tagger, rows="medications"))
    cells = [row[name] for name in ("note_id", "name", "amount", "unit", "per_day", "as_needed", "section")]
    assert cells == [2, "metformin", 500, "mg", 2, False, "medications"]


def test_without_an_id_column(tagger):
    notes = {"body": ["", "No chest pain."]}
    assert list(tag_frame(pd.DataFrame(notes, index=["a", "b"]), tagger, text_column="body")["note_id"]) == ["b"]
    assert list(tag_frame(pl.DataFrame(notes), tagger, text_column="body")["note_id"]) == [1]


def test_wrong_frames(tagger):
    with pytest.raises(clinspan.ClinspanError, match=r"\(text_column\); its columns are: body"):
        tag_frame(pd.DataFrame({"body": []}), tagger)
    with pytest.raises(clinspan.ClinspanError, match=r"row 1: .* not text"):
        tag_frame(pd.DataFrame({"text": ["a", 3]}), tagger)
    with pytest.raises(TypeError, match="LazyFrame"):
        tag_frame(pl.LazyFrame(NOTES), tagger)


def test_a_frame_takes_a_vocabulary(tagger, tmp_path):
    (table := tmp_path / "ours.csv").write_text("code,name\nCP,chest pain\n")
    assert tag_frame(pd.DataFrame(NOTES), vocabulary=table)["code"][0] == "CP"
    with pytest.raises(clinspan.ClinspanError, match=r"give them to clinspan\.load"):
        tag_frame(pd.DataFrame(NOTES), tagger, vocabulary=table)


def test_a_frame_takes_rules(tagger, tmp_path):
    (rules := tmp_path / "site.toml").write_text('[[term]]\ntext = "She"\nlabel = "problem"')
    assert "She" in list(tag_frame(pd.DataFrame(NOTES), rules=rules)["text"])
    with pytest.raises(clinspan.ClinspanError, match=r"give them to clinspan\.load"):
        tag_frame(pd.DataFrame(NOTES), tagger, rules=rules)


def test_spark_refuses_a_bad_rule_on_the_driver(tmp_path):
    from pyspark.sql.types import StructType

    from clinspan.integrations.spark import tag_spark

    (rules := tmp_path / "site.toml").write_text('[[term]]\ntext = "She"\nlabel = "person"')
    notes = SimpleNamespace(columns=["id", "text"], schema=StructType().add("id", "string").add("text", "string"))
    with pytest.raises(clinspan.ClinspanError, match="line 3"):
        tag_spark(notes, rules=rules)


@pytest.mark.filterwarnings("ignore:the spans come without relations")
def test_spark_agrees_with_one_process(other_model, tmp_path, monkeypatch):
    if not shutil.which("java") and not os.environ.get("CI"):
        pytest.skip("Java is not installed")
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    from clinspan.integrations.spark import tag_spark

    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "1",
        "spark.python.authenticate.socketTimeout": "300s",
    }
    (tmp_path / "ours.csv").write_text("code,name\nCP,chest pain\n")
    (tmp_path / "site.toml").write_text('[[term]]\ntext = "She"\nlabel = "problem"')
    given = {"vocabulary": "ours.csv", "rules": "site.toml"}
    tagger, own = clinspan.load(**given), clinspan.load(other_model)
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        rows = spark.sparkContext.parallelize(list(zip(*NOTES.values(), strict=True)), 2)
        notes = spark.createDataFrame(rows, "Note_ID string, text string, `seen.on` date")
        results = [tag_spark(notes, keep_columns=["seen.on"], **more) for more in (given, {"model": other_model})]
        client = ConnectSession(f"sc://127.0.0.1:{port}")
        remote = client.createDataFrame(notes.collect(), notes.schema).coalesce(1)
        results.append(tag_spark(remote, other_model, keep_columns=["seen.on"]))
        for frame in notes, remote:
            tag_spark(frame, other_model)  # the same model may be sent twice
        shutil.rmtree(other_model)  # so the executor has only what was sent to it
        frame = pl.DataFrame(NOTES).rename({"start": "seen.on"})
        for result, single in zip(results, (tagger, own, own), strict=True):
            expected = records(tag_frame(frame, single, keep_columns=["seen.on"]))
            assert [row.asDict() for row in result.collect()] == expected
        [drug] = tag_spark(notes, rows="medications").collect()
        assert [drug.asDict()] == records(tag_frame(frame, clinspan.load(), rows="medications"))
        assert len(results[0].columns) > len(results[1].columns)
        client.stop()


def test_the_spark_module_imports_without_what_the_connect_client_lacks(monkeypatch):
    monkeypatch.delattr("pyspark.SparkFiles")
    monkeypatch.delitem(sys.modules, "clinspan.integrations.spark", raising=False)
    assert import_module("clinspan.integrations.spark").tag_spark
