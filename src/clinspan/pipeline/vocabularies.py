"""The user's own vocabularies: reading their files, and keeping their indexes between runs."""

from __future__ import annotations

import hashlib
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clinspan.core.errors import InputError
from clinspan.io.base import ignore
from clinspan.terms.index import Index
from clinspan.terms.indexing import writing_index
from clinspan.terms.own import athena
from clinspan.terms.own.table import index_table
from clinspan.terms.terminology import Terminology
from clinspan.terms.words import rules_digest

VocabularyPaths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
CACHE_VARIABLE = "CLINSPAN_CACHE"
_FORMAT = 1
"""Raise it with any change to what an index holds. It is part of the file's name, so no release opens another's."""
_QUICK_BYTES = 1_000_000


@dataclass(frozen=True)
class Vocabularies:
    """Their indexes, the first of which is asked first."""

    indexes: tuple[Path, ...]

    @classmethod
    def read(cls, paths: VocabularyPaths, say: Callable[[str], None] = ignore) -> Vocabularies | None:
        """Each is indexed unless it has been. `say` is told of that, since a large one takes minutes."""
        given = [paths] if isinstance(paths, str | os.PathLike) else paths or ()
        return cls(tuple(_indexed(Path(path), say) for path in given)) if given else None

    @property
    def fingerprint(self) -> str:
        """Of their content, wherever they lie."""
        return ",".join(Index(path).about["content"] for path in self.indexes)


def terminology_of(vocabularies: Vocabularies | None) -> Terminology:
    return Terminology([Index(path) for path in vocabularies.indexes] if vocabularies else ())


def source_files(source: Path) -> list[Path]:
    if not (source.is_file() or source.is_dir()):
        raise InputError(f"{source}: no such vocabulary; it is a table of codes and names, or a folder from Athena")
    return list(athena.files(source).values()) if source.is_dir() else [source]


def _indexed(source: Path, say: Callable[[str], None]) -> Path:
    from platformdirs import user_cache_path

    try:
        files = source_files(source)
        # Hashing gigabytes would delay every run, so a change is told by size and time, as make and Git tell it.
        stamps = [(path.name, (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path in files]
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None
    folder = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("clinspan")).resolve() / "vocabularies"
    place = _digest(source.resolve())
    index = folder / f"{place}-{_digest(_FORMAT, rules_digest(), stamps)}.sqlite"
    with suppress(InputError):  # one that is missing or damaged is made again
        if Index(index).about:
            return index
    from clinspan.io.tables.named import read_named

    if sum(size for _, size, *_ in stamps) > _QUICK_BYTES:
        say(f"indexing {source}, once; the index is kept in {folder}")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with writing_index(index, searchable=True) as writer:
            (athena.index_athena if source.is_dir() else index_table)(source, read_named, writer)
            writer.about["content"] = _digest([(path.name, _hashed(path)) for path in files])
    except (OSError, sqlite3.OperationalError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"{source} cannot be indexed in {folder} ({reason}); {CACHE_VARIABLE} names another folder"
        ) from None
    for older in set(folder.glob(f"{place}-*.sqlite")) - {index}:
        with suppress(OSError):  # Windows keeps a file that a running job has open
            older.unlink()
    return index


def _hashed(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
