"""The conditional softmax decoder of Bhatia and others (2019), as the NEAR paper describes it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from clinspan.core.scheme import Scheme
from clinspan.model.recipe import Recipe
from clinspan.model.tags import OUTSIDE, tag_count
from clinspan.nn.batch import Targets
from clinspan.nn.heads import SchemeHeads


class ConditionalSoftmax(SchemeHeads):
    """An LSTM reads each state with the entity tag before it: the gold one in training, and otherwise its own choice.

    A softmax over its output tags entities, and each attribute's softmax reads that output and those probabilities.
    """

    exportable = False

    def __init__(self, width: int, scheme: Scheme, recipe: Recipe) -> None:
        config = recipe.entities
        super().__init__(config.hidden, config.hidden + tag_count(len(scheme.labels)), scheme, recipe)
        # A new encoder's states are faint beside the previous tag, and the decoder would long learn from that alone.
        self.norm = nn.LayerNorm(width)
        self.previous = nn.Embedding(self.tags, config.tag_dimension)
        self.lstm = nn.LSTM(width + config.tag_dimension, config.hidden, batch_first=True)
        self.attributes = nn.ModuleList(self.attribute_heads)

    def forward(self, states: Tensor) -> list[Tensor]:
        lstm = dict(self.lstm.named_parameters())
        weights = [lstm[f"{name}_l0"] for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]
        tags = torch.full((len(states),), OUTSIDE, device=states.device)
        hidden = cell = states.new_zeros(len(states), self.lstm.hidden_size)
        outputs = []
        for state in self.norm(states).unbind(1):
            # One step through the whole LSTM module would cost several times as much as its cell.
            hidden, cell = torch.lstm_cell(torch.cat([state, self.previous(tags)], 1), (hidden, cell), *weights)
            tags = self.linear(hidden).argmax(1)
            outputs.append(hidden)
        return self._scores(torch.stack(outputs, 1))

    def _training_scores(self, states: Tensor, targets: Targets) -> list[Tensor]:
        before = functional.pad(targets.entity_tags.clamp(min=OUTSIDE)[:, :-1], (1, 0), value=OUTSIDE)
        return self._scores(self.lstm(torch.cat([self.norm(states), self.previous(before)], 2))[0])

    def _scores(self, outputs: Tensor) -> list[Tensor]:
        entities = self.linear(outputs).log_softmax(2)  # [batch, tokens, tags]
        conditioned = torch.cat([outputs, entities.exp()], 2)
        return [entities, *(head.linear(conditioned) for head in self.attribute_heads)]

    def _log_likelihood(self, emissions: Tensor, allowed: Tensor, mask: Tensor) -> Tensor:
        return (emissions.masked_fill(~allowed, -torch.inf).logsumexp(2) * mask).sum(1)
