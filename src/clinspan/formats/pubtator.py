"""PubTator: a title, an abstract, and one row for each mention."""

import re
from collections.abc import Iterable, Iterator
from typing import IO

from clinspan.document import Document, Entity
from clinspan.errors import RecordError
from clinspan.formats.base import ReadOptions, Record, Source, WriteOptions, undecodable

PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.DOTALL)
_BREAK = re.compile(r"[\r\n]")
_ONE_LINE = str.maketrans("\t\r\n", "   ")


def read(source: Source, options: ReadOptions) -> Iterator[Record]:
    block: list[tuple[int, str]] = []
    try:
        with source.open_text(options.encoding, newline=None) as lines:
            for number, line in enumerate(lines, 1):
                passage = PASSAGE.fullmatch(line)
                if block and passage and passage[2] == "t":
                    yield _document(block, source, options)
                    block = []
                if line.strip():
                    block.append((number, line.removesuffix("\n")))
    except UnicodeError:
        yield undecodable(source, options.encoding)
    else:
        if block:
            yield _document(block, source, options)


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    for document in documents:
        identifier = re.sub(r"[|\s]", "_", str(document.id)) or "note"
        # The first line is the title. Other breaks become spaces, which keeps every offset.
        title, _, abstract = document.text.partition("\n")
        if _BREAK.search(title + abstract):
            options.notice("PubTator holds two lines a document: further line breaks became spaces")
        if identifier != str(document.id):
            options.notice("PubTator cannot spell an id with '|' or white space: those became '_'")
        lines = [f"{identifier}|{kind}|{_BREAK.sub(' ', part)}" for kind, part in (("t", title), ("a", abstract))]
        for entity in document.entities:
            row = (identifier, entity.start, entity.end, entity.text, entity.label, entity.extra.get("concept", "-"))
            lines.append("\t".join(str(cell).translate(_ONE_LINE) for cell in row))
        stream.write("\n".join([*lines, "", ""]).encode(errors="replace"))


def _document(block: list[tuple[int, str]], source: Source, options: ReadOptions) -> Record:
    passages = [match for _, line in block[:2] if (match := PASSAGE.fullmatch(line))]
    if not passages or not PASSAGE.fullmatch(block[0][1]):
        return RecordError(f"{source}, line {block[0][0]}: expected a title, as in 'id|t|text'")
    document = Document("\n".join(match[3] for match in passages if match[3] or match[2] == "t"), passages[0][1])
    for number, line in block[len(passages) :] if options.annotations else ():
        cells = line.split("\t")
        if len(cells) >= 5 and cells[1].isdecimal() and cells[2].isdecimal():
            start, end = int(cells[1]), int(cells[2])
            covered = document.text[start:end]
            # NCBI-disease writes a quotation mark inside a mention as a space.
            fits = covered.replace('"', " ").split() == cells[3].replace('"', " ").split()
            concept = {"concept": cells[5]} if cells[5:] and cells[5] not in ("", "-") else {}
            document.entities.append(Entity(start, end, covered if fits else cells[3], cells[4], extra=concept))
        elif len(cells) >= 4 and not cells[1].isdecimal():
            options.notice("PubTator's relations are not read")
        else:
            return RecordError(f"{source}, line {number} (id {document.id}): expected id, start, end, text and type")
    return document
