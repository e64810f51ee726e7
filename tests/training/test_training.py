import json
from random import Random

import numpy as np
import pytest
from helpers import annotate, toy_notes, write_jsonl

import clinspan
from clinspan import Entity
from clinspan.core.scheme import Scheme
from clinspan.model.bundle import Bundle
from clinspan.model.features import FeatureStack
from clinspan.model.onnx_backend import OnnxBackend
from clinspan.model.recipe.tables import AugmentConfig
from clinspan.nn import quantize
from clinspan.nn.backend import TorchBackend
from clinspan.nn.storage import load_network
from clinspan.training import loop
from clinspan.training.augment import Augmenter
from clinspan.training.corpora import inspect
from clinspan.training.monitor import Monitor


@pytest.fixture
def train(cli, tmp_path, toy_corpus, tiny_transformer):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        f"[embeddings.transformer]\nname = '{tiny_transformer}'\ncase_feature = true\n"
        "[training]\nepochs = 8\nbatch_size = 48\nlearning_rate = 2e-2\ntransformer_learning_rate = 5e-3\n"
    )
    return lambda output, *flags: cli("train", recipe, "--train", toy_corpus, "--dev", toy_corpus, "-o", output, *flags)


def spans(document):
    return [(entity.start, entity.end, entity.label, entity.attributes) for entity in document.entities]


@pytest.mark.parametrize("export", ["int8", "torch"])
def test_a_trained_model_is_saved_loaded_and_right(train, tmp_path, monkeypatch, export):
    monkeypatch.setattr(quantize, "_MIN_SIZE", 1000)  # or the tiny network would stay in float
    result = train(tmp_path / "model", "--set", f"export={export}")
    assert export == "torch" or quantize.int8_share(tmp_path / "model" / "model.onnx") > 0.8
    assert (result.status, "epoch 8/8: dev F1" in result.err) == (0, True)
    assert (tmp_path / "model" / "model.onnx").exists() == (export != "torch")
    assert not (tmp_path / "model.partial").exists()
    tagger = clinspan.load(tmp_path / "model")
    assert [spans(tagger(note.text)) for note in toy_notes()] == [spans(note) for note in toy_notes()]


def test_a_network_too_narrow_for_int8_is_said_to_be(train, tmp_path):
    result = train(tmp_path / "model", "--set", "export=int8", "--set", "epochs=1")
    assert (result.status, "only 0% of the weights are in int8" in result.err) == (0, True)


def test_an_interrupted_run_resumes_to_the_same_weights(train, tmp_path, monkeypatch):
    flags = "--set", "epochs=2", "--set", "export=torch"
    train(tmp_path / "whole", *flags)

    def interrupt(self, done, loss):
        if done > 0.7:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_SAVE_EVERY_SECONDS", 0)
        patch.setattr(Monitor, "step", interrupt)
        assert train(tmp_path / "cut", *flags).status != 0
    assert not (tmp_path / "cut").exists()
    assert "differs in: its recipe or its data" in train(tmp_path / "cut", *flags, "--set", "training.seed=1").err
    assert "resuming after 1 epochs" in train(tmp_path / "cut", *flags).err
    whole, cut = (Bundle.open(tmp_path / name).manifest.files for name in ("whole", "cut"))
    assert whole == cut


def test_notes_marked_as_not_reviewed_are_left_out(train, tmp_path):
    read, unread = annotate("[Gout|checked]."), annotate("[Tea|guessed].")
    read.meta, unread.meta = {"reviewed": True}, {"reviewed": False}
    notes = write_jsonl(tmp_path / "all-notes.jsonl", [read, unread])
    result = train(tmp_path / "model", "--train", notes, "--set", "epochs=1", "--set", "export=torch")
    labels = Bundle.open(tmp_path / "model").manifest.scheme().labels
    assert ("checked" in labels, "guessed" in labels, "are left out: 1" in result.err) == (True, False, True)


