import json

import numpy as np
import pytest
import torch
from helpers import annotate, relate, toy_notes, write_jsonl

import clinspan
from clinspan import Document
from clinspan.cli import main
from clinspan.model.recipe.embeddings import TransformerConfig
from clinspan.model.recipe.tables import StudentConfig
from clinspan.nn.batch import Batch
from clinspan.nn.embeddings import transformer
from clinspan.nn.shrinking import shrink

TRAINING = "[training]\nepochs = 25\nbatch_size = 64\nlearning_rate = 1e-2\ntransformer_learning_rate = 5e-3\n"
WORDS = ["No", "hepatomegaly", "or", "fever", "."]


def notes():
    for note in toy_notes():
        first, *rest = note.entities
        yield relate(note, ("reason", first.text, rest[0].text)) if " for " in note.text else relate(note)


def answer(document):
    spans = [(entity.start, entity.end, entity.label, entity.attributes) for entity in document.entities]
    return spans, [(relation.label, relation.head, relation.child) for relation in document.relations]


@pytest.fixture(scope="module")
def school(tmp_path_factory, tiny_transformer):
    """A folder with a trained teacher, the notes with and without labels, and two students' recipes."""
    folder = tmp_path_factory.mktemp("distilling")
    encoder = f"[embeddings.transformer]\nname = '{tiny_transformer}'\n"
    (folder / "teacher.toml").write_text(f"{encoder}[relations]\nwidth = 8\n[tokens]\nrules = 2\n{TRAINING}")
    (folder / "cut.toml").write_text(f"{encoder}pooled = true\ndropout = 0\n[student]\nfeed_forward = 32\n{TRAINING}")
    (folder / "other.toml").write_text(
        "export = 'torch'\n[embeddings.vectors]\ndimension = 16\n[encoder]\nkind = 'bilstm'\nhidden = 32\n"
        + TRAINING.replace("1e-2", "5e-2")
    )
    labelled = write_jsonl(folder / "labelled.jsonl", notes())
    write_jsonl(folder / "text.jsonl", [Document(note.text, note.id) for note in notes()])
    arguments = ["train", folder / "teacher.toml", "--train", labelled, "--dev", labelled, "-o", folder / "teacher"]
    with pytest.raises(SystemExit):
        main(list(map(str, arguments)))
    return folder


@pytest.mark.parametrize("recipe", ["cut", "other"])
def test_a_student_learns_spans_status_and_relations_from_bare_text(cli, school, tmp_path, recipe):
    flags = "--teacher", school / "teacher", "--text", school / "text.jsonl"
    result = cli("train", school / f"{recipe}.toml", *flags, "-o", tmp_path / "student")
    assert result.status == 0, result.err
    assert "agreement with the teacher on 2 notes" in result.err
    student = clinspan.load(tmp_path / "student")
    assert sum(answer(student(note.text)) == answer(note) for note in notes()) >= 22
    ours, theirs = (json.loads((own / "manifest.json").read_text()) for own in (tmp_path / "student", flags[1]))
    assert (ours["schemes"], ours["calibration"]) == (theirs["schemes"], theirs["calibration"])


def test_a_student_learns_from_labels_too_and_can_go_on(cli, school, tmp_path):
    flags = school / "cut.toml", "--teacher", school / "teacher", "--dev", school / "labelled.jsonl"
    first = cli("train", *flags, "--train", school / "labelled.jsonl", "-o", tmp_path / "first")
    assert "the saved model: entities 100.0" in first.err
    gentle = (
        "--set",
        "epochs=1",
        "--set",
        "training.learning_rate=1e-5",
        "--set",
        "training.transformer_learning_rate=1e-5",
    )
    text = "--text", school / "text.jsonl"
    second = cli("train", *flags, *text, *gentle, "--model", tmp_path / "first", "-o", tmp_path / "second")
    assert "the saved model: entities 100.0" in second.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cut.toml --text text.jsonl", "--text needs --teacher"),
        ("cut.toml --train labelled.jsonl", "'student' needs --teacher"),
        ("--teacher teacher --text text.jsonl", "needs a recipe"),
        ("cut.toml --teacher teacher", "name the data"),
        ("cut.toml --teacher teacher --text other=text.jsonl", "no scheme 'other'"),
        ("cut.toml --teacher teacher --train foreign.jsonl", "has no organ"),
        ("cut.toml --teacher teacher --text text.jsonl --set student.layers=[0,3]", "layers 0 to 0"),
        ("cut.toml --teacher teacher --text text.jsonl --set student.width=20", "a multiple of 16"),
        ("cut.toml --teacher teacher --text text.jsonl -o teacher", "never overwritten"),
    ],
)
def test_what_cannot_be_taught_is_refused(cli, school, monkeypatch, arguments, message):
    monkeypatch.chdir(school)
    write_jsonl(school / "foreign.jsonl", [annotate("The [liver|organ].")])
    result = cli("train", "-o", "refused", *arguments.split())
    assert result.status != 0
    assert message in result.err


def encode(embedding, *windows):
    batch = Batch.of(windows, [len(window["first"]) for window in windows], torch.device("cpu"))
    return embedding.eval().encode(batch.features, batch.mask).detach()


def test_pooled_words_are_read_alike_alone_and_in_a_batch(tiny_transformer):
    featurizer, embedding = transformer.create(TransformerConfig(name=str(tiny_transformer), pooled=True), {})
    torch.nn.init.normal_(embedding.pooling.ends)
    short, long = featurizer(WORDS[:2]), featurizer(WORDS)
    assert len(long["ids"]) > len(long["attended"]) == len(WORDS) + 2
    torch.testing.assert_close(encode(embedding, short, long)[0, :2], encode(embedding, short)[0])


def test_pooling_scales_the_sum_of_the_pieces():
    pieces = torch.tensor([1.0, 2, 4, 8, 16]).reshape(1, 5, 1)
    pooling = transformer.Pooling(1)
    pooling.ends.data = torch.tensor([[10.0], [100.0]])
    assert pooling(pieces, torch.tensor([[1, 4]])).flatten().tolist() == [111, 30 / 2 + 20 + 1600]


def test_shrinking_drops_the_units_that_never_change(tiny_transformer):
    config = TransformerConfig(name=str(tiny_transformer))
    featurizer, whole = transformer.create(config, {})
    units = whole.model.encoder.layer[0].intermediate.dense
    units.weight.data[::2], units.bias.data[::2] = 0, 1
    window = featurizer(WORDS)
    small = shrink(whole, config, StudentConfig(feed_forward=32), [window])
    assert small.model.encoder.layer[0].intermediate.dense.out_features == 32
    np.testing.assert_allclose(encode(small, window), encode(whole, window), atol=1e-5)
    assert encode(shrink(whole, config, StudentConfig(width=16), [window]), window).shape == (1, 5, 16)
