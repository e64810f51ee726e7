"""The pairs of spans in a window that could be related, and what the layout between them shows.

The network gives each token three vectors: as a child, as a head, and as a word between the two. A small layer reads
those of a pair together with its cues. Training and tagging both take their pairs from here.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clinspan.core.scheme import Scheme
from clinspan.text.tokens import GAP, LINE_BREAK, PARAGRAPH_BREAK, TAB, WIDE_GAP
from clinspan.text.windows import Window

Integers = NDArray[np.int64]

_MOST_SPANS_APART = 40
_DISTANCES = (1, 2, 3, 4, 6, 9, 13, 20, 32, 64)
# The kinds of token that are counted between a pair.
_DIVIDERS = {LINE_BREAK: 1, PARAGRAPH_BREAK: 2, WIDE_GAP: 3, GAP: 4, TAB: 4, ".": 5, ",": 6, ";": 7, "\u2022": 7}
_DIVIDER_KINDS = max(_DIVIDERS.values())
_MOST_COUNTED = 4
_COUNTS = 3 + _DIVIDER_KINDS
_RUN_STATES = 5


class Pairs(NamedTuple):
    spans: Integers
    """[pairs, 2]: the head's and the child's place among the note's spans."""
    bounds: Integers
    """[pairs, 3, 2]: in the window, the half-open tokens of the child, of the head, and between the two."""
    cues: Integers
    """[pairs, cues]: rows of one table with `cue_count` rows."""
    allowed: NDArray[np.bool_]
    """[pairs, relations]"""


def cue_count(scheme: Scheme) -> int:
    return 2 * sum(_cue_sizes(scheme))


def _cue_sizes(scheme: Scheme) -> list[int]:
    return [len(scheme.labels), len(scheme.labels), len(_DISTANCES) + 1, _RUN_STATES, *[_MOST_COUNTED + 1] * _COUNTS]


class Pairing:
    def __init__(self, scheme: Scheme) -> None:
        self._kinds = {label: kind for kind, label in enumerate(scheme.labels)}
        # [head, child, relation]. The last row and column are for the labels that the scheme lacks.
        self._allowed = np.zeros((len(self._kinds) + 1, len(self._kinds) + 1, len(scheme.relations)), bool)
        for index, relation in enumerate(scheme.relations):
            for head, child in relation.pairs:
                self._allowed[self._kinds[head], self._kinds[child], index] = True
        self._relatable = self._allowed.sum(2) > 0
        sizes = _cue_sizes(scheme)
        self._first_rows = np.cumsum(sizes) - sizes

    def table(self, ranges: Sequence[range], labels: Sequence[str]) -> Integers:
        """[3, spans]: the start, end and kind of a note's spans, which must be in the order of their starts."""
        kinds = [self._kinds.get(label, len(self._kinds)) for label in labels]
        return np.array([[tokens.start for tokens in ranges], [tokens.stop for tokens in ranges], kinds], np.int64)

    def __call__(self, words: Sequence[str], table: Integers, window: Window) -> Pairs:
        """The pairs that a window answers for: their later span starts in its core. `words` are the note's."""
        body = window.body
        first, answered, stop = np.searchsorted(table[0], (body.start, window.core.start, window.core.stop))
        starts, ends, kinds = table[:, first:stop]
        starts, ends = starts - body.start, ends.clip(max=body.stop) - body.start
        later = np.arange(answered - first, len(kinds)).repeat(_MOST_SPANS_APART)
        earlier = later - 1 - np.arange(len(later)) % _MOST_SPANS_APART
        earlier, later = earlier[earlier >= 0], later[earlier >= 0]
        head, child = np.concatenate([earlier, later]), np.concatenate([later, earlier])
        relatable = self._relatable[kinds[head], kinds[child]]
        head, child = head[relatable], child[relatable]
        earlier, later = np.minimum(head, child), np.maximum(head, child)
        left, right = np.minimum(ends[earlier], starts[later]), starts[later]

        spans_before = _running_counts(kinds, len(self._relatable))
        spans_between = spans_before[later] - spans_before[earlier + 1]  # [pairs, kinds]
        dividers = np.array([_DIVIDERS.get(word, 0) for word in words[body.start : body.stop]])
        dividers_before = _running_counts(dividers, _DIVIDER_KINDS + 1)[:, 1:]
        rows = np.arange(len(head))
        counts = np.column_stack(
            [
                (spans_between * self._relatable[:, kinds[child]].T).sum(1),  # rival heads of any label
                spans_between[rows, kinds[head]],
                spans_between[rows, kinds[child]],
                dividers_before[right] - dividers_before[left],
            ]
        )
        distance = np.searchsorted(_DISTANCES, right - left, "right")
        cues = np.column_stack(
            [kinds[head], kinds[child], distance, _run_state(kinds, head, child), counts.clip(max=_MOST_COUNTED)]
        )
        bounds = np.column_stack([starts[child], ends[child], starts[head], ends[head], left, right])
        return Pairs(
            spans=np.column_stack([head, child]) + first,
            bounds=bounds.reshape(-1, 3, 2) + len(window.headings),
            # Each cue has one row for a head before its child, and one for a head after it.
            cues=2 * (cues + self._first_rows) + (head > child)[:, None],
            allowed=self._allowed[kinds[head], kinds[child]],
        )


def _running_counts(kinds: Integers, count: int) -> Integers:
    """[items + 1, count]: how many of each kind come before each item."""
    counts = np.zeros((len(kinds) + 1, count), np.int64)
    counts[np.arange(len(kinds)) + 1, kinds] = 1
    return counts.cumsum(0)


def _run_state(kinds: Integers, head: Integers, child: Integers) -> Integers:
    """For "respectively" lists and grids: whether the two have the same place in runs of their labels that match."""
    opens = np.diff(kinds, prepend=-1) != 0
    run = opens.cumsum() - 1
    place, length = np.arange(len(kinds)) - np.flatnonzero(opens)[run], np.bincount(run)[run]
    aligned, matching = place[child] % length[head] == place[head], length[child] % length[head] == 0
    return np.where(length[head] > 1, 1 + aligned + 2 * matching, 0)
