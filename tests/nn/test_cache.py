import stat
from collections import Counter

import pytest
import torch

from clinspan.core.errors import InputError
from clinspan.core.scheme import Scheme
from clinspan.model.recipe import load_recipe
from clinspan.nn.batch import Batch
from clinspan.nn.cache import caching
from clinspan.nn.network import Network

SHORT, LONG, OTHER = ["No", "fever"], ["She", "has", "hepatomegaly", "."], ["No", "cough"]


@pytest.fixture
def build(tiny_transformer):
    def make(*overrides):
        torch.manual_seed(0)
        recipe = load_recipe("near/n-crf", [f"transformer={tiny_transformer}", "encoder.hidden=4", *overrides])
        features, network = Network.create(recipe, [Scheme("toy", ("problem",))], Counter())
        computed = []
        network.stack["transformer"].model.register_forward_hook(
            lambda module, inputs, output: computed.append(len(output.last_hidden_state))
        )

        def states(*windows):
            batch = Batch.of([features(words) for words in windows], list(map(len, windows)), network.device)
            return network.eval()(batch.features, batch.mask if len(windows) > 1 else None)[batch.mask]

        return network, recipe, states, computed

    return make


def test_a_window_is_computed_once_whatever_its_batch(build, tmp_path):
    network, recipe, states, computed = build()
    batches = [(SHORT, LONG), (SHORT,), (LONG, OTHER, SHORT), (OTHER,)]
    expected = [states(*batch) for batch in batches]
    computed.clear()
    with caching(network, recipe, tmp_path):
        torch.testing.assert_close([states(*batch) for batch in batches], expected)
    assert computed == [2, 1]
    assert stat.S_IMODE((tmp_path / "embeddings.sqlite").stat().st_mode) == 0o600


def test_another_run_shares_the_cache_unless_its_frozen_weights_differ(build, tmp_path):
    for overrides, change, windows in (((), 0, [1]), (("encoder.hidden=8",), 0, []), ((), 0.5, [1])):
        network, recipe, states, computed = build(*overrides)
        next(network.stack["transformer"].model.encoder.parameters()).data[0, 0] += change
        with caching(network, recipe, tmp_path):
            states(SHORT)
        assert computed == windows


def test_a_fine_tuned_transformer_is_not_cached(build, tmp_path):
    network, recipe, states, computed = build("embeddings.transformer.frozen=false")
    with caching(network, recipe, tmp_path / "cache"):
        states(SHORT), states(SHORT)
    assert computed == [1, 1]
    assert not (tmp_path / "cache").exists()


def test_a_damaged_cache_is_named(build, tmp_path):
    network, recipe, _, _ = build()
    (tmp_path / "embeddings.sqlite").write_text("not a database" * 100)
    with pytest.raises(InputError, match=r"embeddings\.sqlite.*safe to delete"), caching(network, recipe, tmp_path):
        pass
