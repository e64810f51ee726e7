"""A transformer from the Hugging Face hub or a folder, frozen or fine-tuned."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from clinspan.core.errors import RecipeError
from clinspan.model.features.transformer import CASES, WordPieces
from clinspan.model.recipe.embeddings import TransformerConfig
from clinspan.nn.embeddings import Embedding


class Pooling(nn.Module):
    """The vectors of a word's pieces to one: their scaled sum, and a learned share of the first and of the last."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ends = nn.Parameter(torch.zeros(2, width))

    def forward(self, pieces: Tensor, counts: Tensor) -> Tensor:
        """[batch, pieces, width] and [batch, positions] to [batch, positions, width]"""
        last = counts.cumsum(1) - 1
        counts = counts.clamp(min=1)  # padding has no pieces
        first = last - counts + 1
        sums = pieces.cumsum(1)
        opening, closing = _at(pieces, first), _at(pieces, last)
        total = _at(sums, last) - _at(sums, first) + opening
        return total / counts.float().sqrt().unsqueeze(2) + self.ends[0] * opening + self.ends[1] * closing


class Transformer(Embedding):
    def __init__(self, model: Any, config: TransformerConfig) -> None:
        super().__init__()
        if getattr(model, "pooler", None) is not None:
            model.pooler = None
        self.model = model.requires_grad_(not config.frozen)
        self.width = model.config.hidden_size
        self.frozen = config.frozen
        self.case = None
        if config.case_feature and not config.frozen:
            self.case = nn.Embedding(CASES, model.get_input_embeddings().embedding_dim)
            nn.init.zeros_(self.case.weight)
        self.pooling = None
        if config.pooled:
            self.pooling = Pooling(model.get_input_embeddings().embedding_dim).requires_grad_(not config.frozen)

    @property
    def max_window(self) -> int | None:
        # Up to four positions go to the opening and closing marks and, in RoBERTa, to padding.
        positions = getattr(self.model.config, "max_position_embeddings", None)
        return positions and positions - 4

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.frozen)

    def encode(self, features: Mapping[str, Tensor], mask: Tensor | None) -> Tensor:
        inputs = self.model.get_input_embeddings()(features["ids"])  # [batch, pieces, width]
        if self.pooling is not None:
            inputs = self.pooling(inputs, features["counts"])
        if self.case is not None:
            inputs = inputs + self.case(features["case"])
        attended = None if mask is None else features["attended"]
        states = self.model(inputs_embeds=inputs, attention_mask=attended).last_hidden_state
        if self.pooling is not None:
            return _at(states, features["first"])
        # A word's last piece often holds its kind ("-itis", "-mab"), so both ends speak for it.
        return (_at(states, features["first"]) + _at(states, features["last"])) / 2

    def save(self, folder: Path) -> None:
        self.model.config.to_json_file(folder / "config.json")


def _at(vectors: Tensor, positions: Tensor) -> Tensor:
    """[batch, n, width] from [batch, any, width] and [batch, n]. One window takes a plain look-up in a graph."""
    if len(vectors) == 1:
        return vectors[:, positions[0]]
    return vectors[torch.arange(len(vectors), device=vectors.device).unsqueeze(1), positions]


def create(config: TransformerConfig, words: Counter[str]) -> tuple[WordPieces, Transformer]:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        settings = AutoConfig.from_pretrained(config.name)
        # Dropout on attention costs a fifth of a step on a CPU, as it rules out the fused kernel.
        for key, rate in (("hidden_dropout_prob", config.dropout), ("attention_probs_dropout_prob", 0.0)):
            if hasattr(settings, key):
                setattr(settings, key, rate)
        tokenizer = _tokenizer(config).backend_tokenizer
        model = AutoModel.from_pretrained(config.name, config=settings, dtype=torch.float32)
    except (OSError, ValueError) as error:
        raise RecipeError(
            f"the transformer '{config.name}' could not be loaded ({str(error).splitlines()[0]}) "
            "Name another, or a folder, with --set transformer=NAME"
        ) from error
    return WordPieces(Tokenizer.from_str(tokenizer.to_str()), pooled=config.pooled), Transformer(model, config)


def restore(config: TransformerConfig, featurizer: WordPieces, folder: Path) -> Transformer:
    return Transformer(AutoModel.from_config(AutoConfig.from_pretrained(folder), dtype=torch.float32), config)


def _tokenizer(config: TransformerConfig) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(config.name)
    # An uncased vocabulary must get lower case whatever the recipe says, or each capitalised word would be unknown.
    cased = any(piece.isascii() and piece.isalpha() and not piece.islower() for piece in tokenizer.get_vocab())
    if config.lowercase is None or not cased:
        return tokenizer
    return AutoTokenizer.from_pretrained(config.name, do_lower_case=config.lowercase)
