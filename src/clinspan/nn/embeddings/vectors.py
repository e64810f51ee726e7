"""Word vectors: those of a GloVe or word2vec file, those learned from the training corpus, or the sum of the two.

Learning a correction for the corpus's words, and not the file's table itself, keeps a step's cost independent of the
file's size and leaves the words that training never saw as they were.
"""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from clinspan.core.errors import RecipeError
from clinspan.model.features.vectors import UNKNOWN, WordRows, spellings
from clinspan.model.recipe.embeddings import VectorsConfig
from clinspan.nn.embeddings import Embedding
from clinspan.nn.published.word_vectors import read_vectors

_DIMENSION = 100
_FILE = "shape.json"


class Vectors(Embedding):
    """Never marked `frozen`: a look-up costs less than a cache."""

    def __init__(self, rows: WordRows, width: int, config: VectorsConfig) -> None:
        super().__init__()
        self.width, self.dropout = width, config.dropout
        self.tables = nn.ModuleDict(
            {
                name: nn.Embedding.from_pretrained(torch.zeros(1 + len(words), width), freeze=name == "fixed")
                for name, words in rows.tables.items()
            }
        )

    def encode(self, features: Mapping[str, Tensor], mask: Tensor | None) -> Tensor:
        vectors = []
        for name, table in self.tables.items():
            rows = features[name]  # [batch, tokens]
            if self.training and name == "learned":
                rows = rows.masked_fill(torch.rand(rows.shape, device=rows.device) < self.dropout, UNKNOWN)
            vectors.append(table(rows))
        return sum(vectors[1:], vectors[0])

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps({"width": self.width}), encoding="ascii")


def create(config: VectorsConfig, words: Counter[str]) -> tuple[WordRows, Vectors]:
    learned = {} if config.frozen else {"learned": sorted({spellings(word)[-1] for word in words})}
    if config.path is None:
        if config.frozen:
            raise RecipeError("frozen word vectors need a 'path' to read them from")
        rows = WordRows(learned)
        embedding = Vectors(rows, config.dimension or _DIMENSION, config)
        bound = (3 / embedding.width) ** 0.5
        nn.init.uniform_(embedding.get_parameter("tables.learned.weight"), -bound, bound)
        return rows, embedding
    wanted = {form for word in words for form in spellings(word)}
    known, vectors = read_vectors(Path(config.path).expanduser(), config.max_words, wanted)
    if config.dimension not in (None, vectors.shape[1]):
        raise RecipeError(f"{config.path}: its vectors have {vectors.shape[1]} numbers, not {config.dimension}")
    rows = WordRows({"fixed": known} | learned)
    embedding = Vectors(rows, vectors.shape[1], config)
    embedding.get_parameter("tables.fixed.weight")[1:] = torch.from_numpy(vectors)
    return rows, embedding


def restore(config: VectorsConfig, featurizer: WordRows, folder: Path) -> Vectors:
    return Vectors(featurizer, json.loads((folder / _FILE).read_bytes())["width"], config)
