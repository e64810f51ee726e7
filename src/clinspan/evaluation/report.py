"""All the scores of an evaluation, as one JSON-ready report. docs/evaluation.md describes its keys."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clinspan.core.document import Document
from clinspan.core.scheme import Scheme
from clinspan.evaluation.intervals import intervals
from clinspan.evaluation.matching import (
    FOUND,
    GOLD,
    RECALLED,
    RIGHT,
    Counts,
    count_matches,
    count_relations,
    errors,
)
from clinspan.evaluation.reliability import by_threshold, calibration_errors
from clinspan.evaluation.sequences import sequence_scores

Pair = tuple[Document, Document]
"""Gold, then predicted."""

_CONFUSIONS = 15


def score(pairs: Sequence[Pair], scheme: Scheme, *, resamples: int = 1000) -> dict[str, Any]:
    """Percentages, each F1 with its 95% interval."""
    pairs = list(map(annotated_part, pairs))
    each = [_count(pair, scheme) for pair in pairs]
    keys = sorted({("entities",), ("overlap",), *(key for counts in each for key in counts)})
    columns = {key: column for column, key in enumerate(keys)}
    table = np.zeros((len(pairs), len(keys), 4))  # [documents, measures, counts]
    for row, counts in zip(table, each, strict=True):
        for key, values in counts.items():
            row[columns[key]] = values
    totals = table.sum(0)
    precision, recall, f1 = _rates(totals)
    ends = intervals(table, lambda counts: _rates(counts)[2], resamples)
    report: dict[str, Any] = {"scheme": scheme.name, "documents": len(pairs), "labels": {}, "end_to_end": {}}
    for key, column in columns.items():
        place = report
        for part in key:
            place = place.setdefault(part, {})
        place |= {
            name: round(float(rate[column]), 1)
            for name, rate in (("f1", f1), ("precision", precision), ("recall", recall))
        }
        place |= {"gold": int(totals[column, GOLD]), "found": int(totals[column, FOUND])}
        if ends:
            place["interval"] = ends[column]
    report["sequences"] = sequence_scores(pairs, scheme, resamples)
    wrong = [error for gold, found in pairs for error in errors(gold.entities, found.entities)]
    report["errors"] = dict(Counter(error.kind for error in wrong).most_common())
    confusions = Counter((error.kind, error.gold, error.found) for error in wrong)
    report["confusions"] = [
        {"kind": kind, "gold": gold, "found": found, "count": count}
        for (kind, gold, found), count in confusions.most_common(_CONFUSIONS)
    ]
    return report | {"calibration_error": calibration_errors(pairs), "thresholds": by_threshold(pairs)}


def headline(pairs: Sequence[Pair], scheme: Scheme) -> dict[str, float]:
    """Entity F1 and, if the gold has any, the end-to-end F1 of relations and of attribute values but the defaults."""
    unusual = {f"{a.name}={value}" for a in scheme.attributes for value in a.values if value != scheme.default(a.name)}
    totals = np.zeros((3, 4))
    for pair in map(annotated_part, pairs):
        for key, counts in _count(pair, scheme).items():
            if key == ("entities",):
                totals[0] += counts
            elif key[0] == "end_to_end" and key[1] in unusual:
                totals[1] += counts
            elif key == ("relations",) and scheme.relations:
                totals[2] += counts
    measures = zip(("entities", "attributes", "relations"), _rates(totals)[2].round(2).tolist(), totals, strict=True)
    return {name: f1 for name, f1, counts in measures if name == "entities" or counts[GOLD]}


def annotated_part(pair: Pair) -> Pair:
    """Without the predictions under labels that nobody looked for in the gold."""
    gold, found = pair
    unjudged = {(entity.start, entity.end) for entity in found.entities if entity.label in gold.unannotated}
    return gold, replace(
        found,
        entities=[entity for entity in found.entities if entity.label not in gold.unannotated],
        relations=found.relations and [own for own in found.relations if unjudged.isdisjoint((own.head, own.child))],
    )


def _count(pair: Pair, scheme: Scheme) -> Counts:
    gold, found = pair
    return count_matches(gold.entities, found.entities, scheme) | count_relations(gold, found)


def _rates(counts: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
    """[measures, counts] to precision, recall and F1, each [measures]."""
    precision = counts[:, RIGHT] / counts[:, FOUND].clip(1)
    recall = counts[:, RECALLED] / counts[:, GOLD].clip(1)
    return 100 * precision, 100 * recall, 100 * (2 * precision * recall / (precision + recall).clip(1e-12))
