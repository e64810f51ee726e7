"""The report: tagged notes as one page that works offline."""

from collections.abc import Iterable
from typing import IO

from clinspan.core.document import Document
from clinspan.io.base import WriteOptions
from clinspan.views import COMFORTABLE_BYTES, embed, frame, packaged
from clinspan.views.records import SpanPacker, details, outline


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    script = packaged("packed.js", "listing.js", "report.js")
    opening, closing = frame("clinspan report", packaged("report.html"), script=script)
    stream.write(opening + b'{"notes":[')
    packer = SpanPacker(options.scheme)
    size = astray = 0
    for document in documents:
        rows = [packer.pack(entity) for entity in document.entities if document.holds(entity)]
        astray += len(document.entities) - len(rows)
        fields = details(document.meta) + details(document.extra)
        note = {"id": str(document.id), "text": document.text, "details": fields, "entities": rows}
        size += stream.write((b",\n" if size else b"") + embed(note | outline(document)))
    stream.write(b"]," + embed(packer.tables()).removeprefix(b"{") + closing)
    if astray:
        options.notice(f"spans whose offsets miss their text are not drawn: {astray:,}")
    if size > COMFORTABLE_BYTES:
        options.notice(f"the report is {size / 1e6:,.0f} MB, which a browser may fail to open: give it fewer notes")
