"""The formats that clinspan knows. Each has a module here with `read`, `write`, or both.

- `read(source, options)` yields records.
- `write(documents, stream, options)` fills a binary stream, or a folder for a format that is one.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from clinspan.errors import InputError, suggest

EVERYTHING = frozenset({"entities", "attributes", "scores", "fragments", "overlaps", "meta", "extra"})


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...] = ()
    reads: bool = True
    holds: frozenset[str] | None = None
    """The parts of `EVERYTHING` that its writer keeps; None if it has no writer."""
    folder: bool = False

    @property
    def module(self) -> ModuleType:
        return import_module(f"clinspan.formats.{self.name.replace('-', '_')}")


FORMATS = {
    entry.name: entry
    for entry in (
        Format("jsonl", (".jsonl", ".ndjson"), holds=EVERYTHING),
        Format("text", (".txt", ".text"), holds=frozenset(), folder=True),
        Format("brat", (".ann",), holds=frozenset({"entities", "attributes", "fragments", "overlaps"}), folder=True),
        Format("pubtator", (".pubtator",), holds=frozenset({"entities", "overlaps"})),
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
