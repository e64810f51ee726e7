"""PubTator: a title, an abstract, and one row for each mention."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import IO

from clinspan.core.document import Document, Entity
from clinspan.core.errors import RecordError, with_id
from clinspan.io.base import ReadOptions, Record, Source, WriteOptions, undecodable
from clinspan.io.losses import Reading, further_fields, report
from clinspan.io.text import STRAY_BYTES

_PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.DOTALL)
_OFFSET = re.compile(r" *[0-9]{1,9} *")
_BREAK = re.compile(r"[\r\n]")
_ONE_LINE = str.maketrans("\t\r\n", "   ")
_COLUMNS = ("concept", "parts")
"""The columns after the type: the concept ids, and the names within a composite mention, each joined by `|`."""


def read(source: Source, options: ReadOptions) -> Reading:
    left_out: Counter[str] = Counter()
    block: list[tuple[int, str]] = []
    with source.open_text(options.encoding, errors="surrogateescape", newline=None) as lines:
        for number, line in enumerate(lines, 1):
            line = line.removesuffix("\n").lstrip("\ufeff")
            passage = _PASSAGE.fullmatch(line)
            if block and passage and (passage[2] == "t" or not block[0][1].startswith(f"{passage[1]}|")):
                yield _document(block, source, options, left_out)
                block = []
            if line.strip():
                block.append((number, line))
    if block:
        yield _document(block, source, options, left_out)
    return left_out


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    changed: Counter[str] = Counter()
    for document in documents:
        identifier = re.sub(r"[|\s]", "_", str(document.id)) or "note"
        # The first line is the title. Other breaks become spaces, which keeps every offset.
        title, _, abstract = document.text.partition("\n")
        changed["PubTator has two lines a document, so further line breaks became spaces"] += len(
            _BREAK.findall(title + abstract)
        )
        changed["PubTator's ids have no '|' or white space, so ids were changed"] += identifier != str(document.id)
        further = further_fields(document, *_COLUMNS)
        changed["PubTator cannot hold further fields of documents and entities, which are left out"] += further
        lines = [f"{identifier}|{kind}|{_BREAK.sub(' ', part)}" for kind, part in (("t", title), ("a", abstract))]
        for entity in document.entities:
            row = [identifier, entity.start, entity.end, entity.text, entity.label, entity.extra.get("concept", "-")]
            row += [entity.extra["parts"]] if "parts" in entity.extra else []
            lines.append("\t".join(str(cell).translate(_ONE_LINE) for cell in row))
        stream.write("\n".join([*lines, "", ""]).encode(errors="replace"))
    report(changed, options.notice)


def _document(block: list[tuple[int, str]], source: Source, options: ReadOptions, left_out: Counter[str]) -> Record:
    for number, line in block:
        if STRAY_BYTES.search(line):
            return undecodable(f"{source}, line {number}", options.encoding)
    passages = [match for _, line in block[:2] if (match := _PASSAGE.fullmatch(line))]
    if not _PASSAGE.fullmatch(block[0][1]):
        return RecordError(f"{source}, line {block[0][0]}: expected a title, as in 'id|t|text'")
    text = "\n".join(match[3] for match in passages if match[3] or match[2] == "t")
    document = Document(text, passages[0][1].strip())
    for number, line in block[len(passages) :]:
        cells = line.split("\t")
        where = with_id(f"{source}, line {number}", document.id)
        # A relation has its type where a mention has its start, and any number of cells.
        is_relation = len(cells) > 1 and cells[1].strip()[:1].isalpha()
        if len(cells) < 4 and not (cells[0].strip() == document.id and (is_relation or not options.annotations)):
            # Even when only the text is wanted: this may be the rest of an abstract that was wrapped.
            return RecordError(f"{where}: expected id, start, end, text and type, separated by tabs")
        if not options.annotations:
            continue
        if cells[0].strip() != document.id:
            return RecordError(f"{where}: the row does not begin with the id of the title above it")
        if is_relation or not any(map(_OFFSET.fullmatch, cells[1:3])):
            left_out["PubTator's relations are not read"] += 1
        elif len(cells) >= 5 and all(map(_OFFSET.fullmatch, cells[1:3])) and cells[4].strip():
            document.entities.append(_mention(text, cells))
        else:
            return RecordError(f"{where}: expected id, start, end, text and type, separated by tabs")
    return document


def _mention(text: str, cells: list[str]) -> Entity:
    start, end = int(cells[1]), int(cells[2])
    covered = text[start:end]
    # NCBI-disease writes a quotation mark inside a mention as a space.
    fits = covered.replace('"', " ").split() == cells[3].replace('"', " ").split()
    extra = {
        name: cell.strip() for name, cell in zip(_COLUMNS, cells[5:], strict=False) if cell.strip() not in ("", "-")
    }
    return Entity(start, end, covered if fits else cells[3], cells[4].strip(), extra=extra)
