"""What the loop needs of a language model, and the order in which it meets the text.

The kind K lives in `clinspan.training.pretraining.K`, as `create(settings, corpus)`.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from math import ceil, gcd
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from clinspan.training.pretraining.corpus import Spool
from clinspan.training.pretraining.settings import PretrainingSettings

Step = tuple[Tensor, ...]
_SAMPLED_PASSAGES = 64
# Steps of this share of a circle, the golden ratio, leave the most even gaps however many of them are taken.
_GOLDEN = 0.618034


class Objective(nn.Module):
    """A language model with its softmax. `forward(step, state)` gives each prediction's loss and the next state."""

    unit: str
    """What a prediction is of, and so what perplexity is for."""
    lm: nn.Module
    """The part that a tagger uses."""

    def __init__(self, settings: PretrainingSettings) -> None:
        super().__init__()
        self.sequence = settings.sequence
        self.length = settings.sequence * settings.segments

    def passage(self, words: Iterator[str]) -> list[str]:
        """The next words, as many as fill `length`."""
        raise NotImplementedError

    def steps(self, passages: Sequence[list[str]]) -> Iterable[Step]:
        raise NotImplementedError

    def groups(self) -> list[dict[str, Any]]:
        """The optimizer's groups, each clipped by itself. One may have its own `peak` rate and `warmup`."""
        return [{"params": list(self.parameters())}]

    def save(self, folder: Path) -> None:
        raise NotImplementedError


class Passages:
    """A spool cut into passages, in an order that needs no memory and is spread over the whole text at every moment."""

    def __init__(self, spool: Spool, objective: Objective) -> None:
        self._spool, self._objective = spool, objective
        lengths = [len(self._at(index, _SAMPLED_PASSAGES)) for index in range(_SAMPLED_PASSAGES)]
        self.mean_tokens = sum(lengths) / len(lengths)
        self.count = ceil(spool.tokens / self.mean_tokens)
        # A stride with no factor in common with the count meets every passage once before it meets any again.
        self._stride = next(n for n in count(round(_GOLDEN * self.count)) if gcd(n, self.count) == 1)

    def __getitem__(self, index: int) -> list[str]:
        """Any index: each pass after the first is cut at other places."""
        passes_done, turn = divmod(index, self.count)
        passage = turn * self._stride % self.count
        shift = passes_done * _GOLDEN % 1  # a fraction of a passage, by which all of this pass's cuts move
        return self._at(passage + shift, self.count)

    def _at(self, part: float, parts: int) -> list[str]:
        """The passage that starts `part` / `parts` of the way through the spool."""
        return self._objective.passage(self._spool.words_from(int(self._spool.size * part / parts)))