def test_a_folder_of_other_files_is_not_replaced(train, tmp_path):
    result = train(tmp_path)
    assert (result.status, (tmp_path / "recipe.toml").exists()) == (2, True)


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("schemes.custom.attributes=['polarty']", "no attribute 'polarty'; did you mean 'polarity'"),
        ("transformer=/no/such/encoder", "'/no/such/encoder' could not be loaded"),
        ("windows.size=600", "windows.size"),
    ],
)
def test_a_recipe_that_does_not_fit_is_refused_before_training(train, tmp_path, override, words):
    result = train(tmp_path / "model", "--set", override)
    assert (result.status, "epoch" in result.err) == (2, False)
    assert words in result.err


def test_the_weights_that_ship_come_back_into_torch():
    bundle = Bundle.open()
    features = FeatureStack.load(bundle.manifest.recipe, bundle.folder)
    window = features(["Mother", "had", "hepatocellular", "carcinoma", ";", "no", "fever", "\n", "BP", "120/80"])
    backends = TorchBackend(load_network(bundle, features)), OnnxBackend(bundle, 1)
    for restored, shipped in zip(*(backend.outputs(window, 0).values() for backend in backends), strict=True):
        assert np.corrcoef(restored.ravel(), shipped.ravel())[0, 1] > 0.995


BRIEF = ("--set", "training.batch_size=128")  # so little is rehearsed


def test_fine_tuning_on_new_labels_adds_a_scheme_and_keeps_the_old(cli, tmp_path, tagger):
    marked = [
        f"She lives with her [{kin}|kin] and has {problem}."
        for kin in ("son", "wife", "aunt")
        for problem in ("gout", "asthma")
    ]
    notes = write_jsonl(tmp_path / "notes.jsonl", map(annotate, marked))
    result = cli("train", "--train", notes, "-o", tmp_path / "model", "--set", "epochs=2", *BRIEF)
    assert result.status == 0
    tuned = clinspan.load(tmp_path / "model")
    assert list(tuned.schemes) == [*tagger.schemes, "custom"]
    assert [(e.text, e.label) for e in tuned("He lives with his daughter.").entities] == [("daughter", "kin")]
    note = "No chest pain. Her mother had breast cancer. Takes aspirin 81 mg daily."
    assert spans(tuned(note, scheme="clinical")) == spans(tagger(note))


def test_fine_tuning_on_known_labels_goes_on_with_their_scheme(cli, tmp_path, toy_corpus, tagger):
    assert cli("train", "--train", toy_corpus, "-o", tmp_path / "model", "--set", "epochs=1", *BRIEF).status == 0
    tuned = clinspan.load(tmp_path / "model")
    assert (tuned.scheme, tuned.schemes) == (tagger.scheme, tagger.schemes)
    assert "dosage" in [entity.label for entity in tuned("Takes aspirin 81 mg daily.").entities]
    assert (
        json.loads((tmp_path / "model" / "manifest.json").read_text())["training"]["base"] == Bundle.open().fingerprint
    )


def test_the_report_names_each_fault_without_note_text():
    document = annotate("[left knee pain|problem] for x[5d|duration]")
    document.entities += [Entity(0, 9, "left knee", "anatomy"), Entity(2, 6, "knee", "anatomy")]
    report = "\n".join(inspect([document]))
    assert "miss their text are left out: 1 (n1: anatomy 2-6)" in report
    assert "whole token: 1 (n1: duration 20-22)" in report
    assert "n1: anatomy 0-9 gives way to problem 0-14" in report
    assert "duration (1), problem (1)" in report
    assert "knee" not in report


def test_augmentation_keeps_every_annotation_on_its_words():
    notes = [
        annotate(f"PLAN: {'Seen today. ' * 9}Start [{drug}|medication] for [gout|problem].")
        for drug in ("colchicine", "allopurinol")
    ]
    config = AugmentConfig(recase=0.5, rewrap=0.5, join=0.5, swap=0.5, invent={"medication": 0.5})
    varied = Augmenter(notes, Scheme.of("s", notes), config)(notes * 30, Random(0))
    entities = [(document, entity) for document in varied for entity in document.entities]
    assert len(entities) == 120 > 2 * len(varied)
    for document, entity in entities:
        assert document.holds(entity)
        assert (
            document.text[: entity.start].split()[-1].lower() == {"medication": "start", "problem": "for"}[entity.label]
        )
    assert len({entity.text.lower() for _, entity in entities}) > 10
