"""GloVe's text, and word2vec's text and binary (`.bin`), each also gzipped."""

import codecs
import zlib
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from clinspan.core.errors import InputError
from clinspan.core.gzipped import open_bytes

Entry = tuple[bytes, NDArray[np.float32]]


def read_vectors(
    path: Path, limit: int | None = None, wanted: Container[str] = ()
) -> tuple[list[str], NDArray[np.float32]]:
    """The first `limit` words and the `wanted` ones, with their vectors. A repeated word keeps its first."""
    if not path.is_file():
        raise InputError(f"{path}: no such file of word vectors")
    kept: dict[str, NDArray[np.float32]] = {}
    try:
        with open_bytes(path) as stream:
            for index, (spelling, vector) in enumerate(_entries(stream, path)):
                # word2vec cuts long words at a byte count, so published files hold broken characters.
                word = spelling.decode(errors="replace")
                if not np.isfinite(vector).all():
                    raise InputError(f"{path}: vector {index + 1} holds a number that is not finite")
                if limit is None or index < limit or word in wanted:
                    kept.setdefault(word, vector)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{path}: it is damaged, cut short, or not what its name says") from None
    if not kept:
        raise InputError(f"{path}: the file holds no word vectors")
    return list(kept), np.stack(list(kept.values()))


def _entries(stream: IO[bytes], path: Path) -> Iterator[Entry]:
    lines = ((number, line.removeprefix(codecs.BOM_UTF8).split()) for number, line in enumerate(stream, 1))
    rows = (row for row in lines if row[1])
    if (first := next(rows, None)) is None:
        return
    if len(first[1]) != 2 or not all(field.isdigit() for field in first[1]):
        yield from _text(chain([first], rows), len(first[1]) - 1, path)
        return
    count, width = map(int, first[1])
    binary = path.name.lower().removesuffix(".gz").endswith(".bin")
    found = 0
    for entry in _binary(stream, width) if binary else _text(rows, width, path):
        found += 1
        yield entry
    if found != count:
        raise InputError(f"{path}: its first line promises {count} vectors, but it holds {found}")


def _text(rows: Iterable[tuple[int, list[bytes]]], width: int, path: Path) -> Iterator[Entry]:
    for number, fields in rows:
        vector = _numbers(fields[-width:])
        if not width or vector is None:
            raise InputError(
                f"{path}, line {number}: expected a word and {width or 'its'} numbers in UTF-8, with spaces between "
                "them and decimal points (a binary word2vec file must be named .bin)"
            )
        # A word may hold spaces, as some of GloVe's do, but one that ends in a number is a row too long.
        word = fields[:-width]
        if not word or (len(word) > 1 and _numbers(word[-1:]) is not None):
            raise InputError(f"{path}, line {number}: expected {width} numbers, found {len(fields) - 1}")
        yield b" ".join(word), vector


def _numbers(fields: list[bytes]) -> NDArray[np.float32] | None:
    try:
        return np.array(fields, np.float32)
    except ValueError:
        return None


def _binary(stream: IO[bytes], width: int) -> Iterator[Entry]:
    while True:
        word = bytearray()
        while (byte := stream.read(1)) not in (b" ", b""):
            word += byte
        numbers = stream.read(4 * width)
        if not numbers or len(numbers) < 4 * width:
            return
        yield bytes(word.lstrip(b"\n")), np.frombuffer(numbers, "<f4")
