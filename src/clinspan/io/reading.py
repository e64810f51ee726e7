"""From the paths that a user names to a stream of records."""

import codecs
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from clinspan.core.document import Document
from clinspan.core.errors import InputError, RecordError, with_id
from clinspan.io.base import STANDARD_STREAM, TABLE_FORMATS, ReadOptions, Record, Source, undecodable
from clinspan.io.corpora.i2b2_2012 import is_other_copy
from clinspan.io.formats import FORMATS, Format, by_name
from clinspan.io.lines import joined, noting_repeats
from clinspan.io.losses import report
from clinspan.io.recognition import format_of, format_of_standard_input

Input = str | os.PathLike[str]

_ROW_FORMATS = (*TABLE_FORMATS, "jsonl", "json")
_MARKED_UP = (".htm", ".html", ".rtf")
"""Notes only when they are named: in a folder they may as well be reports, or other renderings of its notes."""
_RELEASES = ("i2b2-2010", "i2b2-2012", "pubtator", "conll")
"""Formats whose corpora come with plain text that is no part of them: a README, or notes that nobody annotated."""


def find_sources(inputs: Iterable[Input], options: ReadOptions) -> list[tuple[Source, Format]]:
    """Every file to read with its format, in a fixed order. A missing or unknown input is refused here."""
    options = _checked(options)
    forced = by_name(options.format) if options.format else None
    if forced and not forced.reads:
        raise InputError(f"the format '{forced.name}' can only be written")
    found = []
    for name in inputs:
        path = Path(name)
        if str(name) == STANDARD_STREAM:
            if forced and forced.name in ("brat", "i2b2-2010"):
                raise InputError(f"a note in '{forced.name}' is several files, so it cannot come from standard input")
            found.append((Source(None, "stdin"), forced or format_of_standard_input(options)))
        elif not str(name) or not path.exists():
            raise InputError(f"{str(name) or repr('')}: no such file or folder")
        elif path.is_dir():
            found.extend(_walk(path, forced, options))
        elif (entry := forced or format_of(path, options)) is not None:
            found.append((_source(path, path.parent), entry))
        elif path.suffix.lower() in _MARKED_UP:
            found.append((_source(path, path.parent), FORMATS["text"]))
        else:
            readable = ", ".join(entry.name for entry in FORMATS.values() if entry.reads)
            raise InputError(f"{path}: its format is not known; give --from one of: {readable}")
    return list(_each_note_once(found))


def input_files(sources: Iterable[tuple[Source, Format]]) -> Iterator[Path]:
    """Every file that reading the sources may open."""
    for source, entry in sources:
        if source.path is not None:
            yield from {source.path, *(entry.module.files(source.path) if entry.partners else ())}


def read_sources(sources: Iterable[tuple[Source, Format]], options: ReadOptions) -> Iterator[Record]:
    records = _rows(sources, _checked(options))
    return joined(records, "the input", options) if options.line_column else records


def read_records(inputs: Iterable[Input], options: ReadOptions | None = None) -> Iterator[Record]:
    options = options or ReadOptions()
    return read_sources(find_sources(inputs, options), options)


def read_documents(inputs: Iterable[Input], options: ReadOptions | None = None) -> Iterator[Document]:
    """Like `read_records`, for callers that need every record: the first bad one raises."""
    for record in read_records(inputs, options):
        if isinstance(record, RecordError):
            raise record
        yield record


def without_unreviewed(documents: Iterable[Document], notice: Callable[[str], None]) -> list[Document]:
    """For training and scoring. A note that the review page marks as unread has only a model's guesses."""
    given = list(documents)
    kept = [document for document in given if document.meta.get("reviewed") is not False]
    if given and not kept:
        raise InputError("every note of an input has meta.reviewed false: review some, or remove that field")
    if len(kept) < len(given):
        notice(f"notes that are not reviewed (meta.reviewed is false) are left out: {len(given) - len(kept):,}")
    return kept


