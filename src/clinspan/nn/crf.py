"""A linear-chain CRF. This is its likelihood; `clinspan.model.decoding` has the best path and the marginals."""

import torch
from torch import Tensor, nn

from clinspan.model.tags import OUTSIDE, legal_moves


class CRF(nn.Module):
    """A sequence is read as if O stood before and after it, so O's transitions are its start and end scores."""

    legal: Tensor

    def __init__(self, tags: int, *, prefixed: bool = True) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(tags, tags))  # [from, to]
        legal = torch.from_numpy(legal_moves(tags)) if prefixed else torch.ones(tags, tags, dtype=torch.bool)
        self.register_buffer("legal", legal, persistent=False)

    def log_likelihood(self, emissions: Tensor, allowed: Tensor, mask: Tensor) -> Tensor:
        """[batch]: the log probability of all the paths that keep to `allowed`.

        With one tag allowed at each token this is the usual likelihood; allowing more leaves a token unannotated.
        emissions, allowed: [batch, tokens, tags]; mask: [batch, tokens], false on padding.
        """
        if allowed.shape != emissions.shape or mask.shape != emissions.shape[:2]:
            raise ValueError(
                f"expected allowed {tuple(emissions.shape)} and mask {tuple(emissions.shape[:2])}, "
                f"got {tuple(allowed.shape)} and {tuple(mask.shape)}"
            )
        # Padding is forced to O. That adds the same O-to-O scores to both sums, where they cancel.
        outside = torch.arange(emissions.shape[2], device=emissions.device) == OUTSIDE
        real = mask.unsqueeze(2)
        permitted = torch.cat([torch.where(real, allowed, outside), real | outside])  # [2 * batch, tokens, tags]
        scores = emissions.double().repeat(2, 1, 1).masked_fill(~permitted, -torch.inf)
        kept, every = self._log_sum(scores).chunk(2)
        return (kept - every).float()

    def _log_sum(self, scores: Tensor) -> Tensor:
        # Rescaled probabilities make a step one matrix product, several times faster than logsumexp.
        moves = self.transitions.double().exp() * self.legal
        peaks = scores.detach().amax(2, keepdim=True)
        reach = moves[OUTSIDE]  # [tags], then [batch, tags]
        totals = []
        for weights in (scores - peaks).exp().unbind(1):
            alpha = reach * weights
            totals.append(alpha.sum(1, keepdim=True))
            reach = (alpha / totals[-1]) @ moves
        return torch.cat(totals, 1).log().sum(1) + peaks.sum((1, 2)) + reach[:, OUTSIDE].log()
