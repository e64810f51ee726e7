"""ELMo: a learned mix of the layers of a frozen bidirectional language model."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from clinspan.model.features.elmo import ElmoOptions, WordBytes
from clinspan.model.recipe.embeddings import ElmoConfig
from clinspan.nn.embeddings import Embedding
from clinspan.nn.lm.elmo import ElmoLM
from clinspan.nn.lm.storage import load_weights, read_lm
from clinspan.nn.published.elmo import read_elmo


class Elmo(Embedding):
    frozen = True
    exportable = False

    def __init__(self, options: ElmoOptions) -> None:
        super().__init__()
        self.lm = ElmoLM(options).requires_grad_(False)
        self.width = 2 * options.projection
        self.shares = nn.Parameter(torch.zeros(1 + options.layers))
        self.scale = nn.Parameter(torch.ones(1))

    def encode(self, features: Mapping[str, Tensor], mask: Tensor | None) -> Tensor:
        """[batch, tokens, 1 + layers, width]. Every window starts from a zero state."""
        vectors = self.lm.words(features["bytes"])  # [batch, tokens + 2, projection]
        places = torch.arange(vectors.shape[1], device=vectors.device)
        last = places[-1:, None] if mask is None else mask.sum(1, keepdim=True) + 1
        mirror = torch.where(places <= last, last - places, places).unsqueeze(2).expand_as(vectors)
        outputs, _ = self.lm(torch.stack([vectors, vectors.gather(1, mirror)]))
        layers = [(vectors, vectors), *((forward, backward.gather(1, mirror)) for forward, backward in outputs)]
        return torch.stack([torch.cat(halves, 2) for halves in layers], 2)[:, 1:-1]

    def mix(self, encoded: Tensor) -> Tensor:
        return (encoded * (self.scale * self.shares.softmax(0)).unsqueeze(1)).sum(2)


def create(config: ElmoConfig, words: Counter[str]) -> tuple[WordBytes, Elmo]:
    path = Path(config.path).expanduser()
    if path.is_dir():
        options, weights = read_lm(path, "elmo", ElmoOptions)
    else:
        options, weights = read_elmo(path, Path(config.options).expanduser() if config.options else None)
    embedding = Elmo(options)
    if not config.untrained:
        load_weights(embedding.lm, weights, path)
    return WordBytes(options), embedding


def restore(config: ElmoConfig, featurizer: WordBytes, folder: Path) -> Elmo:
    return Elmo(featurizer.options)
