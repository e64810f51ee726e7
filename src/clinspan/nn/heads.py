"""The heads of one scheme: entities, each attribute, and relations."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from clinspan.core.scheme import Attribute, Scheme
from clinspan.model.backend import output_names
from clinspan.model.recipe import Recipe
from clinspan.model.recipe.tables import AttributeConfig
from clinspan.model.tags import OUTSIDE, attribute_tags, tag_count, token_weights
from clinspan.nn.batch import UNKNOWN, Targets
from clinspan.nn.crf import CRF
from clinspan.nn.relations import RelationHead


class AttributeHead(nn.Module):
    """Scores for each token. The three kinds of head differ in their loss and in how a span's scores are pooled."""

    value_tags: Tensor

    def __init__(self, width: int, entity_tags: int, attribute: Attribute, config: AttributeConfig) -> None:
        super().__init__()
        self.kind, self.pooling = config.head, config.pooling
        self.weight = config.weight
        table = attribute_tags(len(attribute.values), prefixed=config.prefixed, tag_default=config.tag_default)
        self.register_buffer("value_tags", torch.from_numpy(table[0].copy()), persistent=False)
        tags = int(table.max()) + 1
        self.linear = nn.Linear(width, tags)
        # A linear layer over [state; one-hot entity tag] is a linear layer over the state plus a row of a table.
        # Kept apart, the row can be added after the entities are decoded, outside the ONNX graph.
        self.forcing = nn.Parameter(torch.zeros(entity_tags, tags)) if config.teacher_forcing else None
        self.crf = CRF(tags, prefixed=config.prefixed) if config.head == "crf" else None

    def loss(self, scores: Tensor, targets: Targets, index: int, mask: Tensor) -> Tensor:
        """The negative log likelihood, summed over the batch. scores: [batch, tokens, tags]"""
        if self.forcing is not None:
            scores = scores + self.forcing[targets.entity_tags.clamp(min=OUTSIDE)]
        tags = targets.attribute_tags[..., index]
        if self.crf is not None:
            return -self.crf.log_likelihood(scores, allowed_tags(tags, scores.shape[2]), mask).sum()
        if self.kind == "softmax":
            return functional.cross_entropy(scores.transpose(1, 2), tags, ignore_index=UNKNOWN, reduction="sum")
        row, start, end = targets.spans.unbind(1)
        by_place = torch.from_numpy(token_weights(np.arange(scores.shape[1]), self.pooling)).to(scores)
        places = torch.arange(scores.shape[1], device=scores.device) - start.unsqueeze(1)  # [spans, tokens]
        weights = by_place[places] * ((places >= 0) & (places < (end - start).unsqueeze(1)))
        means = (scores[..., self.value_tags][row] * weights.unsqueeze(2)).sum(1) / weights.sum(1, keepdim=True)
        return functional.cross_entropy(means, targets.span_values[:, index], ignore_index=UNKNOWN, reduction="sum")


class SchemeHeads(nn.Module):
    """What every kind of entity head shares: tag scores from `width` inputs, and a head for each attribute."""

    exportable = True
    attributes: nn.ModuleList
    """Each kind registers these last: a checkpoint finds the optimizer's state by the order of the parameters."""

    def __init__(self, width: int, attribute_width: int, scheme: Scheme, recipe: Recipe) -> None:
        super().__init__()
        self.names = output_names(scheme)
        self.tags = tag_count(len(scheme.labels))
        self.weight = recipe.entities.weight * recipe.entities.sum_over
        self.linear = nn.Linear(width, self.tags)
        self.attribute_heads = [
            AttributeHead(attribute_width, self.tags, attribute, recipe.attributes.of(attribute.name))
            for attribute in scheme.attributes
        ]
        self.relations = (
            RelationHead(width, scheme, recipe.relations) if recipe.relations and scheme.relations else None
        )

    def forward(self, states: Tensor) -> list[Tensor]:
        """[batch, tokens, width] for each of `names`. No gold tag can reach these."""
        raise NotImplementedError

    def loss(self, states: Tensor, targets: Targets, mask: Tensor) -> Tensor:
        """The weighted sum of the heads' negative log likelihoods, summed over the batch."""
        emissions, *others = self._training_scores(states, targets)
        allowed = allowed_tags(targets.entity_tags, self.tags)
        allowed |= (targets.entity_tags == OUTSIDE).unsqueeze(2) & targets.outside.unsqueeze(1)
        total = -self.weight * self._log_likelihood(emissions, allowed, mask).sum()
        for index, head in enumerate(self.attribute_heads):
            total = total + head.weight * head.loss(others[index], targets, index, mask)
        if self.relations and targets.pairs:
            total = total + self.relations.weight * self.relations.loss(others[-1], targets.pairs)
        return total

    def _training_scores(self, states: Tensor, targets: Targets) -> list[Tensor]:
        return self(states)

    def _log_likelihood(self, emissions: Tensor, allowed: Tensor, mask: Tensor) -> Tensor:
        raise NotImplementedError


class CRFHeads(SchemeHeads):
    def __init__(self, width: int, scheme: Scheme, recipe: Recipe) -> None:
        super().__init__(width, width, scheme, recipe)
        self.crf = CRF(self.tags)
        self.attributes = nn.ModuleList(self.attribute_heads)

    def forward(self, states: Tensor) -> list[Tensor]:
        scores = [self.linear(states), *(head.linear(states) for head in self.attribute_heads)]
        return [*scores, self.relations(states)] if self.relations else scores

    def _log_likelihood(self, emissions: Tensor, allowed: Tensor, mask: Tensor) -> Tensor:
        return self.crf.log_likelihood(emissions, allowed, mask)


def allowed_tags(tags: Tensor, count: int) -> Tensor:
    """[batch, tokens] to [batch, tokens, count]: the gold tag, or every tag where it is unknown."""
    tags = tags.unsqueeze(2)
    return (tags == torch.arange(count, device=tags.device)) | (tags == UNKNOWN)
