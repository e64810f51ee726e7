"""From a stream of documents to an output that is whole or not there."""

import gzip
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, cast

from clinspan.core.atomic import check_writable, replacing
from clinspan.core.document import Document
from clinspan.core.errors import InputError
from clinspan.io.base import MENTIONS, TABLE_FORMATS, WriteOptions
from clinspan.io.formats import EVERYTHING, FACTS, FORMATS, Format, by_name, by_suffix
from clinspan.io.losses import noting_unknown_values

ROW_FORMATS = ("csv", "tsv", "excel", "parquet")
_LOSSES = {
    "entities": "entities",
    "attributes": "the attributes of entities",
    "scores": "the scores of entities",
    "fragments": "the gaps in discontinuous spans",
    "overlaps": "spans that overlap an earlier one",
    "relations": "relations",
    "sections": "the sections of documents",
    "section": "the sections of entities",
    "codes": "the codes of entities",
    "values": "the values of entities",
    "source": "the sources of entities",
    "meta": "the metadata of documents",
    "extra": "further fields of documents and entities",
}


def output_format(output: Path | None, name: str | None, rows: str | None = None) -> Format:
    """The format that was named, or else the one that the output's name tells. `None` is standard output."""
    entry = by_name(name) if name else FORMATS["csv" if rows else "jsonl"] if output is None else by_suffix(output.name)
    if entry is None or entry.holds is None or (entry.folder and not name):
        writable = ", ".join(entry.name for entry in FORMATS.values() if entry.holds is not None)
        fault = (
            f"the format '{name}' can only be read" if name else f"{output}: its name does not tell a format to write"
        )
        raise InputError(f"{fault}; give --to one of: {writable}")
    if entry.folder and output is None:
        raise InputError(f"the format '{entry.name}' is a folder of files: name one with -o")
    if rows and entry.name not in ROW_FORMATS:
        raise InputError(f"--rows needs a table as the output ({', '.join(ROW_FORMATS)}), not '{entry.name}'")
    return entry


def check_output(output: Path | None, entry: Format, inputs: Iterable[Path | None]) -> None:
    """Refuse an output that would destroy an input, or a folder of other files, or that cannot be written."""
    if output is None:
        return
    check_writable(output)
    if not output.exists():
        return
    if any(path is not None and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input, which is never overwritten: name another output")
    if entry.folder and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} exists: name a new or empty folder")
    if not entry.folder and output.is_dir():
        raise InputError(f"{output} is a folder, and the format '{entry.name}' is one file")


def write_documents(documents: Iterable[Document], output: Path | None, options: WriteOptions | None = None) -> None:
    """Write to a file, a folder or standard output, and give notice of whatever the format cannot hold."""
    options = replace(options or WriteOptions(), output=output)
    entry = output_format(output, options.format, options.rows)
    check_output(output, entry, ())
    lost: Counter[str] = Counter()
    parts = EVERYTHING - (entry.holds or frozenset())
    if entry.name in TABLE_FORMATS and (options.keep_columns or options.model):
        parts -= {"meta", "extra"}  # the notes stay with the user, who chooses the columns to repeat
    if entry.name in ROW_FORMATS and (options.model or (options.rows or MENTIONS) != MENTIONS):
        parts -= FACTS  # who asks for such rows has chosen among the facts
    documents = _counting(documents, parts, lost)
    if entry.needs_scheme:
        documents = noting_unknown_values(documents, options.scheme, options.notice)
    if output is not None and entry.folder:
        with replacing(output) as draft:
            draft.mkdir()
            entry.module.write(documents, draft, options)
    else:
        with opened(output) as stream:
            entry.module.write(documents if output else _flushing(documents), stream, options)
    for part, count in (+lost).items():
        options.notice(f"the format '{entry.name}' cannot hold {_LOSSES[part]}: {count:,} left out")


@contextmanager
def opened(output: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that takes its name only if the block succeeds."""
    if output is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif output.exists() and not output.is_file():
        with output.open("wb") as device:  # a pipe or /dev/null must not be replaced
            yield device
    else:
        with replacing(output) as draft, (gzip.open if output.suffix.lower() == ".gz" else open)(draft, "wb") as stream:
            yield cast(IO[bytes], stream)


def _flushing(documents: Iterable[Document]) -> Iterator[Document]:
    """The next program in a pipe gets each result before we wait for the next note."""
    for document in documents:
        yield document
        sys.stdout.buffer.flush()


def _counting(documents: Iterable[Document], parts: frozenset[str], lost: Counter[str]) -> Iterator[Document]:
    for document in documents:
        if parts:
            lost.update({part: count for part, count in _census(document).items() if part in parts})
        yield document


def _census(document: Document) -> dict[str, int]:
    entities = document.entities
    overlaps = reach = 0
    for entity in sorted(entities, key=lambda entity: entity.start):
        overlaps += entity.start < reach
        reach = max(reach, entity.end)
    return {
        "entities": len(entities),
        "attributes": sum(bool(entity.attributes) for entity in entities),
        "scores": sum(entity.score is not None or bool(entity.attribute_scores) for entity in entities),
        "fragments": sum(bool(entity.fragments) for entity in entities),
        "overlaps": overlaps,
        "relations": len(document.relations or ()),
        "sections": len(document.sections or ()),
        "section": sum(entity.section is not None for entity in entities),
        "codes": sum(bool(entity.codes) for entity in entities),
        "values": sum(entity.value is not None for entity in entities),
        "source": sum(entity.source is not None for entity in entities),
        "meta": bool(document.meta),
        "extra": bool(document.extra) + sum(bool(entity.extra) for entity in entities),
    }
