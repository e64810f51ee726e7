"""A floor under each behaviour of the shipped model, on a quarter of the benchmark's cases."""

import runpy
from pathlib import Path

import pytest

BENCHMARK = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "behaviour.py"))
BEHAVIOURS = BENCHMARK["SUITE"]["behaviours"]
FLOORS = {"scope ends": 0.6}  # a weakness that the model card states


@pytest.mark.parametrize("name", BEHAVIOURS)
def test_pass_rate(tagger, name):
    passed = [BENCHMARK["passes"](tagger, case) for case in BENCHMARK["cases"](BEHAVIOURS[name], rounds=3)]
    assert sum(passed) / len(passed) >= FLOORS.get(name, 0.85)
