"""Words to the bytes that ELMo's character CNN reads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from clinspan.model.features import Features
from clinspan.model.recipe.base import Table
from clinspan.model.recipe.embeddings import ElmoConfig

# The symbols beyond the 256 bytes, in the order of the published weights.
_OPENING, _CLOSING, _WORD_START, _WORD_END, FILLER = range(256, 261)
CHARACTERS = 261
_FILE = "options.json"


class ElmoOptions(Table):
    dimension: PositiveInt
    """The size of a character's vector."""
    letters: int = Field(ge=3)
    """The places for a word's bytes and its two boundary marks; a longer word is read by its start."""
    filters: tuple[tuple[PositiveInt, PositiveInt], ...] = Field(min_length=1)
    """The width and the number of each kind."""
    activation: Literal["relu", "tanh"] = "relu"
    highways: NonNegativeInt
    hidden: PositiveInt
    projection: PositiveInt
    layers: PositiveInt = 2
    cell_clip: PositiveFloat | None = 3.0
    projection_clip: PositiveFloat | None = 3.0
    skip_connections: bool = True


class WordBytes:
    def __init__(self, options: ElmoOptions) -> None:
        self.options = options

    def sizes(self, words: Sequence[str]) -> list[int]:
        return [1] * len(words)

    def __call__(self, words: Sequence[str]) -> Features:
        """[words + 2, letters]: the window between the marks that open and close a sentence."""
        letters = self.options.letters
        spellings: list[Sequence[int]] = [[_OPENING], *(word.encode()[: letters - 2] for word in words), [_CLOSING]]
        rows = np.full((len(spellings), letters), FILLER, np.int64)
        for row, spelling in zip(rows, spellings, strict=True):
            row[: len(spelling) + 2] = (_WORD_START, *spelling, _WORD_END)
        return {"bytes": rows}

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.options.model_dump_json(), encoding="utf-8")


def load(config: ElmoConfig, folder: Path) -> WordBytes:
    return WordBytes(ElmoOptions.model_validate_json((folder / _FILE).read_bytes()))
