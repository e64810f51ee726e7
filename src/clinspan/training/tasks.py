"""What the loop trains on. A task gives an epoch's steps, and a step gives a loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Protocol

import torch
from torch import Tensor

from clinspan.core.document import Document
from clinspan.core.scheme import Scheme
from clinspan.model.features import FeatureStack
from clinspan.model.recipe import Recipe
from clinspan.nn.batch import UNKNOWN, Batch
from clinspan.nn.network import Network
from clinspan.training.augment import Augmenter
from clinspan.training.examples import Example, collate, collate_targets, make_batches, make_examples

Step = Callable[[], Tensor]
Penalty = Callable[[Batch, Tensor], Tensor]
"""A further loss on a batch and its states."""


class Task(Protocol):
    def steps(self, random: Random) -> list[Step]:
        """One epoch's steps, which depend on `random` alone so that a resumed run meets the same ones."""


@dataclass(frozen=True)
class Corpus:
    """The annotated documents of one scheme."""

    scheme: Scheme
    train: list[Document]
    dev: list[Document]
    unannotated: tuple[str, ...] = ()
    """Labels of the scheme that these documents never use, and so say nothing about."""


class Supervised:
    """Learning one scheme from its annotations."""

    def __init__(
        self,
        corpus: Corpus,
        index: int,
        network: Network,
        features: FeatureStack,
        recipe: Recipe,
        penalty: Penalty | None = None,
    ) -> None:
        self._corpus, self._network, self._features, self._recipe = corpus, network, features, recipe
        self._heads = network.scheme_heads[index]
        self._penalty = penalty
        self._augment = Augmenter(corpus.train, corpus.scheme, recipe.augment)

    def steps(self, random: Random) -> list[Step]:
        scheme, train = self._corpus.scheme, self._corpus.train
        passes, rest = divmod(max(1, round(self._recipe.conventions(scheme.name).share * len(train))), len(train))
        documents = train * passes + random.sample(train, rest)
        random.shuffle(documents)
        examples = [
            example
            for document in self._augment(documents, random)
            for example in make_examples(document, scheme, self._features, self._recipe.attributes)
        ]
        return [
            partial(self._loss, batch) for batch in make_batches(examples, self._recipe.training.batch_size, random)
        ]

    def _loss(self, examples: Sequence[Example]) -> Tensor:
        """The loss for each token. That puts a CRF, which scores a sequence, on the scale of a softmax."""
        device = self._network.device
        batch = collate(examples, self._features, device)
        targets = collate_targets(examples, self._corpus.scheme, self._corpus.unannotated, device)
        states = encode(self._network, batch)
        loss = self._heads.loss(states, targets, batch.mask) / (targets.entity_tags != UNKNOWN).sum().clamp(min=1)
        return loss if self._penalty is None else loss + self._penalty(batch, states)


def encode(network: Network, batch: Batch) -> Tensor:
    """The network's states, computed in bf16 where the hardware has it: emulated, it is ten times slower than fp32."""
    device = network.device
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    with torch.autocast(device.type, torch.bfloat16, enabled=native):
        return network(batch.features, batch.mask).float()
