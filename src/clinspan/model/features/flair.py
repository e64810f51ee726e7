"""Words to the characters that a Flair model reads, and the places where it takes each word's states."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveInt

from clinspan.model.features import Features
from clinspan.model.recipe.base import Table
from clinspan.model.recipe.embeddings import FlairConfig
from clinspan.text.tokens import BREAKS

UNKNOWN = 0
_FILE = "options.json"
_MAX_LETTERS = 64


class FlairOptions(Table):
    alphabet: dict[str, NonNegativeInt]
    """The row of each character."""
    directions: tuple[Literal["forward", "backward"], ...] = Field(default=("forward", "backward"), min_length=1)
    start: str = "\n"
    """What the model reads before a window."""
    dimension: PositiveInt
    hidden: PositiveInt
    layers: PositiveInt = 1
    projection: PositiveInt | None = None

    @property
    def characters(self) -> int:
        return 1 + max(self.alphabet.values(), default=UNKNOWN)


def shorten(word: str) -> str:
    """A very long word is read by its two ends, so that a count of tokens bounds the cost."""
    return word if len(word) <= _MAX_LETTERS else word[: _MAX_LETTERS // 2] + word[-_MAX_LETTERS // 2 :]


def spell(words: Sequence[str]) -> tuple[str, list[int], list[int]]:
    """The words with a space between them, though none beside a break, and where each starts and ends."""
    parts, starts, ends = [], [], [0]
    previous = BREAKS[0]
    for word in words:
        gap = "" if word in BREAKS or previous in BREAKS else " "
        letters = shorten(word)
        parts.append(gap + letters)
        starts.append(ends[-1] + len(gap))
        ends.append(starts[-1] + len(letters))
        previous = word
    return "".join(parts), starts, ends[1:]


class Letters:
    def __init__(self, options: FlairOptions) -> None:
        self.options = options

    def sizes(self, words: Sequence[str]) -> list[int]:
        return [1] * len(words)

    def __call__(self, words: Sequence[str]) -> Features:
        """For each direction its characters, and for each word the place of the character just beyond it."""
        text, starts, ends = spell(words)
        start = self.options.start
        features: Features = {}
        for direction in self.options.directions:
            forward = direction == "forward"
            beyond = np.array(ends, np.int64) if forward else len(text) - np.array(starts, np.int64)
            features[direction] = self.rows(f"{start}{text if forward else text[::-1]} ")
            features[f"{direction}_places"] = len(start) + beyond
        return features

    def rows(self, text: str) -> NDArray[np.int64]:
        row = self.options.alphabet.get
        return np.array([row(letter, UNKNOWN) for letter in text], np.int64)

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.options.model_dump_json(), encoding="utf-8")


def load(config: FlairConfig, folder: Path) -> Letters:
    return Letters(FlairOptions.model_validate_json((folder / _FILE).read_bytes()))
