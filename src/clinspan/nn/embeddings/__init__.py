"""Embeddings: each gives a vector for every token of a window, and a recipe stacks any list of them.

The embedding of kind K lives in `clinspan.nn.embeddings.K`, which has two functions:

- `create(config, words)` fetches or initialises it for a training corpus with those word counts, and returns
  it with its featurizer.
- `restore(config, featurizer, folder)` builds the same shape from a model folder alone; the weights follow.
"""

from collections.abc import Mapping
from pathlib import Path

from torch import Tensor, nn


class Embedding(nn.Module):
    width: int
    frozen: bool = False
    """Whether `encode` never changes in training, so that its result can be cached."""
    exportable: bool = True
    """Whether ONNX can express it."""

    @property
    def max_window(self) -> int | None:
        """The largest `windows.size` that it can read, if it has a limit."""
        return None

    def encode(self, features: Mapping[str, Tensor], mask: Tensor | None) -> Tensor:
        """[batch, tokens, ...] from the featurizer's arrays. `mask` is [batch, tokens], or None for one window."""
        raise NotImplementedError

    def mix(self, encoded: Tensor) -> Tensor:
        """[batch, tokens, width]: the part that learns on top of a frozen `encode`."""
        return encoded

    def save(self, folder: Path) -> None:
        """Write what `restore` needs beside the weights and the featurizer's files."""