def _rows(sources: Iterable[tuple[Source, Format]], options: ReadOptions) -> Iterator[Record]:
    left_out: Counter[str] = Counter()
    for source, entry in sources:
        try:
            records = _read(source, entry, options, left_out)
            for record in noting_repeats(records, source, options) if entry.name in _ROW_FORMATS else records:
                yield record if isinstance(record, RecordError) else _usable(record, source)
        except RecordError as error:
            yield error
        except UnicodeError:
            yield undecodable(source, options.encoding)
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or "it is damaged, cut short, or not what its name says"
            yield RecordError(f"{source}: cannot be read to its end: {reason}")
    report(left_out, options.notice)


def _read(source: Source, entry: Format, options: ReadOptions, left_out: Counter[str]) -> Iterator[Record]:
    left_out.update((yield from entry.module.read(source, replace(options, format=entry.name))))


def _usable(document: Document, source: Source) -> Record:
    try:
        document.check_length()
        document.check_values()
    except RecordError as error:
        return RecordError(f"{with_id(source, document.id)}: {error}")
    return document


def _checked(options: ReadOptions) -> ReadOptions:
    try:
        "".encode(options.encoding)
    except LookupError:
        raise InputError(f"there is no text encoding '{options.encoding}'") from None
    return replace(options, encoding="utf-8-sig") if codecs.lookup(options.encoding).name == "utf-8" else options


def _walk(folder: Path, forced: Format | None, options: ReadOptions) -> list[tuple[Source, Format]]:
    found: list[tuple[Path, Format]] = []
    unknown, copies, plain = [], [], []
    for path in sorted(_visible_files(folder)):
        entry = forced or format_of(path, options)
        if forced and forced.partners and not forced.module.files(path):
            entry = None
        if entry is None:
            unknown.append(path)
        elif entry.name == "i2b2-2012" and path.parent != folder and is_other_copy(path.parent):
            copies.append(path)
        elif entry.name == "i2b2-2010" and options.annotations and _is_lone_note(path, entry):
            plain.append(path)
        else:
            found.append((path, entry))
    if options.annotations and any(entry.name in _RELEASES for _, entry in found):
        # Read as notes without entities, they would teach a model that there is nothing to find.
        plain += [path for path, entry in found if entry.name == "text"]
        found = [(path, entry) for path, entry in found if entry.name != "text"]
    passed_over = {
        "files of no known format": unknown,
        "other copies of i2b2 notes": copies,
        "text files with no annotations": plain,
    }
    for what, paths in passed_over.items():
        if paths:
            options.notice(f"{folder}: {what} were passed over: {len(paths):,}, such as {paths[0]}")
    if not found:
        fault = f"in the format '{forced.name}'" if forced else "of a known format; --from names one"
        raise InputError(f"{folder}: the folder has no file {fault}")
    return [(_source(path, folder), entry) for path, entry in found]


def _visible_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links to folders are followed, except in a circle. A folder that cannot be listed raises."""
    above |= {folder.resolve()}
    for path in folder.iterdir():
        # Beside hidden files: brat's settings, Spark's markers, the lock of an open workbook, and macOS's zip litter.
        if path.name.startswith((".", "~$")) or path.suffix == ".conf" or path.name in ("_SUCCESS", "__MACOSX"):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in above:
            yield from _visible_files(path, above)


def _is_lone_note(path: Path, entry: Format) -> bool:
    return path.suffix.lower() == ".txt" and len(entry.module.files(path)) == 1


def _each_note_once(found: list[tuple[Source, Format]]) -> Iterator[tuple[Source, Format]]:
    """A folder, or a shell pattern such as notes/*, names all the files of a note."""
    seen: defaultdict[str, list[Path]] = defaultdict(list)
    for source, entry in found:
        if entry.partners and source.path is not None:
            note = [*entry.module.files(source.path), source.path][0].resolve()
            # Where the disk ignores letter case, one file goes by several names.
            namesakes = seen[str(note).casefold()]
            if any(note == other or (note.exists() and other.exists() and note.samefile(other)) for other in namesakes):
                continue
            namesakes.append(note)
        yield source, entry


def _source(path: Path, root: Path) -> Source:
    name = path.relative_to(root)
    return Source(path, (name.with_suffix("") if name.suffix.lower() == ".gz" else name).with_suffix("").as_posix())
