"""The head that relates spans. `clinspan.pipeline.relations` repeats `logits` in NumPy."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from clinspan.core.scheme import Scheme
from clinspan.model.recipe.tables import RelationConfig
from clinspan.model.relations import cue_count
from clinspan.nn.batch import UNKNOWN, PairTargets


class RelationHead(nn.Module):
    def __init__(self, width: int, scheme: Scheme, config: RelationConfig) -> None:
        super().__init__()
        self.weight = config.weight
        self.roles = nn.ModuleList(nn.Linear(width, config.width) for _ in ("child", "head", "between"))
        self.cues = nn.Embedding(cue_count(scheme), config.hidden)
        self.hidden = nn.Linear(4 * config.width, config.hidden)
        self.output = nn.Linear(config.hidden, len(scheme.relations))
        nn.init.normal_(self.cues.weight, std=0.1)
        # Most pairs are unrelated. A head that did not start out knowing so would bend the encoder to learn it.
        nn.init.constant_(self.output.bias, -3.0)

    def forward(self, states: Tensor) -> Tensor:
        """[batch, tokens, 3 * width]"""
        return torch.cat([role(states) for role in self.roles], 2)

    def logits(self, vectors: Tensor, pairs: PairTargets) -> Tensor:
        """[pairs, relations], from what `forward` gave."""
        sums = functional.pad(vectors.cumsum(1), (0, 0, 1, 0)).unflatten(2, (3, -1))  # [batch, 1 + tokens, 3, width]
        row, role = pairs.rows.unsqueeze(1), torch.arange(3, device=vectors.device)
        start, end = pairs.bounds.unbind(2)  # [pairs, 3]
        means = (sums[row, end, role] - sums[row, start, role]) / (end - start).clamp(min=1).unsqueeze(2)
        read = torch.cat([means.flatten(1), means[:, 0] * means[:, 1]], 1)
        return self.output((self.hidden(read) + self.cues(pairs.cues).sum(1)).relu())

    def loss(self, vectors: Tensor, pairs: PairTargets) -> Tensor:
        """Summed over the batch. A child can have several heads or none, so each pair is judged alone."""
        known = pairs.related != UNKNOWN
        logits = self.logits(vectors, pairs)[known]
        return functional.binary_cross_entropy_with_logits(logits, pairs.related[known].float(), reduction="sum")
