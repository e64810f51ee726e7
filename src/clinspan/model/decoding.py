"""The CRF's best path and marginals, in NumPy. As in training, O stands before and after every sequence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clinspan.model.tags import OUTSIDE, legal_moves

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]

# The note is cut at each token where O leads by this much, and its short stretches are decoded side by side, which
# takes far fewer NumPy calls than one long pass. On the default model's dev data that changes no span and no score.
_CERTAIN = 5.0
_CELLS = 1 << 22
# Keeps a path alive where the scores leave no legal one within the range of a float.
_TINY = 1e-30
# So many steps at `_TINY` stay inside that range, forward and backward together.
_RESCALE_EVERY = 4


class BestPath(NamedTuple):
    """The best path, as one value for each token."""

    tags: Integers
    marginal: Floats
    """The probability of the tag."""
    conditional: Floats
    """The probability of the tag, given the path's tag before it."""

    def probability(self, start: int, end: int) -> float:
        """The probability that these tokens have just these tags."""
        return float(self.marginal[start] * self.conditional[start + 1 : end].prod())


class Decoder:
    def __init__(self, transitions: Floats) -> None:
        """transitions: [from, to]"""
        self._scores = np.where(legal_moves(len(transitions)), transitions, -np.inf).astype(np.float32)
        self._moves = np.exp(self._scores, dtype=np.float64)

    def decode(self, emissions: Floats) -> BestPath:
        """The best path through one note that has O wherever O leads by far. emissions: [tokens, tags]"""
        doubtful = emissions[:, OUTSIDE] - emissions[:, OUTSIDE + 1 :].max(1) < _CERTAIN
        edges = np.flatnonzero(np.diff(doubtful, prepend=False, append=False))
        return self._decode_stretches(emissions, edges[::2], edges[1::2])

    def decode_exactly(self, emissions: Floats, starts: Sequence[int]) -> BestPath:
        """The best path through each of the sequences that begin at `starts`, the first of them at 0."""
        edges = np.array([*starts, len(emissions)])
        return self._decode_stretches(emissions, edges[:-1], edges[1:])

    def _decode_stretches(self, emissions: Floats, firsts: Integers, stops: Integers) -> BestPath:
        path = BestPath(np.zeros(len(emissions), np.int64), np.ones(len(emissions)), np.ones(len(emissions)))
        for starts, lengths in self._batches(firsts, stops - firsts):
            mask = np.arange(lengths[0]) < lengths[:, None]  # [batch, tokens]
            at = np.where(mask, starts[:, None] + np.arange(lengths[0]), 0)
            for whole, part in zip(path, self.decode_batch(emissions[at], mask), strict=True):
                whole[at[mask]] = part[mask]
        return path

    def decode_batch(self, emissions: Floats, mask: NDArray[np.bool_]) -> BestPath:
        """emissions: [batch, tokens, tags]; mask: [batch, tokens], false on padding. The rows are longest first."""
        active = mask.sum(0).tolist()  # [tokens]: the rows that reach each step
        emissions = emissions - emissions.max(2, keepdims=True)
        tags = self._viterbi(emissions, active)
        weights = np.exp(emissions, dtype=np.float64) + _TINY
        alpha, beta = self._forward_backward(weights, active)
        chosen = tags[..., None]
        joint = alpha * beta
        before = np.pad(tags[:, :-1], ((0, 0), (1, 0)), constant_values=OUTSIDE)
        onward = self._moves[before] * weights * beta
        marginal, conditional = (np.take_along_axis(p, chosen, 2)[..., 0] / p.sum(2) for p in (joint, onward))
        return BestPath(tags, marginal, conditional)

    def _batches(self, starts: Integers, lengths: Integers) -> Iterator[tuple[Integers, Integers]]:
        order = np.argsort(-lengths, kind="stable")
        tags = len(self._scores)
        while len(order):
            rows = max(1, _CELLS // (tags * max(tags, int(lengths[order[0]]))))
            yield starts[order[:rows]], lengths[order[:rows]]
            order = order[rows:]

    def _viterbi(self, emissions: Floats, active: list[int]) -> Integers:
        best = np.empty_like(emissions)  # [batch, tokens, tags]: the best score of a path that ends so
        best[:, 0] = self._scores[OUTSIDE] + emissions[:, 0]
        for step, rows in enumerate(active[1:], 1):
            best[:rows, step] = (best[:rows, step - 1, :, None] + self._scores).max(1) + emissions[:rows, step]
        tags = np.zeros((len(emissions), len(active) + 1), np.int64)  # the padding is the closing O
        for step, rows in reversed(list(enumerate(active))):
            tags[:rows, step] = (best[:rows, step] + self._scores.T[tags[:rows, step + 1]]).argmax(1)
        return tags[:, :-1]

    def _forward_backward(self, weights: Floats, active: list[int]) -> tuple[Floats, Floats]:
        """Both are [batch, tokens, tags], and scaled by a factor of their own at each token."""
        alpha, beta = np.ones_like(weights), np.empty_like(weights)
        alpha[:, 0] = self._moves[OUTSIDE] * weights[:, 0]
        beta[:] = self._moves[:, OUTSIDE]
        for step, rows in enumerate(active[1:], 1):
            alpha[:rows, step] = _rescaled(alpha[:rows, step - 1] @ self._moves * weights[:rows, step], step)
        for step, rows in reversed(list(enumerate(active[1:], 1))):
            beta[:rows, step - 1] = _rescaled((weights[:rows, step] * beta[:rows, step]) @ self._moves.T, step)
        return alpha, beta


def _rescaled(weights: Floats, step: int) -> Floats:
    return weights if step % _RESCALE_EVERY else weights / weights.sum(1, keepdims=True)
