"""A character CNN: filters run over a word's spelling, and each gives its strongest response."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from torch import Tensor, nn

from clinspan.model.features.characters import PADDING, SYMBOLS, Spellings
from clinspan.model.recipe.embeddings import CharactersConfig
from clinspan.nn.embeddings import Embedding


class CharacterCNN(Embedding):
    def __init__(self, config: CharactersConfig) -> None:
        super().__init__()
        self.width = config.filters
        self.symbols = nn.Embedding(SYMBOLS, config.dimension, padding_idx=PADDING)
        self.dropout = nn.Dropout(config.dropout)
        self.filters = nn.Conv1d(config.dimension, config.filters, config.kernel, padding=config.kernel // 2)

    def encode(self, features: Mapping[str, Tensor], mask: Tensor | None) -> Tensor:
        ids = features["ids"]  # [batch, tokens, symbols]
        words = ids.flatten(0, 1)
        # An even kernel gives one position too many.
        responses = self.filters(self.dropout(self.symbols(words)).transpose(1, 2))[:, :, : words.shape[1]]
        # No response is below zero, so zeroed padding never wins: a word's vector does not depend on its neighbours.
        strongest = (responses.relu() * (words != PADDING).unsqueeze(1)).max(2).values  # [batch * tokens, filters]
        return strongest.reshape(ids.shape[0], -1, self.width)


def create(config: CharactersConfig, words: Counter[str]) -> tuple[Spellings, CharacterCNN]:
    return Spellings(), CharacterCNN(config)


def restore(config: CharactersConfig, featurizer: Spellings, folder: Path) -> CharacterCNN:
    return CharacterCNN(config)
