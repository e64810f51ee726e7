import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import clinspan
from clinspan.nn.lm.storage import MODEL, read_tensors, write_tensors
from clinspan.training.checkpoint import Checkpoint
from clinspan.training.pretraining.loop import CHECKPOINT

KINDS = ("flair", "elmo", "masked")


class KilledError(Exception):
    pass


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_learns_and_a_tagger_that_stacks_it_stands_alone(kind, pretrain, report, cli, toy_corpus, tmp_path):
    folder, recipe = tmp_path / "lm", tmp_path / "recipe.toml"
    result = pretrain(kind, folder, "--tokens", 2500)
    assert result.status == 0
    assert "held-out perplexity" in result.err
    assert report(folder)["best"]["perplexity"] < report(folder)["checks"][0]["perplexity"] / 2

    table = "[embeddings.transformer]\nname" if kind == "masked" else f"[embeddings.{kind}]\npath"
    recipe.write_text(
        f"{table} = '{folder}'\n[encoder]\nkind = 'bilstm'\nhidden = 16\ndropout = 0\n"
        "[training]\nepochs = 10\nbatch_size = 64\nlearning_rate = 0.05\ntransformer_learning_rate = 3e-3\n"
    )
    assert cli("train", recipe, "--train", toy_corpus, "--dev", toy_corpus, "-o", tmp_path / "tagger").status == 0
    shutil.rmtree(folder)
    found = clinspan.load(tmp_path / "tagger")("She has chest pain and takes aspirin.").entities
    assert [(entity.text, entity.label) for entity in found] == [("chest pain", "problem"), ("aspirin", "medication")]


@pytest.mark.parametrize("kind", KINDS)
def test_an_interrupted_run_ends_as_a_whole_one_does(kind, pretrain, tmp_path, monkeypatch):
    options = ("--tokens", 900, "--set", "dropout=0.1", "--set", "check_every=4")
    pretrain(kind, tmp_path / "whole", *options)
    save = Checkpoint.save

    def die_while_saving(checkpoint, progress):
        if progress["steps"] > 4:
            checkpoint.path.with_name(f".{CHECKPOINT}.1.draft").write_bytes(b"half")
            raise KilledError
        save(checkpoint, progress)

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", die_while_saving)
        with pytest.raises(KilledError):
            pretrain(kind, tmp_path / "broken", *options)
    assert "resuming after 4 steps" in pretrain(kind, tmp_path / "broken", *options).err
    torch.testing.assert_close(*(load_file(tmp_path / name / CHECKPOINT) for name in ("whole", "broken")))
    assert not list((tmp_path / "broken").glob(".*"))


def test_two_processes_learn_what_one_does(pretrain, tiny, notes, report, tmp_path):
    options = ["--tokens", "300", "--set", "optimizer=sgd", "--set", "learning_rate=1"]
    pretrain("elmo", tmp_path / "one", *options)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    meeting |= {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    command = [sys.executable, "-m", "clinspan", "pretrain", "elmo", notes, "-o", tmp_path / "two", *tiny("elmo")]
    processes = [
        subprocess.Popen([*command, *options], env=os.environ | meeting | {"RANK": rank, "LOCAL_RANK": rank})
        for rank in "01"
    ]
    try:
        assert [process.wait(600) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    one, two = report(tmp_path / "one"), report(tmp_path / "two")
    assert (two["processes"], two["steps"]) == (2, one["steps"])
    assert two["best"] == pytest.approx(one["best"], rel=1e-3)
    torch.testing.assert_close(*(load_file(tmp_path / name / MODEL) for name in ("one", "two")), atol=1e-4, rtol=1e-3)


def test_each_call_gets_its_own_minutes(pretrain, report, tmp_path):
    steps = []
    for _ in range(2):
        assert "the limit was reached" in pretrain("flair", tmp_path / "lm", "--minutes", 0.003).err
        steps.append(report(tmp_path / "lm")["steps"])
    assert 0 < steps[0] < steps[1]


def test_a_run_that_only_overfits_anneals_stops_and_keeps_its_best(pretrain, report, tmp_path):
    text = tmp_path / "note.txt"
    text.write_text("aa " * 18 + "bcdefg hijklmn")
    result = pretrain("flair", tmp_path / "lm", "--set", "check_every=2", "--set", "patience=1", text=text)
    assert "no longer falls" in result.err
    assert result.err.count("divided by 4") == 4
    assert report(tmp_path / "lm")["best"]["steps"] < report(tmp_path / "lm")["steps"]
    name = "readers.0.rnn.weight_hh_l0"
    assert not load_file(tmp_path / "lm" / MODEL)[name].equal(load_file(tmp_path / "lm" / CHECKPOINT)[f"lm.{name}"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "odd", ["a " * 12, "\u767a\u71b1 \U0001f912\n\x00\u00a8 " * 9, "x" * 9000 + " a b c d e f g h i j"]
)
def test_odd_corpora(kind, odd, pretrain, tmp_path):
    (tmp_path / "odd.txt").write_text(odd, encoding="utf-8")
    assert pretrain(kind, tmp_path / "lm", "--tokens", 50, text=tmp_path / "odd.txt").status == 0


def test_a_bad_record_is_told_and_the_rest_is_learned(pretrain, notes, tmp_path):
    (tmp_path / "notes.jsonl").write_text("{oops\n" + notes.read_text())
    for _ in range(2):  # the second time, the run's own files lie among the notes
        result = pretrain("flair", tmp_path / "lm", "--tokens", 50, text=tmp_path)
        assert result.status == 1
        assert result.err.count("error") == 1
    assert "resuming" in result.err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" \n", [], "the corpus is empty"),
        ("No fever.", [], "under 10 tokens"),
        ("a " * 20, ["--set", "hiden=3"], "did you mean 'hidden'"),
        ("a " * 20, ["--set", "hidden=0"], "--set hidden: bad value 0"),
        ("a " * 20, ["--minutes", "0"], "--minutes must be more than 0"),
    ],
)
def test_refusals_leave_nothing(text, options, message, pretrain, tmp_path):
    (tmp_path / "note.txt").write_text(text)
    result = pretrain("flair", tmp_path / "lm", *options, text=tmp_path / "note.txt")
    assert (result.status, message in result.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["note.txt"]


def test_only_the_same_run_is_resumed(pretrain, toy_corpus, tmp_path):
    folder = tmp_path / "lm"
    pretrain("flair", folder, "--tokens", 50)
    assert "differs in: hidden." in pretrain("flair", folder, "--set", "hidden=8").err
    assert "differs in: text." in pretrain("flair", folder, text=toy_corpus).err
    header, tensors = read_tensors(folder / CHECKPOINT)
    write_tensors(folder / CHECKPOINT, header | {"format": 99}, tensors)
    assert "format 99" in pretrain("flair", folder).err
    (folder / CHECKPOINT).write_bytes(b"cut")
    assert "is damaged" in pretrain("flair", folder).err
    (folder / CHECKPOINT).unlink()
    assert "name a new folder" in pretrain("flair", folder).err
