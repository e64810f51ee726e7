"""A floor under each behaviour of the shipped model, on a quarter of the benchmark's cases."""

import runpy
from pathlib import Path

import pytest

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "behaviour.py"))
BEHAVIOURS = BENCHMARK["SUITE"]["behaviours"]
FLOOR = 0.75


@pytest.mark.parametrize("name", BEHAVIOURS)
def test_pass_rate(tagger, name):
    passed = [BENCHMARK["passes"](tagger, case) for case in BENCHMARK["cases"](BEHAVIOURS[name], rounds=3)]
    assert sum(passed) / len(passed) >= FLOOR
