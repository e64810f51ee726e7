"""An evaluation as one page: the scores, and every error in its context with gold beside predicted."""

from collections.abc import Iterator, Sequence
from typing import Any

from clinspan.core.document import Document, Entity
from clinspan.core.scheme import Scheme
from clinspan.evaluation.matching import errors
from clinspan.evaluation.report import Pair, annotated_part
from clinspan.views import embed, frame, packaged
from clinspan.views.records import SpanPacker

_CONTEXT = 90


def evaluation_page(report: dict[str, Any], pairs: Sequence[Pair], scheme: Scheme) -> bytes:
    packer = SpanPacker(scheme)
    cards = [card for pair in pairs for card in _cards(*annotated_part(pair), packer)]
    data = {"report": report, "errors": cards} | packer.tables(report["labels"])
    opening, closing = frame(
        "clinspan evaluation", packaged("evaluation.html"), script=packaged("packed.js", "listing.js", "evaluation.js")
    )
    return opening + embed(data) + closing


def _cards(gold: Document, found: Document, packer: SpanPacker) -> Iterator[dict[str, Any]]:
    """One for each error that the scores count, with the spans of both sides that overlap it."""
    clusters = _clusters(gold.entities, found.entities)
    for error in sorted(errors(gold.entities, found.entities), key=lambda error: error.entity.start):
        own = error.entity
        wanted, given = ([e for e in side if e.start < own.end and own.start < e.end] for side in clusters[id(own)])
        start, end = _context(gold.text, wanted + given)
        yield {
            "id": str(gold.id),
            "offset": own.start,
            "kind": error.kind,
            "labels": [own.label, error.found] if error.kind == "label" else [own.label],
            "text": gold.text[start:end],
            "cut": [start > 0, end < len(gold.text)],
            "gold": [packer.pack(entity, start) for entity in wanted],
            "found": [packer.pack(entity, start) for entity in given],
        }


def _clusters(gold: Sequence[Entity], found: Sequence[Entity]) -> dict[int, tuple[list[Entity], list[Entity]]]:
    """By an entity's `id`, the gold and the found entities of its run of spans that overlap."""
    clusters = {}
    cluster: tuple[list[Entity], list[Entity]] = ([], [])
    reach = 0
    sided = [(entity, side) for side, entities in enumerate((gold, found)) for entity in entities]
    for entity, side in sorted(sided, key=lambda pair: pair[0].start):
        if entity.start >= reach:
            cluster = ([], [])
        cluster[side].append(entity)
        clusters[id(entity)] = cluster
        reach = max(reach, entity.end)
    return clusters


def _context(text: str, entities: Sequence[Entity]) -> tuple[int, int]:
    """The range to show, cut at spaces where there are any."""
    first, last = min(entity.start for entity in entities), max(entity.end for entity in entities)
    start, end = max(0, first - _CONTEXT), min(len(text), last + _CONTEXT)
    if start > 0:
        start = max(start, text.find(" ", start, first) + 1)
    if end < len(text) and (space := text.rfind(" ", last, end)) >= 0:
        end = space
    return start, end
