"""Flair: the forward model's state just after a word, and the backward model's just before it."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn

from clinspan.model.features.flair import FlairOptions, Letters
from clinspan.model.recipe.embeddings import FlairConfig
from clinspan.nn.batch import Batch
from clinspan.nn.embeddings import Embedding
from clinspan.nn.lm.flair import FlairLM
from clinspan.nn.lm.storage import load_weights, read_lm
from clinspan.nn.published.flair import read_flair

# About that of a word vector, so that neither drowns the other at the start.
_LENGTH = 3.0
_SAMPLE_WINDOWS, _SAMPLE_WORDS = 48, 20


class CharacterStates(Embedding):
    """The states of character LSTMs at the two ends of each word."""

    def __init__(self, options: FlairOptions) -> None:
        super().__init__()
        self.lm = FlairLM(options)
        self.width = len(options.directions) * self.lm.width

    def encode(self, features: Mapping[str, Tensor], mask: Tensor | None) -> Tensor:
        # Each direction has its characters in reading order, so padding comes last and changes nothing.
        halves = []
        for direction, reader in zip(self.lm.options.directions, self.lm.readers, strict=True):
            states = reader(features[direction])[0]  # [batch, characters, width]
            halves.append(states.gather(1, features[f"{direction}_places"].unsqueeze(2).expand(-1, -1, self.lm.width)))
        return torch.cat(halves, 2)


class Flair(CharacterStates):
    frozen = True

    def __init__(self, options: FlairOptions) -> None:
        super().__init__(options)
        self.lm.requires_grad_(False)


class CentredFlair(Flair):
    """Every state is taken beside a space, so all share a large offset, which would saturate the gates above."""

    mean: Tensor
    spread: Tensor

    def __init__(self, options: FlairOptions) -> None:
        super().__init__(options)
        self.register_buffer("mean", torch.zeros(self.width))
        self.register_buffer("spread", torch.ones(1))
        self.scale = nn.Parameter(torch.full((1,), _LENGTH))

    def measure(self, letters: Letters, words: Counter[str]) -> None:
        """Take the mean, and the usual distance from it, from words drawn as often as the corpus has them."""
        random, known = Random(0), sorted(words)
        counts = [words[word] for word in known]
        windows = [letters(random.choices(known, counts, k=_SAMPLE_WORDS)) for _ in range(_SAMPLE_WINDOWS)]
        batch = Batch.of(windows, [_SAMPLE_WORDS] * _SAMPLE_WINDOWS, self.mean.device)
        states = self.encode(batch.features, batch.mask).flatten(0, 1)
        self.mean[:] = states.mean(0)
        self.spread[:] = states.var(0).sum().sqrt().clamp(min=1e-6)

    def mix(self, encoded: Tensor) -> Tensor:
        return (encoded - self.mean) * (self.scale / self.spread)


def create(config: FlairConfig, words: Counter[str]) -> tuple[Letters, Flair]:
    path = Path(config.path).expanduser()
    options, weights = read_lm(path, "flair", FlairOptions) if path.is_dir() else read_flair(path)
    letters = Letters(options)
    embedding = restore(config, letters, path)
    if not config.untrained:
        load_weights(embedding.lm, weights, path)
    if words and isinstance(embedding, CentredFlair):
        embedding.measure(letters, words)
    return letters, embedding


def restore(config: FlairConfig, featurizer: Letters, folder: Path) -> Flair:
    return (CentredFlair if config.centred else Flair)(featurizer.options)
