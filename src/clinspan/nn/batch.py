"""Windows, padded into tensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from clinspan.model.features import Features

UNKNOWN = -1
"""In a target: not annotated, or context that another window answers for."""


@dataclass(frozen=True)
class Batch:
    features: dict[str, Tensor]
    mask: Tensor  # [batch, tokens], false on padding

    @classmethod
    def of(cls, features: Sequence[Features], lengths: Sequence[int], device: torch.device) -> Batch:
        padded = {key: pad([window[key] for window in features]).to(device) for key in features[0]}
        return cls(padded, (torch.arange(max(lengths)) < torch.tensor(lengths).unsqueeze(1)).to(device))


@dataclass(frozen=True)
class PairTargets:
    """The pairs of gold spans that could be related, as `clinspan.model.relations.Pairs` describes them."""

    rows: Tensor  # [pairs]
    bounds: Tensor  # [pairs, 3, 2]
    cues: Tensor  # [pairs, cues]
    related: Tensor  # [pairs, relations]: 1, 0, or unknown where their labels rule the relation out


@dataclass(frozen=True)
class Targets:
    """The gold annotation of a batch, for one scheme."""

    entity_tags: Tensor  # [batch, tokens]
    attribute_tags: Tensor  # [batch, tokens, attributes]
    spans: Tensor  # [spans, 3]: row, start, end
    span_values: Tensor  # [spans, attributes]
    outside: Tensor  # [batch, tags]: what a token tagged O may really be; more than O if labels were not annotated
    pairs: PairTargets | None = None


def pad(arrays: Sequence[NDArray[Any]], value: int = 0) -> Tensor:
    """Stack arrays along a new first axis, padding every other axis to the longest."""
    shape = np.max([array.shape for array in arrays], axis=0)
    stacked = np.full((len(arrays), *shape), value, dtype=arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(stacked)
