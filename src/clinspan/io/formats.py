"""The formats that clinspan knows. Each has a module with `read`, `write`, or both.

- `read(source, options)` yields records. A `RecordError` that it raises ends that source only.
- `write(documents, stream, options)` fills a binary stream, or a folder for a format that is one.
- `files(path)` lists the files of one note, for a format that has `partners`.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from clinspan.core.errors import InputError, suggest

_ANNOTATIONS = frozenset({"entities", "attributes", "scores", "fragments", "overlaps", "meta", "extra"})
FACTS = frozenset({"relations", "sections", "section", "codes", "values", "source"})
"""`sections` is a document's list of them, and `section` the one that an entity stands in."""
EVERYTHING = _ANNOTATIONS | FACTS
_SPANS = frozenset({"entities", "overlaps"})
_ROWS = _SPANS | {"attributes", "scores"}
_TAGS = _SPANS | {"extra"}


@dataclass(frozen=True)
class Format:
    name: str
    module_name: str
    """Within the package. It is imported on first use."""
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
        return import_module(f"clinspan.{self.module_name}")


FORMATS = {
    entry.name: entry
    for entry in (
        Format("jsonl", "io.jsonl", (".jsonl", ".ndjson"), holds=EVERYTHING),
        Format("json", "io.json", (".json",), holds=EVERYTHING),
        Format("text", "io.text", (".txt", ".text"), holds=frozenset(), folder=True),
        Format(
            "brat",
            "io.corpora.brat",
            (".ann",),
            holds=_SPANS | {"attributes", "fragments", "relations", "codes"},
            folder=True,
            partners=True,
        ),
        Format("pubtator", "io.corpora.pubtator", (".pubtator",), holds=_SPANS | {"extra"}),
        Format("conll", "io.corpora.conll", (".conll", ".iob"), holds=_TAGS),
        Format("conll-iob1", "io.corpora.conll", (".iob1",), holds=_TAGS, variant_of="conll"),
        Format("conll-bio", "io.corpora.conll", (".bio", ".iob2"), holds=_TAGS, variant_of="conll"),
        Format("conll-bioes", "io.corpora.conll", (".bioes",), holds=_TAGS, variant_of="conll"),
        Format("conll-bilou", "io.corpora.conll", (".bilou",), holds=_TAGS, variant_of="conll"),
        Format("bioc", "io.corpora.bioc", (".xml", ".bioc"), holds=EVERYTHING),
        Format("bioc-json", "io.corpora.bioc_json", (".bioc.json",), holds=EVERYTHING),
        Format(
            "label-studio",
            "io.corpora.label_studio",
            (".label-studio.json",),
            holds=_ANNOTATIONS - {"fragments", "extra"} | {"relations", "codes"},
        ),
        Format(
            "label-studio-config", "io.corpora.label_studio_config", reads=False, holds=EVERYTHING, needs_scheme=True
        ),
        Format("doccano", "io.corpora.doccano", (".doccano.jsonl",), holds=_SPANS | {"meta"}),
        Format("doccano-code-points", "io.corpora.doccano", holds=_SPANS | {"meta"}, variant_of="doccano"),
        Format(
            "fhir",
            "io.fhir.format",
            (".fhir.ndjson", ".fhir.jsonl"),
            holds=_SPANS | {"attributes", "meta", "relations", "codes", "values"},
            needs_scheme=True,
        ),
        Format("i2b2-2010", "io.corpora.i2b2_2010", (".con", ".ast", ".rel"), partners=True),
        Format("i2b2-2012", "io.corpora.i2b2_2012", (".xml.extent", ".xml.tlink"), partners=True),
        Format("csv", "io.tables.csv", (".csv",), holds=_ROWS, needs_scheme=True),
        Format("tsv", "io.tables.tsv", (".tsv", ".tab"), holds=_ROWS, needs_scheme=True),
        Format("excel", "io.tables.excel", (".xlsx",), holds=_ROWS, needs_scheme=True),
        Format("parquet", "io.tables.parquet", (".parquet",), holds=_ROWS, needs_scheme=True),
        Format(
            "omop",
            "io.omop.format",
            ("note_nlp.csv", "note_nlp.tsv", "note_nlp.parquet"),
            holds=_ROWS | FACTS,  # the rows name their sections, which is all that a table of mentions can say of them
            needs_scheme=True,
        ),
        Format("jats", "io.corpora.jats", (".nxml", ".tar", ".tgz")),
    )
}


def register(entry: Format) -> None:
    """Add a format whose module lies above this layer."""
    FORMATS[entry.name] = entry


def by_name(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise InputError(f"there is no format '{name}'; {suggest(name.lower(), FORMATS)}")
    return FORMATS[name.lower()]


def by_suffix(file_name: str) -> Format | None:
    """The format with the longest suffix that ends the name, before any `.gz`."""
    name = file_name.lower().removesuffix(".gz")
    matches = [(suffix, entry) for entry in FORMATS.values() for suffix in entry.suffixes if name.endswith(suffix)]
    return max(matches, key=lambda match: len(match[0]))[1] if matches else None
