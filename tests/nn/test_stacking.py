"""A language model stacked with word vectors must add to them on text that the tagger has not seen."""

import json
from collections import Counter
from random import Random

import pytest
import torch
from helpers import annotate, write_jsonl

from clinspan.cli import main
from clinspan.model.backend import ENTITIES
from clinspan.model.bundle import Bundle
from clinspan.model.features import FeatureStack
from clinspan.model.features.flair import FlairOptions
from clinspan.model.recipe.embeddings import FlairConfig
from clinspan.nn.backend import TorchBackend
from clinspan.nn.batch import Batch
from clinspan.nn.embeddings import flair
from clinspan.nn.lm.flair import FlairLM
from clinspan.nn.lm.storage import read_lm, save_lm
from clinspan.nn.storage import load_network
from clinspan.training.monitor import Monitor

ENDINGS = {"itis": "problem", "mycin": "medication", "ward": None}
SHAPE = ["hidden=48", "dimension=8", "sequence=16", "segments=2", "batch=8", "warmup=2", "learning_rate=0.02"]
RECIPE = """
export = "torch"
embeddings.vectors.dimension = 8
encoder = { kind = "bilstm", hidden = 8 }
training = { epochs = 2, batch_size = 48, learning_rate = 0.03 }
"""


def notes(count, seed, *, telling=False):
    """Vectors know the words after "has" and "takes". Of an invented word, only its ending tells the label.

    In `telling` text the next word depends on that ending, which gives a language model a reason to learn it.
    """
    random = Random(seed)
    for number in range(count):
        ending, label = random.choice([*ENDINGS.items()])
        word = "".join(random.choices("bdgklpaeou", k=5)) + ending
        known = random.choice(["has [pain|problem]", "takes [iron|medication]"])
        marked, after = f"[{word}|{label}]" if label else word, label if telling and label else "today"
        yield annotate(f"She {known} and noted {marked} {after}.", f"n{number}")


def add_offset(folder):
    """A model of real size has states that lie far from zero. This shifts a toy's, and loses nothing of them."""
    options, weights = read_lm(folder, "flair", FlairOptions)
    shifted = FlairLM(options.model_copy(update={"projection": options.hidden}))
    shifted.load_state_dict(weights, strict=False)
    for reader in shifted.readers:
        torch.nn.init.eye_(reader.proj.weight)
        torch.nn.init.constant_(reader.proj.bias, 2)
    save_lm(folder, "flair", shifted.options, shifted)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stacking")
    for seed, (name, count) in enumerate({"text": 300, "train": 150, "dev": 5, "test": 40}.items()):
        write_jsonl(folder / f"{name}.jsonl", notes(count, seed, telling=name == "text"))
    (folder / "recipe.toml").write_text(RECIPE)
    settings = ["--tokens=5000", *(f"--set={own}" for own in SHAPE)]
    with pytest.raises(SystemExit):
        main(["pretrain", "flair", str(folder / "text.jsonl"), "-o", str(folder / "flair"), *settings])
    add_offset(folder / "flair")
    return folder


@pytest.fixture
def train(cli, folder, tmp_path):
    def run(*overrides, stacked=True):
        overrides += (f"embeddings.flair.path={folder / 'flair'}",) * stacked
        data = "--train", folder / "train.jsonl", "--dev", folder / "dev.jsonl", "-o", tmp_path / "model"
        return cli("train", folder / "recipe.toml", *data, *(f"--set={own}" for own in overrides))

    return run


def test_a_stack_beats_its_vectors_on_held_out_text(cli, train, folder, tmp_path):
    def f1(*overrides, **options):
        assert train(*overrides, **options).status == 0
        report = cli("evaluate", folder / "test.jsonl", "--model", tmp_path / "model", "--json").out
        return json.loads(report)["entities"]["f1"]

    assert f1("embeddings.flair.centred=false") < f1(stacked=False) < 80
    assert f1("export=float") > 90


def test_a_tagger_stored_before_centring_tags_as_it_did(train, tmp_path):
    train("embeddings.flair.centred=false", "epochs=1")
    features = FeatureStack.load(Bundle.open(tmp_path / "model").manifest.recipe, tmp_path / "model")

    def scores():
        network = load_network(Bundle.open(tmp_path / "model"), features)
        return TorchBackend(network).outputs(features(["has", "otitis"]), 0)[ENTITIES].tolist()

    before, path = scores(), tmp_path / "model/manifest.json"
    manifest = json.loads(path.read_text())
    del manifest["recipe"]["embeddings"]["flair"]["centred"], manifest["recipe"]["decoding"]
    path.write_text(json.dumps(manifest))
    assert scores() == before
    assert Bundle.open(path.parent).manifest.recipe.decoding == "cut"


@pytest.mark.parametrize(("centred", "untrained"), [(True, "false"), (False, "false"), (False, "true")])
def test_an_unfinished_run_goes_on_as_it_began(train, tmp_path, monkeypatch, centred, untrained):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    overrides = "epochs=1", f"embeddings.flair.untrained={untrained}"
    with monkeypatch.context() as patch:
        patch.setattr(Monitor, "epoch", interrupt)
        if not centred:  # as the first release did, without a word in the recipe
            patch.setattr(flair, "restore", lambda config, letters, folder: flair.Flair(letters.options))
        train(*overrides)
    result = train(*overrides, "decoding=exact")
    if untrained == "true":
        assert (result.status, "delete it to start again" in result.err) == (2, True)
    else:
        assert (result.status, "resuming after 1 epochs" in result.err) == (0, True)
        assert Bundle.open(tmp_path / "model").manifest.recipe.embeddings["flair"].centred == centred


@pytest.mark.parametrize("untrained", [False, True])
def test_flair_enters_centred_and_as_long_as_a_word_vector(folder, untrained):
    torch.manual_seed(0)
    words = Counter(word for note in notes(150, 1) for word in note.text.replace(".", " .").split())
    letters, embedding = flair.create(FlairConfig(path=str(folder / "flair"), untrained=untrained), words)
    windows = [note.text.replace(".", " .").split() for note in notes(40, 3)]
    batch = Batch.of(list(map(letters, windows)), list(map(len, windows)), torch.device("cpu"))
    vectors = embedding.mix(embedding.encode(batch.features, batch.mask))[batch.mask]
    length = vectors.norm(dim=1).mean()
    assert 2 < length < 5
    assert vectors.mean(0).norm() < length / 2
    assert [name for name, weight in embedding.named_parameters() if weight.requires_grad] == ["scale"]
    if untrained:
        assert 0.09 < embedding.lm.readers[0].encoder.weight.abs().max() <= 0.1
