import shutil
from dataclasses import replace

import pytest
from helpers import annotate, relate, toy_notes, write_jsonl

import clinspan
from clinspan.cli import main
from clinspan.model.bundle import Bundle
from clinspan.model.calibration import Calibration
from clinspan.model.features import FeatureStack
from clinspan.nn import quantize
from clinspan.nn.storage import load_network
from clinspan.training import finishing, rehearsal
from clinspan.training.corrections import Corrections, Tally

CALIBRATION = Calibration(0.7, -0.5, {"polarity": 1.3, "action": 1.1}, 0.4, 0.6)


@pytest.fixture(scope="module", autouse=True)
def small(tmp_path_factory):
    """The tiny network goes into int8, and rehearses on a few notes."""
    corpus = tmp_path_factory.mktemp("shipped")
    (corpus / "prose").mkdir()
    write_jsonl(corpus / "prose" / "notes.jsonl", toy_notes())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quantize, "_MIN_SIZE", 1000)
        patch.setattr(rehearsal, "shipped", lambda name: corpus)
        yield


@pytest.fixture(scope="module")
def base(tmp_path_factory, tiny_transformer, small):
    folder = tmp_path_factory.mktemp("base")
    started = annotate("Takes [aspirin|medication action=start] for [fever|problem polarity=positive].")
    notes = write_jsonl(folder / "notes.jsonl", [*toy_notes(), relate(started, ("reason", "aspirin", "fever"))])
    (folder / "recipe.toml").write_text(
        f"export = 'int8'\n[embeddings.transformer]\nname = '{tiny_transformer}'\n[relations]\nwidth = 8\nhidden = 8\n"
        "[training]\nbatch_size = 48\nlearning_rate = 2e-2\ntransformer_learning_rate = 5e-3\n"
    )
    with pytest.raises(SystemExit):
        main(["train", f"{folder}/recipe.toml", "--train", str(notes), "--dev", str(notes), "-o", f"{folder}/model"])
    manifest = Bundle.open(folder / "model").manifest
    return Bundle.seal(folder / "model", manifest.model_copy(update={"calibration": {"custom": CALIBRATION}}))


@pytest.fixture
def tune(cli, base, tmp_path):
    """On ten notes in which "today:" has come to negate. They have no relation and no action."""
    problems = ("fever", "chest pain", "dry cough", "left knee pain", "cough")
    marked = [f"today{mark} [{problem}|problem polarity=negative]" for problem in problems for mark in ":,"]
    notes = write_jsonl(tmp_path / "corrected.jsonl", (relate(annotate(text)) for text in marked))
    flags = "--set", "training.learning_rate=5e-3", "--set", "training.transformer_learning_rate=2e-3"
    return lambda *more: cli("train", "--train", notes, "--model", base.folder, "-o", tmp_path / "tuned", *flags, *more)


def weights(bundle):
    return load_network(bundle, FeatureStack.load(bundle.manifest.recipe, bundle.folder)).state_dict()


def test_corrections_stick_and_what_they_do_not_teach_stays(tune, base, tmp_path):
    result = tune()
    tuned = Bundle.open(tmp_path / "tuned")
    tally = tuned.manifest.scores["custom"]["corrections"]
    assert tally["reproduced"] == tally["made"] > 0
    assert f"reproduces {tally['made']} of the {tally['made']} corrections" in result.err.splitlines()[-1]
    assert (tuned.manifest.recipe.export, tuned.manifest.data["custom"]["documents"]) == ("int8", 10)
    assert [e.attributes for e in clinspan.load(tuned.folder)("today: fever").entities] == [{"polarity": "negative"}]
    assert tuned.manifest.calibration == {"custom": CALIBRATION}
    before, after = weights(base), weights(tuned)
    moved = {name.rpartition(".")[0] for name in before if "heads" in name and not before[name].equal(after[name])}
    assert [attribute.name for attribute in tuned.manifest.scheme().attributes] == ["polarity", "action"]
    assert moved == {"heads.0.linear", "heads.0.crf", "heads.0.attributes.0.linear"}
    was, now = (clinspan.load(own.folder)("Takes aspirin for fever.") for own in (base, tuned))
    assert [own.label for own in now.relations] == [own.label for own in was.relations] == ["reason"]
    assert now.entities[0].attributes == was.entities[0].attributes == {"action": "start"}


def test_a_small_dev_set_leaves_the_calibration_and_a_large_one_renews_what_it_can(tune, tmp_path):
    tune("--set", "epochs=1", "--dev", write_jsonl(tmp_path / "dev.jsonl", toy_notes() * 3))
    assert Bundle.open(tmp_path / "tuned").manifest.calibration == {"custom": CALIBRATION}
    contrary = [annotate("No [fever|problem polarity=positive] today.")] * 40
    tune("--set", "epochs=1", "--dev", write_jsonl(tmp_path / "dev.jsonl", toy_notes() + contrary))
    renewed = Bundle.open(tmp_path / "tuned").manifest.calibration["custom"]
    assert renewed.temperatures["polarity"] > 2
    assert replace(renewed, temperatures=renewed.temperatures | {"polarity": 1.3}) == CALIBRATION


def test_an_export_that_loses_the_corrections_gives_way_to_float(tune, base, tmp_path, monkeypatch):
    save = finishing.save_network

    def forgetting(network, features, recipe, folder, **options):
        save(network, features, recipe, folder, **options)
        if recipe.export == "int8":
            shutil.copyfile(base.folder / "model.onnx", folder / "model.onnx")

    monkeypatch.setattr(finishing, "save_network", forgetting)
    result = tune()
    assert "custom corrections 100.0 to " in result.err
    assert (result.status, "so it is saved in float" in result.err) == (0, True)
    assert Bundle.open(tmp_path / "tuned").manifest.recipe.export == "float"
    assert [e.attributes for e in clinspan.load(tmp_path / "tuned")("today: fever").entities] == [
        {"polarity": "negative"}
    ]


def test_a_relation_that_the_scheme_lacks_is_not_dropped_silently(cli, base, tmp_path):
    note = relate(annotate("Takes [aspirin|medication] for [fever|problem]."), ("cures", "aspirin", "fever"))
    notes = write_jsonl(tmp_path / "notes.jsonl", [note])
    result = cli("train", "--train", notes, "--model", base.folder, "-o", tmp_path / "tuned", "--set", "epochs=1")
    assert "are left out: cures" in result.err


def test_each_changed_span_or_relation_is_one_correction():
    gold = "[Lasix|drug] for [leg edema|problem], no [rash|problem polarity=negative], on HCC [diet|plan]"
    before = "[Lasix|drug] for leg [edema|problem], no [rash|problem polarity=positive], on [HCC|problem] [diet|plan]"
    after = "[Lasix|drug] for [leg edema|problem], no [rash|problem polarity=positive], on HCC diet"
    reason = "reason", "Lasix", "edema"
    corrections = Corrections([relate(annotate(gold), reason)], [relate(annotate(before))])
    assert corrections.tally([relate(annotate(after), reason)]) == Tally(made=4, reproduced=3, broken=1)
