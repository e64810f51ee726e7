"""The one network that every recipe describes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor, nn

from clinspan.core.errors import RecipeError
from clinspan.core.scheme import Scheme
from clinspan.model.features import FeatureStack
from clinspan.model.recipe import Recipe
from clinspan.nn.conditional_softmax import ConditionalSoftmax
from clinspan.nn.embeddings import Embedding
from clinspan.nn.encoder import build_encoder
from clinspan.nn.heads import CRFHeads, SchemeHeads


class Network(nn.Module):
    def __init__(self, recipe: Recipe, schemes: Sequence[Scheme], embeddings: Mapping[str, Embedding]) -> None:
        super().__init__()
        for name, embedding in embeddings.items():
            size, limit = recipe.windows.size, embedding.max_window
            if limit is not None and size > limit:
                raise RecipeError(f"windows.size is {size}, but the embedding '{name}' reads at most {limit}")
        self.stack = dict(embeddings)
        self.embeddings = nn.ModuleDict()
        # Its own `update` refuses the names of its methods, and "forward" is a natural one for a Flair model.
        self.embeddings._modules.update(self.stack)
        self.stand_ins: dict[str, Callable[[Mapping[str, Tensor], Tensor | None], Tensor]] = {}
        """Called in place of these embeddings' `encode`, while `clinspan.nn.cache.caching` lasts."""
        self.encoder = build_encoder(sum(embedding.width for embedding in embeddings.values()), recipe.encoder)
        self.dropout = nn.Dropout(recipe.encoder.dropout)
        kind = CRFHeads if recipe.entities.head == "crf" else ConditionalSoftmax
        self.scheme_heads: list[SchemeHeads] = [kind(self.encoder.width, scheme, recipe) for scheme in schemes]
        self.heads = nn.ModuleList(self.scheme_heads)

    @classmethod
    def create(cls, recipe: Recipe, schemes: Sequence[Scheme], words: Counter[str]) -> tuple[FeatureStack, Network]:
        """An untrained network for a corpus with these word counts."""
        featurizers, embeddings = {}, {}
        for name, config in recipe.embeddings.items():
            module = import_module(f"clinspan.nn.embeddings.{config.kind}")
            featurizers[name], embeddings[name] = module.create(config, words)
        return FeatureStack(featurizers, recipe), cls(recipe, schemes, embeddings)

    @classmethod
    def restore(cls, recipe: Recipe, schemes: Sequence[Scheme], features: FeatureStack, folder: Path) -> Network:
        """A network in the shape of a model folder, ready to take its weights."""
        embeddings = {}
        for name, config in recipe.embeddings.items():
            module = import_module(f"clinspan.nn.embeddings.{config.kind}")
            embeddings[name] = module.restore(config, features.featurizers[name], folder / name)
        return cls(recipe, schemes, embeddings)

    @property
    def exportable(self) -> bool:
        return all(part.exportable for part in (*self.stack.values(), self.encoder, *self.scheme_heads))

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, features: Mapping[str, Tensor], mask: Tensor | None = None) -> Tensor:
        """[batch, tokens, width]: the states that the heads read. Without a mask, the batch is one window."""
        vectors = []
        for name, embedding in self.stack.items():
            own = {key.partition(".")[2]: array for key, array in features.items() if key.startswith(f"{name}.")}
            vectors.append(embedding.mix(self.stand_ins.get(name, embedding.encode)(own, mask)))
        return self.dropout(self.encoder(torch.cat(vectors, 2), mask))
