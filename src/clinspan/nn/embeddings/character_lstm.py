"""A character BiLSTM over the whole window: Flair's shape, learned with the tagger and not pretrained."""

from collections import Counter
from pathlib import Path

from clinspan.model.features.flair import FlairOptions, Letters
from clinspan.model.recipe.embeddings import CharacterLstmConfig
from clinspan.nn.embeddings.flair import CharacterStates


def create(config: CharacterLstmConfig, words: Counter[str]) -> tuple[Letters, CharacterStates]:
    alphabet = {letter: row for row, letter in enumerate(sorted(set("\n ").union(*words)), 1)}
    options = FlairOptions(alphabet=alphabet, dimension=config.dimension, hidden=config.hidden)
    return Letters(options), CharacterStates(options)


def restore(config: CharacterLstmConfig, featurizer: Letters, folder: Path) -> CharacterStates:
    return CharacterStates(featurizer.options)
