"""The two places where a lower layer calls a view. It may not import one, so importing `clinspan` hands them down."""

from clinspan.core.document import Document
from clinspan.io.formats import EVERYTHING, Format, register


def install() -> None:
    Document.draw_with(_draw)
    register(Format("html", "views.report", (".html", ".htm"), reads=False, holds=EVERYTHING, needs_scheme=True))


def _draw(document: Document) -> str:
    from clinspan.views.notebook import draw  # which is slow to import, and seldom needed

    return draw(document)
