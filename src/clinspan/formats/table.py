"""The formats that clinspan knows. Each has a module here with `read`, `write`, or both.

- `read(source, options)` yields records. A `RecordError` that it raises ends that source only.
- `write(documents, stream, options)` fills a binary stream, or a folder for a format that is one.
- `files(path)` lists the files of one note, for a format that has `partners`.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from clinspan.errors import InputError, suggest

EVERYTHING = frozenset({"entities", "attributes", "scores", "fragments", "overlaps", "meta", "extra"})
_SPANS = frozenset({"entities", "overlaps"})
_ROWS = _SPANS | {"attributes", "scores"}
_TAGS = _SPANS | {"extra"}


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...] = ()
    reads: bool = True
    holds: frozenset[str] | None = None
    """The parts of `EVERYTHING` that its writer keeps, or itself reports the loss of; None if it has no writer."""
    folder: bool = False
    partners: bool = False
    """A note is spread over several files, any of which stands for it."""
    needs_scheme: bool = False
    """Its writer shows which values are the default, or whether a mention is `present`."""
    variant_of: str | None = None
    """The format whose module serves this one too, and finds the name in its options."""

    @property
    def module(self) -> ModuleType:
        return import_module(f"clinspan.formats.{(self.variant_of or self.name).replace('-', '_')}")


FORMATS = {
    entry.name: entry
    for entry in (
        Format("jsonl", (".jsonl", ".ndjson"), holds=EVERYTHING),
        Format("json", (".json",), holds=EVERYTHING),
        Format("text", (".txt", ".text"), holds=frozenset(), folder=True),
        Format("brat", (".ann",), holds=_SPANS | {"attributes", "fragments"}, folder=True, partners=True),
        Format("pubtator", (".pubtator",), holds=_SPANS | {"extra"}),
        Format("conll", (".conll", ".iob"), holds=_TAGS),
        Format("conll-iob1", (".iob1",), holds=_TAGS, variant_of="conll"),
        Format("conll-bio", (".bio", ".iob2"), holds=_TAGS, variant_of="conll"),
        Format("conll-bioes", (".bioes",), holds=_TAGS, variant_of="conll"),
        Format("conll-bilou", (".bilou",), holds=_TAGS, variant_of="conll"),
        Format("bioc", (".xml", ".bioc"), holds=EVERYTHING),
        Format("bioc-json", (".bioc.json",), holds=EVERYTHING),
        Format("label-studio", (".label-studio.json",), holds=EVERYTHING - {"fragments", "extra"}),
        Format("label-studio-config", reads=False, holds=EVERYTHING, needs_scheme=True),
        Format("doccano", (".doccano.jsonl",), holds=_SPANS | {"meta"}),
        Format("doccano-code-points", holds=_SPANS | {"meta"}, variant_of="doccano"),
        Format("fhir", (".fhir.ndjson", ".fhir.jsonl"), holds=_SPANS | {"attributes", "meta"}, needs_scheme=True),
        Format("i2b2-2010", (".con", ".ast", ".rel"), partners=True),
        Format("i2b2-2012", (".xml.extent", ".xml.tlink"), partners=True),
        Format("csv", (".csv",), holds=_ROWS, needs_scheme=True),
        Format("tsv", (".tsv", ".tab"), holds=_ROWS, needs_scheme=True),
        Format("excel", (".xlsx",), holds=_ROWS, needs_scheme=True),
        Format("parquet", (".parquet",), holds=_ROWS, needs_scheme=True),
        Format("omop", ("note_nlp.csv", "note_nlp.tsv", "note_nlp.parquet"), holds=_ROWS, needs_scheme=True),
        Format("html", (".html", ".htm"), reads=False, holds=EVERYTHING, needs_scheme=True),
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
