from collections import Counter

import numpy as np
import pytest
import torch

from clinspan.model.features.characters import Spellings
from clinspan.model.recipe.embeddings import CharactersConfig
from clinspan.model.recipe.tables import EncoderConfig
from clinspan.nn.batch import Batch
from clinspan.nn.embeddings import characters
from clinspan.nn.encoder import PeepholeLayer, build_encoder


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def by_the_equations(layer, direction, inputs):
    def sigmoid(value):
        return 1 / (1 + np.exp(-value))

    weights = {name: weight[direction].detach().double().numpy() for name, weight in layer.named_parameters()}
    w_xi, w_xc, w_xo = np.split(weights["from_input"].T, 3)
    w_hi, w_hc, w_ho = np.split(weights["from_hidden"].T, 3)
    b_i, b_c, b_o = np.split(weights["bias"][0], 3)
    w_ci, w_co = np.diag(weights["input_peephole"][0]), np.diag(weights["output_peephole"][0])
    h = c = np.zeros(len(b_i))
    states = []
    for x in inputs:
        i = sigmoid(w_xi @ x + w_hi @ h + w_ci @ c + b_i)
        c = (1 - i) * c + i * np.tanh(w_xc @ x + w_hc @ h + b_c)
        o = sigmoid(w_xo @ x + w_ho @ h + w_co @ c + b_o)
        h = o * np.tanh(c)
        states.append(h)
    return np.array(states)


def test_the_peephole_cell_follows_the_papers_equations():
    layer, inputs = PeepholeLayer(5, 3), 2 * torch.randn(7, 5)
    ahead = by_the_equations(layer, 0, inputs.numpy())
    back = by_the_equations(layer, 1, inputs.numpy()[::-1])[::-1]
    np.testing.assert_allclose(layer(inputs[None], None)[0].detach(), np.hstack([ahead, back]), atol=1e-6)


@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize("cell", ["torch", "peephole"])
def test_padding_changes_neither_states_nor_gradients(cell, layers):
    encoder = build_encoder(4, EncoderConfig(kind="bilstm", hidden=3, layers=layers, cell=cell, dropout=0))
    inputs, lengths = torch.randn(3, 6, 4), [6, 1, 4]
    mask = torch.arange(6) < torch.tensor(lengths)[:, None]
    together = encoder(inputs, mask)[mask]
    alone = torch.cat([encoder(row[None, :length], None)[0] for row, length in zip(inputs, lengths, strict=True)])
    torch.testing.assert_close(together, alone)
    gradients = [torch.autograd.grad(states.square().sum(), list(encoder.parameters())) for states in (together, alone)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("kernel", [1, 3, 4])
def test_a_words_character_vector_depends_on_its_spelling_alone(kernel):
    spell, cnn = characters.create(CharactersConfig(kernel=kernel), Counter())
    windows = [["Pt"], ["pt", "hepatosplenomegaly", "Pt", "\u00b5g"]]
    batch = Batch.of([spell(words) for words in windows], [1, 4], torch.device("cpu"))
    vectors = cnn.encode(batch.features, batch.mask)
    alone = cnn.encode({"ids": torch.from_numpy(spell(["Pt"])["ids"])[None]}, None)[0, 0]
    assert vectors.shape == (2, 4, 16)
    torch.testing.assert_close(vectors[0, 0], alone)
    torch.testing.assert_close(vectors[1, 2], alone)
    assert not torch.allclose(vectors[1, 0], alone)


def test_a_very_long_word_is_read_by_its_ends():
    ids = Spellings()(["a" * 100_000 + "itis", "a" * 100_000 + "osis"])["ids"]
    assert ids.shape == (2, 26)
    assert (ids[0] != ids[1]).any()
