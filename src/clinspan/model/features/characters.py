"""Words to their UTF-8 bytes. Bytes need no vocabulary, so no character is unknown and nothing is kept from notes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clinspan.model.features import Features
from clinspan.model.recipe.embeddings import CharactersConfig

PADDING, _OPENING, _CLOSING = 0, 257, 258
SYMBOLS = 259
# A longer word is read by its two ends, so that one of them cannot widen a whole batch.
_MAX_BYTES = 24


class Spellings:
    def sizes(self, words: Sequence[str]) -> list[int]:
        return [1] * len(words)

    def __call__(self, words: Sequence[str]) -> Features:
        spellings = [_spell(word) for word in words]
        ids = np.full((len(words), max(map(len, spellings))), PADDING, np.int64)  # [words, symbols]
        for row, spelling in zip(ids, spellings, strict=True):
            row[: len(spelling)] = spelling
        return {"ids": ids}

    def save(self, folder: Path) -> None:
        """There is nothing to save."""


def _spell(word: str) -> list[int]:
    data = word.encode()
    if len(data) > _MAX_BYTES:
        data = data[: _MAX_BYTES // 2] + data[-_MAX_BYTES // 2 :]
    return [_OPENING, *(byte + 1 for byte in data), _CLOSING]


def load(config: CharactersConfig, folder: Path) -> Spellings:
    return Spellings()
