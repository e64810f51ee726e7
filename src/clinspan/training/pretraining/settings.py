"""The shape and training of each kind of language model. The defaults are the size `small`."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from clinspan.core.errors import InputError, suggest
from clinspan.core.overrides import parse_override
from clinspan.model.recipe.base import Table


class PretrainingSettings(Table):
    sequence: int = Field(ge=2)
    """The characters, words or pieces that one step reads of each passage."""
    segments: PositiveInt
    """The steps that a passage lasts. The LSTMs carry their state from one to the next."""
    batch: PositiveInt
    """Passages read side by side, by all processes together."""
    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: PositiveFloat
    warmup: NonNegativeInt = 30
    """In steps."""
    decay: float = Field(default=0.5, ge=0, le=1)
    """The share of a limited run, at its end, over which the learning rate falls to zero."""
    clip: PositiveFloat = 1.0
    dropout: float = Field(default=0.0, ge=0, lt=1)
    check_every: PositiveInt = 400
    """The most steps between two measurements of held-out perplexity."""
    patience: PositiveInt = 2
    """After this many measurements without a gain, the learning rate is divided by `anneal`."""
    anneal: float = Field(default=4.0, ge=1)
    seed: NonNegativeInt = 0


class FlairSettings(PretrainingSettings):
    sequence: int = Field(default=64, ge=2)
    segments: PositiveInt = 8
    batch: PositiveInt = 32
    learning_rate: PositiveFloat = 5e-3
    characters: int = Field(default=275, ge=2)
    """The most frequent characters are kept; one more row stands for all the others."""
    dimension: PositiveInt = 48
    hidden: PositiveInt = 384
    layers: PositiveInt = 1


class ElmoSettings(PretrainingSettings):
    sequence: int = Field(default=16, ge=2)
    segments: PositiveInt = 5
    batch: PositiveInt = 48
    learning_rate: PositiveFloat = 3e-3
    vocabulary: int = Field(default=20_000, ge=2)
    """The most words that the softmax predicts. The model reads any word."""
    dimension: PositiveInt = 16
    letters: int = Field(default=24, ge=10)
    filters: tuple[tuple[PositiveInt, PositiveInt], ...] = Field(
        default=((1, 16), (2, 32), (3, 64), (4, 64), (5, 80)), min_length=1
    )
    highways: NonNegativeInt = 1
    hidden: PositiveInt = 384
    projection: int = Field(default=128, ge=4)
    layers: PositiveInt = 2


class MaskedSettings(PretrainingSettings):
    sequence: int = Field(default=126, ge=16)
    segments: Literal[1] = 1
    batch: PositiveInt = 8
    learning_rate: PositiveFloat = 1e-4
    warmup: NonNegativeInt = 100
    check_every: PositiveInt = 200
    dropout: float = Field(default=0.1, ge=0, lt=1)
    transformer: str = "sentence-transformers/all-MiniLM-L6-v2"
    lowercase: bool | None = None
    masked: float = Field(default=0.15, gt=0, le=1)
    """The share of words to predict."""


_KINDS: dict[str, type[PretrainingSettings]] = {"flair": FlairSettings, "elmo": ElmoSettings, "masked": MaskedSettings}
_LONG_RUN = {"decay": 0.0, "dropout": 0.1, "check_every": 2000}
_PAPER: dict[str, dict[str, Any]] = {
    "flair": _LONG_RUN
    | {"dimension": 100, "hidden": 2048, "sequence": 250, "segments": 4, "batch": 100}
    | {"optimizer": "sgd", "learning_rate": 20.0, "warmup": 0, "clip": 0.25, "patience": 10},
    "elmo": _LONG_RUN
    | {"letters": 50, "filters": ((1, 32), (2, 32), (3, 64), (4, 128), (5, 256), (6, 512), (7, 1024))}
    | {"hidden": 2048, "projection": 256, "vocabulary": 200_000, "sequence": 20, "segments": 8, "batch": 128}
    | {"learning_rate": 1e-3, "warmup": 1000, "patience": 5},
    "masked": _LONG_RUN
    | {"transformer": "google-bert/bert-base-cased", "sequence": 254, "batch": 32}
    | {"learning_rate": 5e-5, "warmup": 1000, "patience": 5},
}


def choose_settings(kind: str, size: str, overrides: Iterable[str] = ()) -> PretrainingSettings:
    """Overrides are KEY=VALUE."""
    table = _KINDS[kind]
    fields = dict(_PAPER[kind]) if size == "paper" else {}
    for override in overrides:
        key, value = parse_override(override)
        if key not in table.model_fields:
            raise InputError(f"--set {key}: {kind} has no such setting; {suggest(key, table.model_fields)}")
        fields[key] = None if value == "null" else value  # which TOML cannot spell
    try:
        settings = table.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"--set {fault['loc'][0]}: bad value {fault['input']!r}: {fault['msg']}") from None
    if isinstance(settings, ElmoSettings) and max(settings.filters)[0] > settings.letters:
        raise InputError(f"--set filters: none may be wider than letters, which is {settings.letters}")
    return settings
