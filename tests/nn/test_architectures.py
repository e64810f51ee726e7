import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import annotate, toy_notes, write_jsonl

import clinspan
from clinspan.core.scheme import Scheme
from clinspan.model.bundle import Bundle
from clinspan.model.features import FeatureStack
from clinspan.model.onnx_backend import OnnxBackend
from clinspan.model.recipe import load_recipe
from clinspan.model.tags import tag_names
from clinspan.nn.backend import TorchBackend
from clinspan.nn.network import Network
from clinspan.nn.storage import load_network
from clinspan.training.examples import collate, collate_targets, make_examples

ARCHITECTURES = ["n-crf", "crf-smax-tf", "n-crf-tf"]
RECIPES = [*ARCHITECTURES, "conditional-softmax"]
QUICK = ["encoder.hidden=24", "encoder.dropout=0", "epochs=1", "training.batch_size=64", "training.learning_rate=0.015"]
NOTE = annotate(
    "Has [cough|problem polarity=positive modality=factual], [fever|problem polarity=positive modality=factual], "
    "maybe no [chest pain|problem polarity=negative modality=possible] on [aspirin|medication]"
)


def notes():
    """The toy notes, with a second attribute."""
    extra = [
        annotate(f"Maybe [{problem}|problem polarity=positive modality=possible].", f"m{number}")
        for number, problem in enumerate(("fever", "chest pain", "dry cough", "left knee pain") * 2)
    ]
    plain = toy_notes()
    for entity in (entity for note in plain for entity in note.entities if entity.attributes):
        entity.attributes["modality"] = "factual"
    return plain + extra


@pytest.fixture
def train(cli, tmp_path, tiny_transformer):
    def run(name, *overrides, passes=1):
        corpus = write_jsonl(tmp_path / "notes.jsonl", notes())
        sets = [f"--set={override}" for override in (f"transformer={tiny_transformer}", *QUICK, *overrides)]
        data = ["--train", corpus] * passes + ["--dev", corpus]
        return cli("train", f"near/{name}", *data, "-o", tmp_path / "model", *sets)

    return run


@pytest.fixture
def untrained(tiny_transformer):
    def make(name, *overrides):
        torch.manual_seed(0)
        recipe = load_recipe(f"near/{name}", [f"transformer={tiny_transformer}", "encoder.hidden=4", *overrides])
        scheme = Scheme.of("toy", [NOTE])
        features, network = Network.create(recipe, [scheme], Counter(NOTE.text.split()))
        examples = list(make_examples(NOTE, scheme, features, recipe.attributes))
        batch = collate(examples, features, network.device)
        states = network.eval()(batch.features, batch.mask)
        return network.scheme_heads[0], states, collate_targets(examples, scheme, (), network.device), batch.mask

    return make


@pytest.mark.parametrize(
    ("name", "overrides", "exports"),
    [
        *((name, (), True) for name in ARCHITECTURES),
        ("conditional-softmax", ("entities.hidden=32", "attributes.weight=3", "training.learning_rate=0.008"), False),
        ("n-crf-tf", ("encoder.cell=peephole", "attributes.each.polarity.tag_default=false"), False),
    ],
)
def test_a_recipe_trains_a_model_that_tags_and_is_evaluated(train, cli, tmp_path, name, overrides, exports):
    result = train(name, *overrides, passes=30)
    assert result.status == 0, result.err
    model = tmp_path / "model"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "notes.jsonl"]  # no cache is left
    report = json.loads(cli("evaluate", tmp_path / "notes.jsonl", "--model", model, "--json").out)
    assert report["entities"]["f1"] > 95
    for attribute in ("polarity", "modality"):
        assert report["sequences"]["attributes"][attribute]["unusual"]["span"]["f1"] > 90
    tagged = json.loads(cli("tag", "--model", model, "--text", "No chest pain today.").out)
    assert [(e["text"], e["attributes"]["polarity"]) for e in tagged["entities"]] == [("chest pain", "negative")]

    # Whatever annotations a document brings, they do not reach the prediction.
    tagger, gold = clinspan.load(model), annotate("No [chest pain|problem polarity=negative] today.")
    false = annotate("[No|medication] chest [pain today|problem polarity=positive].")
    assert tagger(gold).entities == tagger(false).entities == tagger(gold.text).entities
    wrong = annotate("No [chest pain|problem polarity=positive] today.")
    assert tagger(wrong, keep_spans=True).entities == tagger(gold, keep_spans=True).entities

    assert (model / "model.onnx").exists() == exports
    if exports:
        bundle = Bundle.open(model)
        features = FeatureStack.load(bundle.manifest.recipe, model)
        onnx, reference = OnnxBackend(bundle, 1), TorchBackend(load_network(bundle, features))
        for words in (["x"], ["No", "rash", "."], ["She", "has", "pseudopseudohypoparathyroidism", "and", "µg"] * 6):
            for ours, theirs in zip(
                *(each.outputs(features(words), 0).values() for each in (onnx, reference)), strict=True
            ):
                np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "attributes"), [("n-crf-tf", []), ("conditional-softmax", []), ("crf-smax-tf", ["polarity"])]
)
def test_a_recipe_takes_a_corpus_with_fewer_attributes(train, tmp_path, name, attributes):
    result = train(name, "export=torch", f"schemes.custom.attributes={json.dumps(attributes)}")
    assert result.status == 0, result.err
    assert [attribute.name for attribute in clinspan.load(tmp_path / "model").scheme.attributes] == attributes


