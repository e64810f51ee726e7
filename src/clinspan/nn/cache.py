"""The output of frozen embeddings, computed once for each window and kept on disk.

An entry's key is a hash of the embedding's settings, its frozen weights and the window's arrays, so no entry can be
stale, and runs may share a cache. The vectors can give away the words behind them: treat the folder as the notes.
"""

import hashlib
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load, save
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from clinspan.core.errors import InputError
from clinspan.core.version import __version__
from clinspan.model.recipe import Recipe
from clinspan.nn.embeddings import Embedding
from clinspan.nn.network import Network

FORMAT = 1


class CachedEncoding:
    """Stands in for one frozen embedding's `encode`."""

    def __init__(self, embedding: Embedding, settings: str, database: sqlite3.Connection) -> None:
        self.cpu_seconds = 0.0
        """Spent on windows that the cache did not have."""
        self._embedding, self._database = embedding, database
        self._identity = hashlib.sha256(f"{FORMAT} {__version__} {settings} {embedding!r}".encode())
        for name, weight in (*embedding.named_parameters(), *embedding.named_buffers()):
            if not weight.requires_grad:
                self._identity.update(name.encode())
                self._identity.update(weight.cpu().contiguous().numpy().data)

    def __call__(self, features: Mapping[str, Tensor], mask: Tensor | None) -> Tensor:
        arrays = {name: features[name].cpu().numpy() for name in sorted(features)}
        device = next(iter(features.values())).device
        lengths = [None] if mask is None else mask.sum(1).tolist()
        keys = [self._key(arrays, row) for row in range(len(lengths))]
        found = [self._read(key, length) for key, length in zip(keys, lengths, strict=True)]
        windows = {row: vectors for row, vectors in enumerate(found) if vectors is not None}
        if rows := [row for row in range(len(keys)) if row not in windows]:
            started = time.process_time()
            # In full precision, so that an entry does not depend on whether training or tagging came to it first.
            with torch.no_grad(), torch.autocast(device.type, enabled=False), self._database:
                missing = {name: array[rows] for name, array in features.items()}
                encoded = self._embedding.encode(missing, None if mask is None else mask[rows]).cpu()
                for row, vectors in zip(rows, encoded, strict=True):
                    windows[row] = vectors[: lengths[row]].contiguous()
                    entry = keys[row], save({"vectors": windows[row]})
                    self._database.execute("INSERT OR REPLACE INTO windows VALUES (?, ?)", entry)
            self.cpu_seconds += time.process_time() - started
        return pad_sequence([windows[row] for row in range(len(keys))], batch_first=True).to(device)

    def _key(self, arrays: Mapping[str, NDArray[Any]], row: int) -> bytes:
        """Of the places and values that are not zero, which are the same in any batch, as a batch pads with zeros."""
        digest = self._identity.copy()
        for name, batch in arrays.items():
            places = batch[row].nonzero()
            digest.update(f"{name} {len(places[0])}".encode())
            digest.update(np.concatenate([*places, batch[row][places]]).data)
        return digest.digest()

    def _read(self, key: bytes, length: int | None) -> Tensor | None:
        entry = self._database.execute("SELECT vectors FROM windows WHERE key = ?", (key,)).fetchone()
        vectors = entry and load(entry[0])["vectors"]
        return vectors if entry and length in (None, len(vectors)) else None


@contextmanager
def caching(network: Network, recipe: Recipe, folder: Path) -> Iterator[list[CachedEncoding]]:
    """Within the block, the network's frozen embeddings go through the cache in `folder`, which the caller removes."""
    frozen = {name: embedding for name, embedding in network.stack.items() if embedding.frozen}
    if not frozen:
        yield []
        return
    path = folder / "embeddings.sqlite"
    folder.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            # A killed process leaves the file whole; waiting for the disk would guard only against a power cut.
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS windows (key BLOB PRIMARY KEY, vectors BLOB)")
            cached = {
                name: CachedEncoding(embedding, recipe.embeddings[name].model_dump_json(), database)
                for name, embedding in frozen.items()
            }
            network.stand_ins = dict(cached)
            yield list(cached.values())
    except sqlite3.Error as error:
        raise InputError(f"{path}: the cache of frozen embeddings failed ({error}); it is safe to delete") from None
    finally:
        network.stand_ins = {}
