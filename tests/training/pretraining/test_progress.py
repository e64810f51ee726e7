import json
from pathlib import Path

import pytest

from clinspan.training.pretraining.progress import PretrainingProgress
from clinspan.training.pretraining.settings import choose_settings

REPORTS = Path(__file__).parents[3] / "experiments/contextual/results/pretraining"


def replay(curve, settings):
    progress = PretrainingProgress()
    for steps, perplexity in curve:
        progress.steps = steps
        progress.record(perplexity, 0, settings, settings.check_every)
        if progress.converged:
            break
    return progress


@pytest.mark.parametrize("kind", ["flair", "elmo"])
def test_the_noise_of_an_hour_long_run_anneals_only_a_rate_that_does_not_decay(kind):
    checks = json.loads((REPORTS / f"{kind}-case-reports.json").read_text())["checks"]
    curve = [(check["steps"], check["perplexity"]) for check in checks]
    assert replay(curve, choose_settings(kind, "small")).annealings == 0
    assert replay(curve, choose_settings(kind, "small", ["decay=0"])).annealings > 0


@pytest.mark.parametrize("rise", [0, 1e-4])
def test_a_long_run_that_gains_no_more_still_ends(rise):
    curve = [(steps, 3 + max(10_000 - steps, 0) / 1000 + rise * steps) for steps in range(0, 100_000, 400)]
    progress = replay(curve, choose_settings("flair", "small"))
    assert progress.converged
    assert progress.best["steps"] == 10_000
    assert progress.steps < 30_000
