"""An evaluation as one page: the scores, and every error in its context with gold beside predicted."""

from collections.abc import Iterator, Sequence
from typing import Any

from clinspan.core.document import Document, Entity
from clinspan.core.scheme import Scheme
from clinspan.evaluation.matching import confusions
from clinspan.evaluation.report import Pair
from clinspan.views import embed, frame, packaged
from clinspan.views.legend import legend
from clinspan.views.records import SpanPacker

_CONTEXT = 90


def evaluation_page(report: dict[str, Any], pairs: Sequence[Pair], scheme: Scheme) -> bytes:
    packer = SpanPacker()
    errors = [error for gold, found in pairs for error in _errors(gold, found, packer)]
    key = legend(scheme, report["labels"], packer.pairs)
    data = {"report": report, "errors": errors, "kinds": packer.kinds, "legend": key}
    opening, closing = frame(
        "clinspan evaluation", packaged("evaluation.html"), script=packaged("listing.js", "evaluation.js")
    )
    return opening + embed(data) + closing


def _errors(gold: Document, found: Document, packer: SpanPacker) -> Iterator[dict[str, Any]]:
    for wanted, given in _clusters(gold.entities, found.entities):
        kinds = sorted({kind for kind, _, _ in confusions(wanted, given)})
        if not kinds and _identities(wanted) != _identities(given):
            kinds = ["spurious"]  # a further prediction on top of a right one
        if kinds:
            start, end = _context(gold.text, wanted + given)
            yield {
                "id": str(gold.id),
                "offset": min(entity.start for entity in wanted + given),
                "kinds": kinds,
                "text": gold.text[start:end],
                "cut": [start > 0, end < len(gold.text)],
                "gold": [packer.pack(entity, start) for entity in wanted],
                "found": [packer.pack(entity, start) for entity in given],
            }


def _clusters(gold: Sequence[Entity], found: Sequence[Entity]) -> list[tuple[list[Entity], list[Entity]]]:
    """The gold and the found entities of each run of spans that overlap."""
    clusters: list[tuple[list[Entity], list[Entity]]] = []
    reach = 0
    sided = [(entity, side) for side, entities in enumerate((gold, found)) for entity in entities]
    for entity, side in sorted(sided, key=lambda pair: pair[0].start):
        if entity.start >= reach:
            clusters.append(([], []))
        clusters[-1][side].append(entity)
        reach = max(reach, entity.end)
    return clusters


def _identities(entities: Sequence[Entity]) -> set[tuple[int, int, str]]:
    return {(entity.start, entity.end, entity.label) for entity in entities}


def _context(text: str, entities: Sequence[Entity]) -> tuple[int, int]:
    """The range to show, cut at spaces where there are any."""
    first, last = min(entity.start for entity in entities), max(entity.end for entity in entities)
    start, end = max(0, first - _CONTEXT), min(len(text), last + _CONTEXT)
    if start > 0:
        start = max(start, text.find(" ", start, first) + 1)
    if end < len(text) and (space := text.rfind(" ", last, end)) >= 0:
        end = space
    return start, end
