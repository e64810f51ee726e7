"""A floor under each behaviour of the shipped model, on a quarter of the benchmark's cases."""

import runpy
from pathlib import Path

import pytest

from clinspan import Document, Entity

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "behaviour.py"))
BEHAVIOURS = BENCHMARK["SUITE"]["behaviours"]
FLOOR = 0.9


@pytest.mark.parametrize("name", BEHAVIOURS)
def test_pass_rate(tagger, name):
    passed = [BENCHMARK["passes"](tagger, case) for case in BENCHMARK["cases"](BEHAVIOURS[name], rounds=3)]
    assert sum(passed) / len(passed) >= FLOOR


def test_a_spurious_span_fails_a_case():
    [case] = BENCHMARK["cases"]({"templates": ["Seen for no {problem:polarity=negative}."]}, rounds=1)
    spurious = Entity(0, 4, "Seen", "problem")
    assert BENCHMARK["passes"](lambda text: case, case)
    assert not BENCHMARK["passes"](lambda text: Document(text, entities=[spurious, *case.entities]), case)
