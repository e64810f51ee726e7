"""Words to rows of two tables: the vectors of a file, and those learned from the training corpus."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clinspan.model.features import Features
from clinspan.model.recipe.embeddings import VectorsConfig

UNKNOWN = 0
_FILE = "words.json"
_DIGIT = re.compile(r"\d")


def spellings(word: str) -> tuple[str, ...]:
    """The forms under which a word is looked up, from itself to the most general."""
    lower = word.lower()
    return word, lower, _DIGIT.sub("#", lower), _DIGIT.sub("0", lower)


class WordRows:
    def __init__(self, tables: dict[str, list[str]]) -> None:
        self.tables = tables
        self._rows = {name: {word: row for row, word in enumerate(words, 1)} for name, words in tables.items()}

    def sizes(self, words: Sequence[str]) -> list[int]:
        return [1] * len(words)

    def __call__(self, words: Sequence[str]) -> Features:
        forms = [spellings(word) for word in words]
        return {
            name: np.array([next((rows[form] for form in own if form in rows), UNKNOWN) for own in forms], np.int64)
            for name, rows in self._rows.items()
        }

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(self.tables), encoding="ascii")


def load(config: VectorsConfig, folder: Path) -> WordRows:
    return WordRows(json.loads((folder / _FILE).read_bytes()))
