"""Flair: the forward model's state just after a word, and the backward model's just before it."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from clinspan.model.features.flair import FlairOptions, Letters
from clinspan.model.recipe.embeddings import FlairConfig
from clinspan.nn.embeddings import Embedding
from clinspan.nn.lm.flair import FlairLM
from clinspan.nn.lm.storage import load_weights, read_lm
from clinspan.nn.published.flair import read_flair


class Flair(Embedding):
    frozen = True

    def __init__(self, options: FlairOptions) -> None:
        super().__init__()
        self.lm = FlairLM(options).requires_grad_(False)
        self.width = len(options.directions) * self.lm.width

    def encode(self, features: Mapping[str, Tensor], mask: Tensor | None) -> Tensor:
        # Each direction has its characters in reading order, so padding comes last and changes nothing.
        halves = []
        for direction, reader in zip(self.lm.options.directions, self.lm.readers, strict=True):
            states = reader(features[direction])[0]  # [batch, characters, width]
            halves.append(states.gather(1, features[f"{direction}_places"].unsqueeze(2).expand(-1, -1, self.lm.width)))
        return torch.cat(halves, 2)


def create(config: FlairConfig, words: Counter[str]) -> tuple[Letters, Flair]:
    path = Path(config.path).expanduser()
    options, weights = read_lm(path, "flair", FlairOptions) if path.is_dir() else read_flair(path)
    embedding = Flair(options)
    if not config.untrained:
        load_weights(embedding.lm, weights, path)
    return Letters(options), embedding


def restore(config: FlairConfig, featurizer: Letters, folder: Path) -> Flair:
    return Flair(featurizer.options)
