"""Masked language modelling with whole words masked, on text cut into pieces exactly as a tagger cuts it."""

from collections.abc import Iterable, Iterator, Sequence
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer
from transformers.utils import logging

from clinspan.core.atomic import replacing
from clinspan.core.errors import InputError
from clinspan.model.features.transformer import WordPieces
from clinspan.training.pretraining.corpus import SpooledText
from clinspan.training.pretraining.objective import Objective, Step
from clinspan.training.pretraining.settings import MaskedSettings

# BERT's shares of the chosen words: hidden, then swapped for random pieces; the rest stay as they are.
_HIDDEN, _SWAPPED = 0.8, 0.1
# The positions that go to the opening and closing marks and, in RoBERTa, to padding.
_MARKS = 4
_NEW_HEAD = {"peak": 1e-3, "warmup": 5}


class MaskedWords(Objective):
    unit = "masked piece"

    def __init__(self, settings: MaskedSettings, model: Any, tokenizer: Any, untrained: set[str]) -> None:
        super().__init__(settings)
        self.model, self.tokenizer = model, tokenizer
        self.pieces = WordPieces(Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()))
        self.lm = model.base_model
        self._share, self._untrained = settings.masked, untrained

    def passage(self, words: Iterator[str]) -> list[str]:
        taken, pieces = [], 0
        for word in words:
            pieces += self.pieces.sizes([word])[0]
            if pieces > self.length:
                break
            taken.append(word)
        return taken

    def steps(self, passages: Sequence[list[str]]) -> Iterable[Step]:
        yield tuple(pad_sequence(list(rows), batch_first=True) for rows in zip(*map(self._mask, passages), strict=True))

    def _mask(self, words: list[str]) -> Step:
        features = {name: torch.from_numpy(array) for name, array in self.pieces(words).items()}
        ids = features["ids"]
        inputs, chosen = ids.clone(), torch.zeros_like(ids, dtype=torch.bool)
        for word in torch.randperm(len(words))[: max(1, round(self._share * len(words)))]:
            own = slice(features["first"][word], features["last"][word] + 1)
            chosen[own] = True
            if (draw := torch.rand(())) < _HIDDEN:
                inputs[own] = self.tokenizer.mask_token_id
            elif draw < _HIDDEN + _SWAPPED:
                inputs[own] = torch.randint_like(ids[own], self.tokenizer.vocab_size)
        return inputs, features["attended"], chosen, ids

    def forward(self, step: Step, state: None) -> tuple[Tensor, tuple[()]]:
        inputs, attended, chosen, ids = step  # each [batch, pieces]
        # Scoring the vocabulary at every piece would cost as much as a small encoder does.
        decoder = self.model.get_output_embeddings() or nn.Identity()
        with decoder.register_forward_pre_hook(lambda _, states: (states[0][chosen], *states[1:])):
            logits = self.model(input_ids=inputs, attention_mask=attended).logits
        if logits.ndim == 3:  # some heads use their decoder's weights without calling it
            logits = logits[chosen]
        return nn.functional.cross_entropy(logits, ids[chosen], reduction="none").unsqueeze(0), ()

    def groups(self) -> list[dict[str, Any]]:
        """An encoder that was published without its head gets a new one, which must catch up before it can teach."""
        weights = dict(self.model.named_parameters())
        new = [weights.pop(name) for name in list(weights) if name in self._untrained]
        return [{"params": list(weights.values())}, *([{"params": new} | _NEW_HEAD] if new else [])]

    def save(self, folder: Path) -> None:
        with TemporaryDirectory(".draft", ".", folder) as drafts:
            self.tokenizer.save_pretrained(drafts)
            self.model.save_pretrained(drafts)
            # Without its config a folder is no model, so that comes last.
            for path in sorted(Path(drafts).iterdir(), key=lambda path: path.name == "config.json"):
                with replacing(folder / path.name) as draft:
                    path.rename(draft)


def create(settings: MaskedSettings, corpus: SpooledText) -> MaskedWords:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    name = settings.transformer
    case = {} if settings.lowercase is None else {"do_lower_case": settings.lowercase}
    try:
        config = AutoConfig.from_pretrained(name)
        # As under a tagger, attention has no dropout, which would rule out the fused kernel.
        rates = {"hidden_dropout_prob": settings.dropout, "attention_probs_dropout_prob": 0.0}
        config.update({key: rate for key, rate in rates.items() if hasattr(config, key)})
        tokenizer = AutoTokenizer.from_pretrained(name, **case)
        model, loaded = AutoModelForMaskedLM.from_pretrained(
            name, config=config, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"'{name}' could not be loaded as a masked language model ({str(error).splitlines()[0]}) "
            "Name another, or a folder, with --set transformer=NAME"
        ) from error
    if tokenizer.mask_token_id is None:
        raise InputError(f"the tokenizer of '{name}' has no mask token")
    if (limit := getattr(config, "max_position_embeddings", inf) - _MARKS) < settings.sequence:
        raise InputError(f"'{name}' reads at most {limit} pieces: add --set sequence={limit}")
    return MaskedWords(settings, model, tokenizer, set(loaded["missing_keys"]))
