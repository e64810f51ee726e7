"""Holding a network to the answers of the model that it started from."""

import json
from collections.abc import Collection, Sequence
from functools import partial
from itertools import cycle, islice
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from clinspan.core.document import Document
from clinspan.core.resources import shipped
from clinspan.core.scheme import Scheme
from clinspan.model.backend import RELATIONS
from clinspan.model.features import FeatureStack
from clinspan.model.recipe import Recipe
from clinspan.nn.batch import Batch
from clinspan.nn.network import Network
from clinspan.training.divergence import TEMPERATURE, divergence
from clinspan.training.examples import Example, collate, make_batches, make_examples
from clinspan.training.tasks import Step, Task, encode

Output = tuple[int, str]
"""A scheme's place among the heads, and the name of one of its outputs."""

_REHEARSALS_A_STEP = 0.5
# A few notes fill so few batches that a run would end before it had learned them.
_MIN_STEPS_AN_EPOCH = 8


class Keeper:
    """Measures how far the network's old heads have moved from the original model's."""

    def __init__(self, network: Network, original: Network) -> None:
        self.network, self._original = network, original.eval().requires_grad_(False)
        self.outputs = {(index, name) for index, heads in enumerate(original.scheme_heads) for name in heads.names}

    def drift(self, outputs: Collection[Output], batch: Batch, states: Tensor) -> Tensor:
        with torch.no_grad():
            before = encode(self._original.to(states.device), batch)[batch.mask]  # [tokens, width]
        total = states.new_zeros(())
        for index, heads in enumerate(self._original.scheme_heads):
            current = self.network.scheme_heads[index](states[batch.mask][None])
            for name, now, then in zip(heads.names, current, heads(before[None]), strict=True):
                if (index, name) not in outputs:
                    continue
                if name == RELATIONS:  # vectors, not scores
                    total = total + TEMPERATURE**2 * functional.mse_loss(now, then)
                else:
                    total = total + divergence(now[0], then[0]).mean()
        return total


class Rehearsed:
    """A task with further steps on the package's own notes, on which the model must answer as it did."""

    def __init__(self, task: Task, keeper: Keeper, features: FeatureStack, recipe: Recipe) -> None:
        self._task, self._keeper, self._features, self._recipe = task, keeper, features, recipe
        # Checking the annotations, which are not needed, would take longer than an epoch on a few notes.
        files = sorted(shipped("corpus").glob("*/*.jsonl"))
        self._texts = [json.loads(line)["text"] for file in files for line in file.read_bytes().splitlines()]

    def steps(self, random: Random) -> list[Step]:
        steps: list[Step] = []
        while len(steps) < _MIN_STEPS_AN_EPOCH:
            steps += self._task.steps(random)
        count = max(_MIN_STEPS_AN_EPOCH, round(_REHEARSALS_A_STEP * len(steps)))
        batches = make_batches(self._windows(count, random), self._recipe.training.batch_size, random)
        chosen = islice(cycle(random.sample(batches, len(batches))), count)
        return [*steps, *(partial(self._loss, windows) for windows in chosen)]

    def _windows(self, batches: int, random: Random) -> list[Example]:
        """Enough for so many batches, and one from a note, so that a few steps meet many kinds of text."""
        windows, room = [], batches * self._recipe.training.batch_size
        for text in random.sample(self._texts, len(self._texts)):
            examples = make_examples(Document(text), Scheme("", ()), self._features, self._recipe.attributes)
            windows.append(random.choice(list(examples)))
            if (room := room - windows[-1].size) <= 0:
                break
        return windows

    def _loss(self, windows: Sequence[Example]) -> Tensor:
        keeper = self._keeper
        batch = collate(windows, self._features, keeper.network.device)
        return keeper.drift(keeper.outputs, batch, encode(keeper.network, batch))
