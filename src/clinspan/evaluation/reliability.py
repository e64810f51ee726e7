"""How well the scores say how often the model is right."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from clinspan.core.document import Document
from clinspan.evaluation.matching import by_offsets
from clinspan.evaluation.relations import matched

_BINS = 10
_THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95)

Outcomes = list[tuple[float, bool]]
"""Each prediction's score, and whether it was right."""


def span_outcomes(pairs: Sequence[tuple[Document, Document]]) -> Outcomes:
    outcomes = []
    for gold, found in pairs:
        wanted = {(e.start, e.end, e.label) for e in gold.entities}
        outcomes += [(e.score, (e.start, e.end, e.label) in wanted) for e in found.entities if e.score is not None]
    return outcomes


def relation_outcomes(pairs: Sequence[tuple[Document, Document]]) -> Outcomes:
    outcomes = []
    for gold, found in pairs:
        if gold.relations is not None and found.relations:
            judged = zip(found.relations, matched(found.relations, gold.relations), strict=True)
            outcomes += [(relation.score, right) for relation, right in judged if relation.score is not None]
    return outcomes


def calibration_errors(pairs: Sequence[tuple[Document, Document]]) -> dict[str, float]:
    """The expected calibration error of spans, of relations and of each attribute, over ten equal bins."""
    outcomes: dict[str, Outcomes] = defaultdict(list, span=span_outcomes(pairs), relation=relation_outcomes(pairs))
    for gold, found in pairs:
        at = by_offsets(gold.entities)
        for entity in found.entities:
            truth = at[entity.start, entity.end].attributes if (entity.start, entity.end) in at else {}
            for name in truth.keys() & entity.attribute_scores.keys():
                outcomes[name].append((entity.attribute_scores[name], entity.attributes.get(name) == truth[name]))
    errors = {}
    for name, cases in sorted(outcomes.items()):
        if cases:
            scores, right = np.array(cases).T
            gaps = np.bincount((scores * _BINS).clip(0, _BINS - 1).astype(int), scores - right)
            errors[name] = round(float(np.abs(gaps).sum()) / len(cases), 4)
    return errors


def by_threshold(pairs: Sequence[tuple[Document, Document]]) -> list[dict[str, Any]]:
    """Exact-match precision and recall when spans under a score are dropped."""
    outcomes = span_outcomes(pairs)
    gold = sum(len(document.entities) for document, _ in pairs)
    rows = []
    for threshold in _THRESHOLDS if outcomes else ():
        kept = [right for score, right in outcomes if score >= threshold]
        precision, recall = (round(100 * sum(kept) / max(total, 1), 1) for total in (len(kept), gold))
        rows.append({"threshold": threshold, "precision": precision, "recall": recall})
    return rows
