"""A corpus of any size, read once into temporary files of tokens that training then reads at any place."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count, islice
from math import isqrt
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from clinspan.core.errors import InputError
from clinspan.model.features.flair import shorten
from clinspan.text.tokens import PARAGRAPH_BREAK, tokenize

_MIN_TOKENS = 10
_CHUNK_TOKENS = 256
_MAX_COUNTED_WORDS = 500_000
# No token holds this character. A read is longer than any token.
_END = "\0"
_READ_BYTES = 2048


class Spool:
    """Tokens on disk."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.size = 0
        self.tokens = 0

    def append(self, words: list[str]) -> None:
        self._file.seek(0, os.SEEK_END)
        self.size += self._file.write("".join(word + _END for word in words).encode())
        self.tokens += len(words)

    def words_from(self, offset: int) -> Iterator[str]:
        """The tokens that start at or after a byte, without end: after the last comes the first."""
        if offset:
            self._file.seek(offset - 1)
            offset += self._file.read(_READ_BYTES).index(_END.encode())
        while True:
            offset %= self.size
            self._file.seek(offset)
            whole = self._file.read(_READ_BYTES).rpartition(_END.encode())[0]
            offset += len(whole) + 1
            yield from whole.decode().split(_END)


@dataclass
class SpooledText:
    train: Spool
    held_out: Spool
    words: Counter[str] = field(default_factory=Counter)
    """Of the training text. Rare words are forgotten whenever there are too many."""
    characters: Counter[str] = field(default_factory=Counter)
    digest: str = ""


@contextmanager
def spooled(texts: Iterable[str], folder: Path) -> Iterator[SpooledText]:
    """The files have no name, so the system deletes this copy of the notes even if the process is killed."""
    with TemporaryFile(dir=folder) as train, TemporaryFile(dir=folder) as held_out:
        corpus = SpooledText(Spool(train), Spool(held_out))
        _fill(corpus, texts)
        yield corpus


def _fill(corpus: SpooledText, texts: Iterable[str]) -> None:
    digest, tokens = hashlib.sha256(), _tokens(texts)
    for number in count():
        if not (chunk := list(islice(tokens, _CHUNK_TOKENS))):
            break
        digest.update(_END.join(chunk).encode())
        kept = len(chunk) - _held_out(number, len(chunk))
        corpus.train.append(chunk[:kept])
        corpus.held_out.append(chunk[kept:])
        corpus.words.update(chunk[:kept])
        corpus.characters.update(" ".join(chunk[:kept]))
        if len(corpus.words) > _MAX_COUNTED_WORDS:
            corpus.words = Counter(dict(corpus.words.most_common(_MAX_COUNTED_WORDS // 2)))
    corpus.digest = digest.hexdigest()
    if not corpus.held_out.tokens:
        fault = f"is under {_MIN_TOKENS} tokens" if corpus.train.tokens else "is empty"
        raise InputError(f"the corpus {fault}: there is no text to pretrain on")


def _held_out(number: int, size: int) -> int:
    """How many of a chunk's `size` tokens to hold out. Chunks are numbered from 0.

    The corpus's length is not known until its end, so the held-out chunks lie ever further apart: 9, 25, 49, 81 and
    the other odd squares. That samples every part of any corpus, and takes 5% of 100 chunks but 0.05% of a million.
    """
    if number == 0:
        return size // _MIN_TOKENS  # a tenth, so that even a corpus of one chunk has some held out
    root = isqrt(number)
    is_odd_square = root * root == number and root % 2 == 1
    return size if is_odd_square and root >= 3 else 0


def _tokens(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if words := tokenize(text).words:
            yield from map(shorten, words)
            yield PARAGRAPH_BREAK
