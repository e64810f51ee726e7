"""Documents, models, recipes and unfinished runs of the first release open, and give what they gave then."""

import csv
import hashlib
import json
from importlib import import_module
from pathlib import Path

import pytest
from helpers import read_jsonl

import clinspan
from clinspan.io.reading import read_documents
from clinspan.model.bundle import Bundle
from clinspan.model.recipe import load_recipe

pytestmark = pytest.mark.usefixtures("stored")


def assert_tags_as_it_did(model, tolerance):
    tagger = clinspan.load(model)
    for note in read_documents([Path("tagged.jsonl")]):
        [found], [earlier] = tagger(note.text).entities, note.entities
        assert (found.text, found.label, found.attributes) == (earlier.text, earlier.label, earlier.attributes)
        assert found.score == pytest.approx(earlier.score, abs=tolerance)
        assert found.attribute_scores == pytest.approx(earlier.attribute_scores, abs=tolerance)


@pytest.mark.parametrize("name", ["documents.jsonl", "tagged.jsonl"])
def test_documents_come_back_whole(cli, name):
    assert read_jsonl(cli("convert", name).out) == read_jsonl(Path(name).read_text())


def test_a_model_keeps_its_fingerprint_and_its_results():
    assert Bundle.open("model").fingerprint == hashlib.sha256(Path("model/manifest.json").read_bytes()).hexdigest()
    assert_tags_as_it_did("model", 2e-4)


def test_a_model_knows_what_its_values_mean(cli):
    assert cli("tag", "documents.jsonl", "--model", "model", "-o", "out.csv").status == 0
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        pairs = {(row["assertion"], row["present"].lower()) for row in csv.DictReader(file)}
    assert pairs == {("absent", "false"), ("present", "true")}
    assert clinspan.load("model").scheme.default("assertion") == "present"


def test_a_recipe_means_what_it_did():
    assert load_recipe("recipe.toml") == Bundle.open("model").manifest.recipe


def test_an_unfinished_run_ends_as_the_whole_one_did(cli):
    Path("unfinished-run").rename("cut.partial")
    result = cli("train", "recipe.toml", "--train", "documents.jsonl", "--dev", "documents.jsonl", "-o", "cut")
    assert (result.status, "resuming after 6 epochs" in result.err) == (0, True)
    assert_tags_as_it_did("cut", 5e-3)  # processors round differently


def test_pretraining_goes_on(cli):
    earlier = json.loads(Path("language-model/report.json").read_text())
    settings = [f"--set={key}={value}" for key, value in earlier["settings"].items()]
    result = cli("pretrain", "flair", "documents.jsonl", "-o", "language-model", "--tokens", 200, *settings)
    assert (result.status, f"resuming after {earlier['steps']} steps" in result.err) == (0, True)
    later = json.loads(Path("language-model/report.json").read_text())
    assert later["best"]["perplexity"] < earlier["best"]["perplexity"]


@pytest.mark.parametrize(
    "path",
    [
        *(f"clinspan:{name}" for name in ("load", "tag_frame", "Tagger", "Document", "Entity", "ClinspanError")),
        "clinspan:__version__",
        "clinspan.integrations.spark:tag_spark",
        # An installed copy's entry points name these.
        "clinspan.integrations.spacy:make_component",
        "clinspan.cli:main",
    ],
)
def test_the_manuals_import_paths(path):
    module, name = path.split(":")
    assert hasattr(import_module(module), name)
