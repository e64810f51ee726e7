"""The formats that clinspan knows. Each has a module here with `read`, `write`, or both.

- `read(source, options)` yields records. A `RecordError` that it raises ends that source only.
- `write(documents, stream, options)` fills a binary stream, or a folder for a format that is one.
- `files(path)` lists the files of one note, for a format that has `partners`.
"""

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from clinspan.errors import InputError, suggest
from clinspan.formats.base import Record

Reading = Generator[Record, None, Counter[str]]
"""A reader may return counts of what it left out. They are summed over all sources and given as notices."""

EVERYTHING = frozenset({"entities", "attributes", "scores", "fragments", "overlaps", "meta", "extra"})
_SPANS = frozenset({"entities", "overlaps"})


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...] = ()
    reads: bool = True
    holds: frozenset[str] | None = None
    """The parts of `EVERYTHING` that its writer keeps; None if it has no writer."""
    folder: bool = False
    partners: bool = False
    """A note is spread over several files, any of which stands for it."""
    variant_of: str | None = None
    """The format whose module serves this one too, and finds the name in its options."""

    @property
    def module(self) -> ModuleType:
        return import_module(f"clinspan.formats.{(self.variant_of or self.name).replace('-', '_')}")


FORMATS = {
    entry.name: entry
    for entry in (
        Format("jsonl", (".jsonl", ".ndjson"), holds=EVERYTHING),
        Format("text", (".txt", ".text"), holds=frozenset(), folder=True),
        Format("brat", (".ann",), holds=_SPANS | {"attributes", "fragments"}, folder=True, partners=True),
        Format("pubtator", (".pubtator",), holds=_SPANS | {"extra"}),
        Format("i2b2-2010", (".con", ".ast", ".rel"), partners=True),
        Format("i2b2-2012", (".xml.extent", ".xml.tlink"), partners=True),
        Format("csv", (".csv",), holds=EVERYTHING),
        Format("tsv", (".tsv",), holds=EVERYTHING),
        Format("excel", (".xlsx",), holds=EVERYTHING),
        Format("parquet", (".parquet",), holds=EVERYTHING),
        Format("omop", holds=EVERYTHING),
        Format("html", (".html", ".htm"), reads=False, holds=EVERYTHING),
        Format("jats", (".nxml", ".tar", ".tgz")),
    )
}


def by_name(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise InputError(f"there is no format '{name}'; {suggest(name.lower(), FORMATS)}")
    return FORMATS[name.lower()]


def by_suffix(file_name: str) -> Format | None:
    """The format with the longest suffix that ends the name, before any `.gz`."""
    name = file_name.lower().removesuffix(".gz")
    matches = [(suffix, entry) for entry in FORMATS.values() for suffix in entry.suffixes if name.endswith(suffix)]
    return max(matches, key=lambda match: len(match[0]))[1] if matches else None
