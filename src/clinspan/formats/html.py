"""The report: tagged notes as one page that works offline."""

from collections.abc import Iterable
from typing import IO

from clinspan.document import Document
from clinspan.formats.base import WriteOptions
from clinspan.formats.pages import embed, frame, packaged
from clinspan.formats.pages.legend import legend
from clinspan.formats.pages.records import note_record

# A browser reads the notes as one string, and Chromium's strings end at about 500 million characters.
_COMFORTABLE_BYTES = 100_000_000


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    opening, closing = frame("clinspan report", packaged("report.html"), script=packaged("listing.js", "report.js"))
    stream.write(opening + b'{"notes":[')
    labels: set[str] = set()
    size = astray = 0
    for document in documents:
        labels.update(entity.label for entity in document.entities)
        sound = [entity for entity in document.entities if document.holds(entity)]
        astray += len(document.entities) - len(sound)
        size += stream.write((b",\n" if size else b"") + embed(note_record(document, sound)))
    stream.write(b'],"legend":' + embed(legend(options.scheme, labels)) + b"}" + closing)
    if astray:
        options.notice(f"spans whose offsets miss their text are not drawn: {astray:,}")
    if size > _COMFORTABLE_BYTES:
        options.notice(f"the report is {size / 1e6:,.0f} MB, which a browser may fail to open: give it fewer notes")
