"""Counting what a reader or writer leaves out or changes, so that the user hears of each kind once."""

from collections import Counter
from collections.abc import Callable, Generator

from clinspan.core.document import Document
from clinspan.io.base import Record

Reading = Generator[Record, None, Counter[str]]
"""A reader may return its counts. They are summed over all sources and reported."""


def report(counts: Counter[str], notice: Callable[[str], None]) -> None:
    for what, count in (+counts).items():
        notice(f"{what}: {count:,}")


def further_fields(document: Document, *held: str) -> int:
    """How many of the document and its entities have `extra` fields other than those that a format holds."""
    extras = [document.extra, *(entity.extra for entity in document.entities)]
    return sum(bool(extra.keys() - held) for extra in extras)
