"""The CRF's best path and marginals, in NumPy. As in training, O stands before and after every sequence."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clinspan.model.tags import BEGIN, INSIDE, LAST, OUTSIDE, UNIT, legal_moves

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
Link = tuple[slice, slice]
"""The tokens of one step that have a next token, and those next tokens."""

# The note is cut at each token where O leads by this much, and its short stretches are decoded side by side, which
# takes far fewer NumPy calls than one long pass. On the default model's dev data that changes no span.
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
        self._into = self._scores.T.copy()
        self._moves = np.exp(self._scores, dtype=np.float64)

    def decode(self, emissions: Floats) -> BestPath:
        """The best path through one note that has O wherever O leads by far. emissions: [tokens, tags]"""
        doubtful = _lead_of_outside(emissions) < _CERTAIN
        edges = np.flatnonzero(np.diff(doubtful, prepend=False, append=False))
        return self._decode_stretches(emissions, edges[::2], edges[1::2])

    def decode_exactly(self, emissions: Floats, starts: Sequence[int]) -> BestPath:
        """The best path through each of the sequences that begin at `starts`, the first of them at 0."""
        edges = np.array([*starts, len(emissions)])
        return self._decode_stretches(emissions, edges[:-1], edges[1:])

    def _decode_stretches(self, emissions: Floats, firsts: Integers, stops: Integers) -> BestPath:
        path = BestPath(np.zeros(len(emissions), np.int64), np.ones(len(emissions)), np.ones(len(emissions)))
        for starts, lengths in self._batches(firsts, stops - firsts):
            # The first token of every stretch, then the second of each that has one, and so on: no padding.
            step, row = np.nonzero(np.arange(lengths[0])[:, None] < lengths)
            at, active = starts[row] + step, np.bincount(step).tolist()
            scores = emissions[at]  # [tokens, tags]
            scores -= scores.max(1, keepdims=True)
            links = list(_links(active))
            path.tags[at] = tags = self._viterbi(scores, active[0], links)
            weights = np.exp(scores, dtype=np.float64) + _TINY
            alpha, beta = self._forward_backward(weights, active[0], links)
            onward = self._moves[np.where(step > 0, path.tags[at - 1], OUTSIDE)] * weights
            for whole, chances in (path.marginal, alpha * beta), (path.conditional, onward * beta):
                whole[at] = chances[np.arange(len(at)), tags] / chances.sum(1)
        return path

    def _batches(self, starts: Integers, lengths: Integers) -> Iterator[tuple[Integers, Integers]]:
        """The longest come first."""
        order = np.argsort(-lengths, kind="stable")
        tags = len(self._scores)
        while len(order):
            rows = max(1, _CELLS // (tags * max(tags, int(lengths[order[0]]))))
            yield starts[order[:rows]], lengths[order[:rows]]
            order = order[rows:]

    def _viterbi(self, scores: Floats, stretches: int, links: Sequence[Link]) -> Integers:
        best = scores.copy()  # [tokens, tags]: the best score of a path that ends so
        best[:stretches] += self._scores[OUTSIDE]
        for before, after in links:
            best[after] += (best[before, :, None] + self._scores).max(1)
        tags = (best + self._into[OUTSIDE]).argmax(1)  # which holds for a stretch's last token
        for before, after in reversed(links):
            tags[before] = (best[before] + self._into[tags[after]]).argmax(1)
        return tags

    def _forward_backward(self, weights: Floats, stretches: int, links: Sequence[Link]) -> tuple[Floats, Floats]:
        """Both are [tokens, tags], and scaled by a factor of their own at each token."""
        alpha, beta = np.empty_like(weights), np.empty_like(weights)
        alpha[:stretches] = self._moves[OUTSIDE] * weights[:stretches]
        beta[:] = self._moves[:, OUTSIDE]
        for step, (before, after) in enumerate(links, 1):
            alpha[after] = _rescaled(alpha[before] @ self._moves * weights[after], step)
        for step, (before, after) in enumerate(reversed(links), 1):
            beta[before] = _rescaled((weights[after] * beta[after]) @ self._moves.T, step)
        return alpha, beta


def _links(active: Sequence[int]) -> Iterator[Link]:
    """`active` is the number of stretches that reach each step."""
    start = 0
    for earlier, later in pairwise(active):
        yield slice(start, start + later), slice(start + earlier, start + earlier + later)
        start += earlier


def _lead_of_outside(emissions: Floats) -> Floats:
    """[tokens]: by how much O beats every other tag, when each has the best neighbours that it allows.

    A token's own scores would not tell. Training leaves those of I high, since I cannot stand without a B and an L.
    """
    padded = np.full((emissions.shape[1], len(emissions) + 2), -np.inf, np.float32)  # [tags, tokens]
    padded[OUTSIDE], padded[:, 1:-1] = 0, emissions.T
    outside = padded[OUTSIDE]
    begin, inside, last, unit = (padded[OUTSIDE + 1 + place :: 4] for place in (BEGIN, INSIDE, LAST, UNIT))
    alone = np.maximum(outside, unit.max(0))
    ended, unbegun = np.maximum(alone, last.max(0))[:-2], np.maximum(alone, begin.max(0))[2:]
    begun, unended = np.maximum(begin, inside)[:, :-2], np.maximum(inside, last)[:, 2:]
    rivals = (
        ended + begin[:, 1:-1] + unended,
        begun + inside[:, 1:-1] + unended,
        begun + last[:, 1:-1] + unbegun,
        ended + unit[:, 1:-1] + unbegun,
    )
    return ended + outside[1:-1] + unbegun - np.max(rivals, (0, 1))


def _rescaled(weights: Floats, step: int) -> Floats:
    return weights if step % _RESCALE_EVERY else weights / weights.sum(1, keepdims=True)
