"""Featurizers: each turns a window's words into the arrays that one embedding reads. They need no torch.

The embedding of kind K has its featurizer in `clinspan.model.features.K`, as `load(config, folder)`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from clinspan.model.recipe import Recipe
from clinspan.text.tokens import Tokens, tokenize
from clinspan.text.windows import Window, cut_windows

Features = dict[str, NDArray[np.int64]]


class Featurizer(Protocol):
    def sizes(self, words: Sequence[str]) -> list[int]:
        """The positions that each word takes in a window."""

    def __call__(self, words: Sequence[str]) -> Features:
        """The arrays of one window, with no batch axis. A batch pads every axis with 0."""

    def save(self, folder: Path) -> None: ...


class FeatureStack:
    """The featurizers of a recipe's embeddings. An array's key is `EMBEDDING.ARRAY`."""

    def __init__(self, featurizers: Mapping[str, Featurizer], recipe: Recipe) -> None:
        self.featurizers = dict(featurizers)
        self._windows, self._rules = recipe.windows, recipe.tokens.rules

    @classmethod
    def load(cls, recipe: Recipe, folder: Path) -> FeatureStack:
        featurizers = {
            name: import_module(f"{__name__}.{config.kind}").load(config, folder / name)
            for name, config in recipe.embeddings.items()
        }
        return cls(featurizers, recipe)

    def save(self, folder: Path) -> None:
        for name, featurizer in self.featurizers.items():
            (folder / name).mkdir(exist_ok=True)
            featurizer.save(folder / name)

    def sizes(self, words: Sequence[str]) -> list[int]:
        each = [featurizer.sizes(words) for featurizer in self.featurizers.values()]
        return each[0] if len(each) == 1 else list(map(max, *each))

    def tokenize(self, text: str) -> Tokens:
        return tokenize(text, self._rules)

    def windows(self, tokens: Tokens) -> Iterator[Window]:
        return cut_windows(tokens, self.sizes(tokens.words), **dict(self._windows))

    def __call__(self, words: Sequence[str]) -> Features:
        return {
            f"{name}.{key}": array
            for name, featurizer in self.featurizers.items()
            for key, array in featurizer(words).items()
        }
