from dataclasses import replace

from helpers import annotate, relate

from clinspan.core.scheme import Scheme
from clinspan.evaluation.report import score

TEXT = "[aspirin|medication] [81 mg|dosage], [metformin|medication] [500 mg|dosage], [6 mm|size] [cyst|problem]"
GOLD = relate(annotate(TEXT), ("dosage", "aspirin", "81 mg"), ("dosage", "metformin", "500 mg"))
FOUND = relate(annotate(TEXT), ("dosage", "aspirin", "81"), ("dosage", "aspirin", "500 mg"), ("size", "cyst", "6 mm"))


def report(gold):
    return score([(gold, FOUND)], Scheme.of("s", [GOLD]), resamples=0)


def test_a_relation_is_right_if_both_ends_overlap():
    scores = report(GOLD)
    assert (scores["relations"]["precision"], scores["relations"]["recall"]) == (33.3, 50)
    assert scores["relation_labels"]["dosage"]["f1"] == 50


def test_what_the_gold_does_not_annotate_is_not_scored():
    assert "relations" not in report(replace(GOLD, relations=None))
    sizeless = replace(GOLD, entities=[entity for entity in GOLD.entities if entity.label != "size"])
    assert report(sizeless)["entities"]["precision"] == 83.3
    scores = report(replace(sizeless, meta={"unannotated": ["size"]}))
    assert (scores["entities"]["precision"], scores["relations"]["precision"]) == (100, 50)
