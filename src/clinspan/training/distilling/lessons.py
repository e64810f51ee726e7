"""The task of giving what the teacher gives."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from random import Random

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from clinspan.core.document import Document
from clinspan.model.backend import ENTITIES, RELATIONS
from clinspan.model.decoding import Floats
from clinspan.model.features import FeatureStack
from clinspan.model.recipe import Recipe
from clinspan.model.relations import Pairing, Pairs
from clinspan.model.tags import OUTSIDE
from clinspan.nn.batch import UNKNOWN, PairTargets, pad
from clinspan.nn.network import Network
from clinspan.pipeline.context import Context, SchemeModel
from clinspan.pipeline.entities import EntityStage
from clinspan.pipeline.network import NetworkStage
from clinspan.text.tokens import Tokens
from clinspan.text.windows import Window
from clinspan.training.augment import Augmenter
from clinspan.training.divergence import divergence
from clinspan.training.examples import collate, collate_pairs, make_batches
from clinspan.training.tasks import Step, encode

# Given spans can lie anywhere, so a token outside every entity still has a little say in the attributes' loss.
_OUTSIDE_WEIGHT = 0.1


@dataclass(frozen=True)
class _Passage:
    words: list[str]
    size: int


@dataclass(frozen=True)
class _Answer:
    """The teacher's, for one passage."""

    outputs: dict[str, Floats]
    pairs: Pairs | None = None
    """Of the spans that it found."""
    related: NDArray[np.int64] | None = None
    """[pairs, relations]: unknown where the labels rule the relation out."""


class Lessons:
    """The teacher reads each of the student's windows as a note, when its step comes, so nothing is stored."""

    def __init__(
        self,
        documents: Sequence[Document],
        teacher: SchemeModel,
        index: int,
        network: Network,
        features: FeatureStack,
        recipe: Recipe,
    ) -> None:
        self._documents, self._network, self._features = list(documents), network, features
        self._batch_size = recipe.training.batch_size
        self._augment = Augmenter(documents, teacher.scheme, recipe.augment)
        self._read, self._decode, self._pairing = NetworkStage(teacher), EntityStage(teacher), Pairing(teacher.scheme)
        self._heads = network.scheme_heads[index]
        # The student starts with the teacher's layer over pairs. Labelled data may then change the student's.
        self._relations = copy.deepcopy(self._heads.relations)

    def steps(self, random: Random) -> list[Step]:
        passages = []
        for document in self._augment(random.sample(self._documents, len(self._documents)), random):
            tokens = self._features.tokenize(document.text)
            for window in self._features.windows(tokens):
                words = [tokens.words[index] for index in window.indices]
                passages.append(_Passage(words, sum(self._features.sizes(words))))
        return [partial(self._loss, batch) for batch in make_batches(passages, self._batch_size, random)]

    def _answer(self, words: list[str]) -> _Answer:
        # Only places among the tokens matter here, so each token is given one character.
        places = range(len(words))
        note = Context(text="", tokens=Tokens(words, list(places), [place + 1 for place in places]))
        self._read(note)
        outputs = {name: scores.copy() for name, scores in note.scores.items()}  # decoding writes in them
        if not note.relation_vectors:
            return _Answer(outputs)
        cores = [vectors[window.core_slice] for window, vectors in note.relation_vectors]
        outputs[RELATIONS] = np.concatenate(cores).astype(np.float32)
        self._decode(note)
        table = self._pairing.table(note.entity_tokens(), [entity.label for entity in note.entities])
        pairs = self._pairing(words, table, Window([], places, places))
        return _Answer(outputs, pairs, np.where(pairs.allowed, 0, UNKNOWN))

    def _loss(self, passages: Sequence[_Passage]) -> Tensor:
        """The loss for each token."""
        device = self._network.device
        answers = [self._answer(passage.words) for passage in passages]
        batch = collate(passages, self._features, device)
        given = dict(zip(self._heads.names, self._heads(encode(self._network, batch)), strict=True))
        taught = {name: pad([answer.outputs[name] for answer in answers]).to(device) for name in given}
        inside = 1 - taught[ENTITIES][batch.mask].softmax(1)[:, OUTSIDE]  # [tokens]
        losses = []
        for name in given:
            student, teacher = given[name][batch.mask], taught[name][batch.mask]  # [tokens, width]
            if name == RELATIONS:
                losses.append(_relative_error(student, teacher))
            elif name == ENTITIES:
                losses.append(divergence(student, teacher).mean())
                # The CRF reads the scores of unlikely tags too, which the divergence hardly sees.
                losses.append(_relative_error(student.log_softmax(1), teacher.log_softmax(1)))
            else:
                losses.append((divergence(student, teacher) * inside.clamp(min=_OUTSIDE_WEIGHT)).mean())
        if pairs := collate_pairs([(answer.pairs, answer.related) for answer in answers], device):
            losses.append(self._pair_loss(given[RELATIONS], taught[RELATIONS], pairs) / len(inside))
        return sum(losses[1:], losses[0])

    def _pair_loss(self, student: Tensor, teacher: Tensor, pairs: PairTargets) -> Tensor:
        assert self._heads.relations
        assert self._relations
        known = pairs.related != UNKNOWN
        given = self._heads.relations.logits(student, pairs)[known]
        taught = self._relations.to(teacher.device).logits(teacher, pairs)[known].detach()
        # A pair is related or not: two classes, the second with the score 0.
        return divergence(*(functional.pad(own.unsqueeze(1), (0, 1)) for own in (given, taught))).sum()


def _relative_error(student: Tensor, teacher: Tensor) -> Tensor:
    """The squared error as a share of the teacher's variance, so that its weight suits any teacher."""
    return functional.mse_loss(student, teacher) / teacher.var(correction=0).clamp(min=1e-6)
