"""The CRF's likelihood, best path and marginals, against the enumeration of every path."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch

from clinspan.model.decoding import Decoder
from clinspan.model.tags import to_spans, to_tags
from clinspan.nn.crf import CRF

TAGS = 9  # two labels
LENGTHS = np.array([4, 3, 1])
MASK = np.arange(4) < LENGTHS[:, None]


def enumerate_paths(emissions, transitions):
    """Every well-formed path with its probability. Well-formed is decided without the product's table of moves."""
    weights = {}
    for path in product(range(TAGS), repeat=len(emissions)):
        if tuple(to_tags(to_spans(path), len(path))) == path:
            moves = sum(transitions[move] for move in pairwise((0, *path, 0)))
            weights[path] = np.exp(moves + emissions[range(len(path)), path].sum(dtype=np.float64))
    return {path: weight / sum(weights.values()) for path, weight in weights.items()}


@pytest.fixture(scope="module", params=range(3))
def case(request):
    random = np.random.default_rng(request.param)
    emissions = random.normal(0, 2, (3, 4, TAGS)).astype(np.float32)
    transitions = random.normal(0, 1, (TAGS, TAGS)).astype(np.float32)
    return emissions, transitions, [enumerate_paths(emissions[row, :n], transitions) for row, n in enumerate(LENGTHS)]


@pytest.mark.parametrize("unannotated", [(), (1,), (0, 2)])
def test_likelihood(case, unannotated):
    emissions, transitions, enumerated = case
    crf = CRF(TAGS)
    crf.transitions.data = torch.tensor(transitions)
    allowed = np.ones(emissions.shape, bool)
    expected = []
    for row, paths in enumerate(enumerated):
        gold = sorted(paths)[len(paths) // 2]
        known = [step for step in range(len(gold)) if step not in unannotated]
        allowed[row, known] = np.eye(TAGS, dtype=bool)[[gold[step] for step in known]]
        expected.append(sum(p for path, p in paths.items() if all(path[step] == gold[step] for step in known)))
    found = crf.log_likelihood(*map(torch.tensor, (emissions, allowed, MASK)))
    np.testing.assert_allclose(found.detach(), np.log(expected), atol=1e-4)


def test_best_path_and_marginals(case):
    emissions, transitions, enumerated = case
    decoder = Decoder(transitions)
    starts = [0, 4, 7]
    joined = decoder.decode_exactly(emissions[MASK], starts)
    for row, (first, paths) in enumerate(zip(starts, enumerated, strict=True)):
        best = max(paths, key=paths.get)
        alone = decoder.decode(emissions[row, : len(best)])
        assert tuple(joined.tags[first : first + len(best)]) == tuple(alone.tags) == best
        for start, end in product(range(len(best) + 1), repeat=2):
            if start < end:
                expected = sum(p for path, p in paths.items() if path[start:end] == best[start:end])
                batched = joined.probability(first + start, first + end)
                assert [alone.probability(start, end), batched] == pytest.approx([expected] * 2, abs=1e-5)


@pytest.mark.parametrize(("lead", "is_cut"), [(4.9, False), (5.1, True)])
def test_a_note_is_cut_where_o_leads_by_five_even_if_i_alone_scores_high(lead, is_cut):
    emissions = np.full((5, TAGS), -20, np.float32)
    emissions[:, 0] = 0
    emissions[2, [2, 4]] = 3, -lead  # I and U
    assert (Decoder(np.zeros((TAGS, TAGS))).decode(emissions).marginal[2] == 1) == is_cut


def test_no_cut_falls_inside_a_span_that_its_ends_make_certain():
    emissions = np.full((3, TAGS), -20, np.float32)
    emissions[[0, 1, 1, 2], [1, 0, 2, 3]] = 0, 0, -6, 0
    assert Decoder(np.zeros((TAGS, TAGS))).decode(emissions).tags.tolist() == [1, 2, 3]


def test_cutting_keeps_the_best_path():
    random = np.random.default_rng(0)
    emissions = random.normal(0, 1, (300, TAGS)).astype(np.float32)
    leading = random.random(300) < 0.2
    emissions[leading, 0] += 12
    decoder = Decoder(random.normal(0, 0.5, (TAGS, TAGS)))
    found, whole = decoder.decode(emissions), decoder.decode_exactly(emissions, [0])
    assert found.tags.tolist() == whole.tags.tolist()
    # A cut takes O for certain, which costs the few hundredths that the other tags had left.
    np.testing.assert_allclose(found.marginal, whole.marginal, atol=0.05)
    assert (found.marginal == 1).tolist() == leading.tolist()


def test_long_sequences_with_extreme_scores_stay_finite():
    emissions = (torch.randn(1, 2000, TAGS, generator=torch.Generator().manual_seed(0)) * 30).requires_grad_()
    allowed = (torch.arange(TAGS) == 0).expand(1, 2000, TAGS)
    likelihood = CRF(TAGS).log_likelihood(emissions, allowed, torch.ones(1, 2000, dtype=torch.bool))
    likelihood.backward()
    assert likelihood.isfinite()
    assert emissions.grad.isfinite().all()
    assert np.isfinite(Decoder(np.zeros((TAGS, TAGS))).decode(emissions[0].detach().numpy()).marginal).all()


def test_a_wrong_shape_is_named():
    with pytest.raises(ValueError, match=r"expected allowed \(1, 2, 9\).*got \(1, 3, 9\)"):
        CRF(TAGS).log_likelihood(torch.zeros(1, 2, TAGS), torch.ones(1, 3, TAGS).bool(), torch.ones(1, 2).bool())
