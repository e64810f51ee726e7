"""Counting what a reader or writer leaves out or changes, so that the user hears of each kind once."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator

from clinspan.core.document import Document
from clinspan.core.scheme import Scheme
from clinspan.io.base import Record

Reading = Generator[Record, None, Counter[str]]
"""A reader may return its counts. They are summed over all sources and reported."""


def report(counts: Counter[str], notice: Callable[[str], None]) -> None:
    for what, count in (+counts).items():
        notice(f"{what}: {count:,}")


def noting_unknown_values(
    documents: Iterable[Document], scheme: Scheme | None, notice: Callable[[str], None]
) -> Iterator[Document]:
    """The same documents, for an output that shows a status. After the last comes a notice of values that have none."""
    scheme = scheme or Scheme("", ())
    met: set[tuple[str, str]] = set()
    for document in documents:
        for entity in document.entities:
            met.update(entity.attributes.items())
        yield document
    if message := scheme.unknown_values(met):
        notice(message)


def further_fields(document: Document, *held: str) -> int:
    """How many of the document and its entities have `extra` fields other than those that a format holds."""
    extras = [document.extra, *(entity.extra for entity in document.entities)]
    return sum(bool(extra.keys() - held) for extra in extras)