@pytest.mark.parametrize(("name", "forced"), [("n-crf", False), *((name, True) for name in RECIPES[1:])])
def test_gold_entity_tags_reach_the_attribute_loss_only_with_teacher_forcing(untrained, name, forced):
    heads, states, targets, mask = untrained(name, "entities.weight=0")
    for weight in heads.parameters():
        torch.nn.init.normal_(weight)
    outside = replace(targets, entity_tags=torch.zeros_like(targets.entity_tags))
    assert (heads.loss(states, targets, mask) != heads.loss(states, outside, mask)) == forced


def test_the_decoder_reads_its_own_previous_choice(untrained):
    heads, states, targets, mask = untrained("conditional-softmax", "attributes.weight=1")
    for weight in heads.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    entities, polarity, modality = heads(states)
    chosen = entities.argmax(2)
    assert len(chosen.unique()) > 1
    # Forced with the tags that it chose freely, it must give the same scores.
    expected = -entities.amax(2).sum()
    for index, scores in enumerate((polarity, modality)):
        expected += torch.nn.functional.cross_entropy(scores[0], targets.attribute_tags[0, :, index], reduction="sum")
    torch.testing.assert_close(heads.loss(states, replace(targets, entity_tags=chosen), mask), expected)


@pytest.mark.parametrize(
    ("name", "weights"), [("n-crf", (0.6, 0.2, 0.2)), ("n-crf-tf", (0.6, 0.2, 0.2)), ("crf-smax-tf", (1, 1, 3))]
)
def test_the_loss_is_the_weighted_sum_of_the_heads(untrained, name, weights):
    def loss(*overrides):
        heads, *arguments = untrained(name, *overrides)
        return heads.loss(*arguments).item()

    keys = "entities.weight", "attributes.weights.polarity", "attributes.weights.modality"
    parts = [loss("entities.sum_over=1", *(f"{key}={int(key == own)}" for key in keys)) for own in keys]
    assert loss() == pytest.approx(np.dot(weights, parts), rel=1e-5)


@pytest.mark.parametrize(
    ("overrides", "names", "expected"),
    [
        (("prefixed=true",), tag_names(["pos", "neg"]), "U-pos U-pos B-neg L-neg"),
        (("prefixed=true", "each.polarity.tag_default=false"), tag_names(["neg"]), "O O B-neg L-neg"),
        (("prefixed=false",), ["O", "pos", "neg"], "pos pos neg neg"),
        (("prefixed=false", "tag_default=false"), ["O", "neg"], "O O neg neg"),
    ],
)
def test_the_options_for_attribute_tags(untrained, overrides, names, expected):
    heads, states, targets, _ = untrained("n-crf", *(f"attributes.{override}" for override in overrides))
    tags = [names[tag] for tag in targets.attribute_tags[0, :, 0]]
    assert heads(states)[1].shape[2] == len(names)
    assert " ".join(tags[index] for index in (1, 3, 7, 8)) == expected
    assert {tags[index] for index in (0, 2, 4, 5, 6, 9, 10)} == {"O"}


@pytest.mark.parametrize(
    ("name", "override", "words"),
    [
        ("n-crf", "encoder.hiden=3", "did you mean 'hidden'"),
        ("n-crf", "encoder.cell=gru", "encoder.cell"),
        ("n-crf", "attributes.each.polarty.prefixed=false", "no attribute 'polarty'; did you mean 'polarity'"),
        ("crf-smax-tf", "attributes.weights.polarty=2", "no attribute 'polarty'; did you mean 'polarity'"),
        ("n-crf", "transformer=/no/such/folder", "'/no/such/folder' could not be loaded"),
        ("n-crf", "windows.size=600", "reads at most 508"),
        ("conditional-softmax", "attributes.head=crf", "needs attributes.head 'softmax'"),
    ],
)
def test_a_bad_recipe_is_refused_before_training(train, tmp_path, name, override, words):
    result = train(name, override)
    assert (result.status, words in result.err) == (2, True), result.err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.jsonl"]


@pytest.mark.parametrize("cased", [True, False])
def test_letter_case_is_kept_only_where_the_vocabulary_has_it(tiny_transformer, tmp_path, cased):
    from transformers import AutoModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "?", "pt", *["Pt"] * cased]
    # Like Bio_ClinicalBERT's, this tokenizer lower-cases unless told not to.
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(tmp_path)
    AutoModel.from_pretrained(tiny_transformer).save_pretrained(tmp_path)
    recipe = load_recipe("near/n-crf", [f"transformer={tmp_path}", "encoder.hidden=4"])
    features, _ = Network.create(recipe, [], Counter())
    assert [pieces[i] for i in features(["Pt", "pt"])["transformer.ids"][1:-1]] == ["Pt" if cased else "pt", "pt"]
