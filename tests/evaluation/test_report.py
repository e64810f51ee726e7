import json

import numpy as np
import pytest
from helpers import annotate, write_jsonl

from clinspan.model.calibration import Calibration, fit_line, fit_temperature

GOLD = [
    annotate("No [fever|problem polarity=negative] or [chest pain|problem polarity=negative]. [CT|test] done.", "a"),
    annotate("Has [cough|problem polarity=positive] and [rash|problem], takes [aspirin|medication].", "b"),
]
FOUND = [
    annotate("Has [cough|problem polarity=negative] and [rash|problem polarity=negative], takes aspirin.", "b"),
    annotate(
        "No [fever|problem polarity=negative] or chest [pain|problem polarity=positive]. [CT|procedure] done.", "a"
    ),
]


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(gold, found, *flags):
        predictions = ("--predictions", write_jsonl(tmp_path / "found.jsonl", found)) if found else ()
        return cli("evaluate", write_jsonl(tmp_path / "gold.jsonl", gold), *predictions, *flags)

    return run


def rates(scores):
    return scores["precision"], scores["recall"], scores["f1"]


def test_scores_worked_out_by_hand(evaluate):
    report = json.loads(evaluate(GOLD, FOUND, "--json").out)
    assert rates(report["entities"]) == (60.0, 50.0, 54.5)
    assert rates(report["overlap"]) == (80.0, 66.7, 72.7)
    assert rates(report["labels"]["problem"]["exact"]) == (75.0, 75.0, 75.0)
    # "rash" has no gold polarity, so the guess on it is not counted.
    assert rates(report["polarity=negative"]) == (50.0, 50.0, 50.0)
    assert (report["end_to_end"]["polarity=positive"]["found"], report["polarity=positive"]["found"]) == (1, 0)
    assert (report["present"]["gold"], report["present"]["found"], report["present"]["f1"]) == (2, 1, 0.0)
    assert report["entities"]["interval"] == [33.3, 80.0]
    kinds = {(row["kind"], row["gold"], row["found"]) for row in report["confusions"]}
    assert kinds == {
        ("label", "test", "procedure"),
        ("boundary", "problem", "other offsets"),
        ("polarity", "positive", "negative"),
        ("missed", "medication", "nothing"),
    }
    assert "54.5" in evaluate(GOLD, FOUND).out


def test_gold_without_a_prediction_counts_as_missed(evaluate):
    result = evaluate(GOLD, GOLD[:1], "--json")
    assert json.loads(result.out)["entities"]["recall"] == 50.0
    assert "no prediction" in result.err


def test_predictions_of_another_text_are_refused(evaluate):
    result = evaluate(GOLD, [annotate("Other.", "a")])
    assert (result.status, "another text" in result.err) == (2, True)


def test_gold_attributes_do_not_pass_for_predictions(evaluate):
    gold = [annotate("No [fever|problem polarity=positive side=left].")]
    report = json.loads(evaluate(gold, None, "--keep-spans", "--json").out)
    assert (report["entities"]["f1"], report["polarity=positive"]["f1"], report["side=left"]["f1"]) == (100, 0, 0)


def test_calibration_recovers_a_known_distortion():
    random = np.random.default_rng(0)
    log_odds = random.normal(1, 1.5, 20_000)
    truth = 1 / (1 + np.exp(-log_odds))
    correct = random.random(len(truth)) < truth
    overconfident = 1 / (1 + np.exp(-(2 * log_odds + 1)))
    calibration = Calibration(*fit_line(overconfident, correct))
    assert [calibration.span_score(score) for score in overconfident[:20]] == pytest.approx(truth[:20], abs=0.02)
    logits = np.column_stack([np.zeros(len(truth)), 3 * log_odds])
    assert fit_temperature(logits, correct.astype(int)) == pytest.approx(3, rel=0.06)
