"""Reading what `torch.save` wrote, without running anything that the file names.

`torch.load(weights_only=True)` cannot read pickle protocol 4, in which Flair saves. Here the names in a pickle lead
only to plain containers and to the records below; nothing is imported, and any other name is refused.
"""

import pickle
import struct
from collections import OrderedDict, defaultdict
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import torch
from torch import Tensor

from clinspan.core.errors import ModelError

_MAGIC = 0x1950A86A20F9469CFC6C
_DTYPES = {"Float": torch.float32, "Half": torch.float16, "Double": torch.float64, "Long": torch.int64}


@dataclass
class _Storage:
    dtype: torch.dtype
    content: bytes = b""


@dataclass
class StoredTensor:
    """In the older layout the numbers follow the pickle, so a tensor is built only once the file is read."""

    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def tensor(self) -> Tensor:
        numbers = torch.frombuffer(bytearray(self.storage.content), dtype=self.storage.dtype)
        return numbers.as_strided(self.shape, self.strides, self.offset)


class _Attributes:
    """Takes an object's attributes in place of its class."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: IO[bytes], path: Path, inert: Container[str]) -> None:
        super().__init__(stream)
        self.storages: dict[str, _Storage] = {}
        self._path, self._inert = path, inert

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "builtins.dict": dict,
            "builtins.int": int,
            "builtins.long": int,
            "collections.OrderedDict": OrderedDict,
            "collections.defaultdict": defaultdict,
            "_codecs.encode": lambda text, encoding: text.encode("latin-1"),  # how protocol 2 spells bytes
            "torch._utils._rebuild_tensor_v2": lambda *fields: StoredTensor(*fields[:4]),
            **{f"torch.{kind}Storage": dtype for kind, dtype in _DTYPES.items()},
        }
        full = f"{'builtins' if module == '__builtin__' else module}.{name}"
        if full in self._inert:
            return type(name, (_Attributes,), {})
        if full not in allowed:
            raise ModelError(
                f"{self._path}: its pickle asks for {full}, which no language model needs; nothing was run"
            )
        return allowed[full]

    def persistent_load(self, fields: Any) -> _Storage:
        return self.storages.setdefault(fields[2], _Storage(fields[1]))


def read_torch_pickle(path: Path, inert: Container[str]) -> Any:
    """The saved value, with a `StoredTensor` for each tensor. Objects of `inert` classes keep only their attributes."""
    try:
        with path.open("rb") as stream:
            zipped = stream.read(2) == b"PK"
            stream.seek(0)
            return (_read_zip if zipped else _read_legacy)(stream, path, inert)
    except (pickle.UnpicklingError, BadZipFile, struct.error, EOFError, LookupError, AttributeError) as error:
        raise _damaged(path) from error
    except (TypeError, ValueError, OverflowError, MemoryError) as error:
        raise _damaged(path) from error


def _read_zip(stream: IO[bytes], path: Path, inert: Container[str]) -> Any:
    with ZipFile(stream) as archive:
        root = archive.namelist()[0].partition("/")[0]
        with archive.open(f"{root}/data.pkl") as pickled:
            unpickler = _Unpickler(pickled, path, inert)
            saved = unpickler.load()
        for key, storage in unpickler.storages.items():
            storage.content = archive.read(f"{root}/data/{key}")
    return saved


def _read_legacy(stream: IO[bytes], path: Path, inert: Container[str]) -> Any:
    """Before torch 1.6: five pickles in a row, and then each storage behind its length."""
    magic, _version, _platform, value, keys = (_Unpickler(stream, path, inert) for _ in range(5))
    if magic.load() != _MAGIC:
        raise _damaged(path)
    _version.load()
    _platform.load()
    saved = value.load()
    for key in keys.load():
        storage = value.storages[key]
        storage.content = stream.read(struct.unpack("<Q", stream.read(8))[0] * storage.dtype.itemsize)
    return saved


def _damaged(path: Path) -> ModelError:
    return ModelError(f"{path}: not a model that torch saved, or damaged")
