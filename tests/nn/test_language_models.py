"""Published files, written here in their layouts. scripts/ has the comparisons with the projects' own code."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from fixtures.published import LETTERS, OPTIONS

from clinspan.core.errors import ModelError
from clinspan.core.resources import shipped
from clinspan.model.recipe import load_recipe
from clinspan.nn.batch import Batch
from clinspan.nn.embeddings import elmo, flair

WORDS = ["No", "f\u00e9ver", "."]


def encode(module, config, *windows):
    featurizer, embedding = module.create(config, Counter())
    batch = Batch.of([featurizer(words) for words in windows], list(map(len, windows)), torch.device("cpu"))
    return embedding.encode(batch.features, batch.mask if len(windows) > 1 else None)


def plain_elmo(arrays, words):
    """The top layer, a word and a direction at a time, straight from the file's arrays."""

    def sigmoid(values):
        return 1 / (1 + np.exp(-values))

    def word_vector(spelling):
        letters = arrays["char_embed"][[258, *spelling, 259, *[260] * (48 - len(spelling))]]
        pooled = []
        for index, (width, _) in enumerate(OPTIONS["char_cnn"]["filters"]):
            kernel = arrays[f"CNN/W_cnn_{index}"][0]
            places = [np.tensordot(letters[at : at + width], kernel) for at in range(51 - width)]
            pooled.append(np.max(places, 0) + arrays[f"CNN/b_cnn_{index}"])
        x = np.concatenate(pooled).clip(0)
        carry, new = (x @ arrays[f"CNN_high_0/W_{n}"] + arrays[f"CNN_high_0/b_{n}"] for n in ("carry", "transform"))
        x = sigmoid(carry) * new.clip(0) + (1 - sigmoid(carry)) * x
        return x @ arrays["CNN_proj/W_proj"] + arrays["CNN_proj/b_proj"]

    def lstm(inputs, way, layer):
        name = f"RNN_{way}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
        output, cell = np.zeros(3), np.zeros(6)
        for x in inputs:
            i, j, f, o = np.split(np.concatenate([x, output]) @ arrays[f"{name}/W_0"] + arrays[f"{name}/B"], 4)
            cell = (sigmoid(f + 1) * cell + sigmoid(i) * np.tanh(j)).clip(-1, 1)
            output = (sigmoid(o) * np.tanh(cell) @ arrays[f"{name}/W_P_0"]).clip(-1, 1)
            yield output + layer * x

    vectors = [word_vector(spelling) for spelling in ([256], *(word.encode() for word in words), [257])]
    forward, backward = (list(lstm(lstm(own, way, 0), way, 1)) for way, own in enumerate([vectors, vectors[::-1]]))
    return np.hstack([forward, backward[::-1]])[1:-1]


def test_elmo_gives_what_its_equations_do(published_elmo):
    config, arrays = published_elmo
    np.testing.assert_allclose(encode(elmo, config, WORDS)[0, :, -1], plain_elmo(arrays, WORDS), atol=1e-4)


def test_elmo_learns_only_its_mix(published_elmo):
    _, embedding = elmo.create(published_elmo[0], Counter())
    layers = torch.randn(1, 2, 3, 6)
    torch.testing.assert_close(embedding.mix(layers), layers.mean(2))
    assert [name for name, weight in embedding.named_parameters() if weight.requires_grad] == ["shares", "scale"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"dim": 6', '"dim": 7', r"do not match the options.*W_0 should be \(6, 28\), but is \(6, 24\)"),
        ('"n_highway": 1', '"n_highway": 0', "no place for CNN_high_0"),
        ('"n_highway": 1', '"n_highway": 2', "CNN_high_1/W_transform.*missing"),
        ('"n_layers"', '"layers"', "lack the key 'n_layers'"),
        ("{", "", "not ELMo's options"),
    ],
)
def test_elmo_options_that_do_not_fit_are_refused(old, new, message, published_elmo, tmp_path):
    (tmp_path / "tiny_options.json").write_text(json.dumps(OPTIONS).replace(old, new))
    with pytest.raises(ModelError, match=message):
        elmo.create(published_elmo[0], Counter())


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    ("forward", "text", "places"), [(True, "\nNo f\u00e9ver . ", [3, 9, 11]), (False, "\n. rev\u00e9f oN ", [11, 8, 2])]
)
def test_flair_takes_the_state_just_beyond_each_word(forward, text, places, zipped, protocol, write_flair):
    saving = {"pickle_protocol": protocol, "_use_new_zipfile_serialization": zipped}
    config, model = write_flair({"is_forward_lm": forward}, **saving)
    rows = torch.tensor([LETTERS.index(letter) if letter in LETTERS else 0 for letter in text])
    torch.testing.assert_close(encode(flair, config, WORDS)[0], model["rnn"](model["encoder"](rows))[0][places])


def test_a_pickle_that_names_code_is_refused_and_not_run(write_flair, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(ModelError, match=r"asks for \w+\.open"):
        flair.create(write_flair({"extra": Touch()})[0], Counter())
    assert not (tmp_path / "ran").exists()


def test_flair_weights_that_do_not_fit_are_refused(write_flair):
    with pytest.raises(ModelError, match=r"lm\.pt: the weights do not match.*\(24, 4\).*\(20, 4\)"):
        flair.create(write_flair({"hidden_size": 6})[0], Counter())


@pytest.fixture(params=["flair", "elmo"])
def published(request, write_flair, published_elmo):
    return (flair, write_flair({"is_forward_lm": False})[0]) if request.param == "flair" else (elmo, published_elmo[0])


def test_a_window_does_not_depend_on_its_batch(published):
    longer = ["\n", "hepatosplenomegaly" * 9, "\n\n", *WORDS]
    torch.testing.assert_close(encode(*published, WORDS, longer)[0, :3], encode(*published, WORDS)[0])


def test_untrained_has_the_shape_and_not_the_weights(published):
    module, config = published
    trained, untrained = (
        encode(module, config.model_copy(update={"untrained": flag}), WORDS) for flag in (False, True)
    )
    assert trained.shape == untrained.shape
    assert not trained.allclose(untrained, atol=0.01)


def test_a_damaged_or_missing_file_is_refused_by_name(published):
    module, config = published
    path = Path(config.path)
    for content in (path.read_bytes()[:900], b"text", b""):
        path.write_bytes(content)
        with pytest.raises(ModelError, match=f"{path.name}.*damaged"):
            module.create(config, Counter())
    path.unlink()
    with pytest.raises(ModelError, match=f"{path.name}: no such"):
        module.create(config, Counter())


def test_the_recipes_stack_what_their_names_say():
    paths = sorted((shipped("recipes") / "contextual").glob("*.toml"))
    assert len(paths) == 11
    for path in paths:
        kinds = {config.kind for config in load_recipe(f"contextual/{path.stem}").embeddings.values()}
        named = {"glove": "vectors", "elmo": "elmo", "flair": "flair", "cnn": "characters", "bert": "transformer"}
        named["multi-task"] = "character_lstm"
        assert kinds - {"vectors"} == {kind for word, kind in named.items() if word in path.stem} - {"vectors"}
        assert ("vectors" in kinds) == path.stem.startswith(("glove", "character", "multi"))
