"""The report: tagged notes as one page that works offline."""

from collections.abc import Iterable
from typing import IO

from clinspan.core.document import Document
from clinspan.io.base import WriteOptions
from clinspan.views import embed, frame, packaged
from clinspan.views.legend import legend
from clinspan.views.records import SpanPacker, details

# A browser reads the notes as one string, and Chromium's strings end at about 500 million characters.
_COMFORTABLE_BYTES = 100_000_000


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    opening, closing = frame("clinspan report", packaged("report.html"), script=packaged("listing.js", "report.js"))
    stream.write(opening + b'{"notes":[')
    packer = SpanPacker()
    size = astray = 0
    for document in documents:
        rows = [packer.pack(entity) for entity in document.entities if document.holds(entity)]
        astray += len(document.entities) - len(rows)
        fields = details(document.meta) + details(document.extra)
        note = {"id": str(document.id), "text": document.text, "details": fields, "entities": rows}
        size += stream.write((b",\n" if size else b"") + embed(note))
    key = legend(options.scheme, {kind["label"] for kind in packer.kinds}, packer.pairs)
    stream.write(b'],"kinds":%b,"legend":%b}%b' % (embed(packer.kinds), embed(key), closing))
    if astray:
        options.notice(f"spans whose offsets miss their text are not drawn: {astray:,}")
    if size > _COMFORTABLE_BYTES:
        options.notice(f"the report is {size / 1e6:,.0f} MB, which a browser may fail to open: give it fewer notes")
