"""Words to word pieces."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from clinspan.model.features import Features
from clinspan.model.recipe.embeddings import TransformerConfig
from clinspan.text.tokens import GAP, LINE_BREAK, PARAGRAPH_BREAK, TAB, WIDE_GAP

CASES = 5
# Tokenizers drop white space, so a break is spelt as a mark that every vocabulary has and notes seldom use.
_SPELLINGS = {LINE_BREAK: "\u00b6", PARAGRAPH_BREAK: "\u00a7", GAP: "\u00a6", WIDE_GAP: "\u00a4", TAB: "\u00ac"}
# A longer word is read by its two ends: it stays one token, and cannot fill a window alone.
_MAX_PIECES = 12
_MAX_LETTERS = 64


class WordPieces:
    def __init__(self, tokenizer: Tokenizer, *, pooled: bool = False) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer, self._pooled = tokenizer, pooled
        probe = tokenizer.encode("a")
        inner = [index for index, special in enumerate(probe.special_tokens_mask) if not special]
        self._opening, self._closing = probe.ids[: inner[0]], probe.ids[inner[-1] + 1 :]
        self._unknown = tokenizer.encode("?", add_special_tokens=False).ids
        self._read = lru_cache(maxsize=100_000)(self._read_word)

    def sizes(self, words: Sequence[str]) -> list[int]:
        return [len(self._read(word)[0]) for word in words]

    def __call__(self, words: Sequence[str]) -> Features:
        pieces, cases = zip(*map(self._read, words), strict=True)
        sizes = np.array([len(ids) for ids in pieces], dtype=np.int64)
        marks = len(self._opening), len(self._closing)
        features = {"ids": np.array([*self._opening, *chain.from_iterable(pieces), *self._closing], dtype=np.int64)}
        if self._pooled:
            features["counts"] = np.pad(sizes, marks, constant_values=1)
            sizes = np.ones_like(sizes)
        ends = marks[0] + np.cumsum(sizes)
        case = np.zeros(ends[-1] + marks[1], np.int64)
        case[marks[0] : ends[-1]] = np.repeat(cases, sizes)
        # ids: [pieces]; counts (of pieces), case, attended: [positions]; first, last: [words]
        return features | {"case": case, "attended": np.ones_like(case), "first": ends - sizes, "last": ends - 1}

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)

    def _read_word(self, word: str) -> tuple[list[int], int]:
        spelling = _SPELLINGS.get(word, word)
        if len(spelling) > _MAX_LETTERS:
            spelling = spelling[: _MAX_LETTERS // 2] + spelling[-_MAX_LETTERS // 2 :]
        # Byte-level tokenizers mark the start of a word by the space before it.
        ids = self.tokenizer.encode(" " + spelling, add_special_tokens=False).ids or self._unknown
        if len(ids) > _MAX_PIECES:
            ids = ids[: _MAX_PIECES // 2] + ids[-_MAX_PIECES // 2 :]
        return ids, _letter_case(word)


def _letter_case(word: str) -> int:
    if word.islower():
        return 1
    if word.isupper():
        return 2
    if word[1:].islower():
        return 3
    return 0 if word.lower() == word else 4


def load(config: TransformerConfig, folder: Path) -> WordPieces:
    return WordPieces(Tokenizer.from_file(str(folder / "tokenizer.json")), pooled=config.pooled)
