"""Making a model's scores read as probabilities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

DIGITS = 4
"""Scores are reported to so many places."""

# With fewer cases than this, a fit would be noise.
_ENOUGH = 50


@dataclass(frozen=True)
class Calibration:
    """A line through a span's log odds, another through a relation's, and a temperature for each attribute."""

    slope: float = 1.0
    intercept: float = 0.0
    temperatures: dict[str, float] = field(default_factory=dict)
    relation_slope: float = 1.0
    relation_intercept: float = 0.0

    def span_score(self, probability: float) -> float:
        return _probability(self.slope * _log_odds(probability) + self.intercept)

    def relation_score(self, log_odds: float) -> float:
        return _probability(self.relation_slope * _log_odds(_probability(log_odds)) + self.relation_intercept)


def fit_line(probabilities: Sequence[float], correct: Sequence[bool]) -> tuple[float, float]:
    """Platt scaling: the slope and intercept, drawn a little towards leaving the scores as they are."""
    if len(correct) < _ENOUGH:
        return 1.0, 0.0
    inputs = np.column_stack([list(map(_log_odds, probabilities)), np.ones(len(correct))])
    neutral, line = np.array([1.0, 0.0]), np.zeros(2)
    for _ in range(30):  # Newton's method
        fitted = 0.5 + 0.5 * np.tanh(inputs @ line / 2)
        curvature = inputs.T @ (inputs * (fitted * (1 - fitted))[:, None]) + np.eye(2)
        line -= np.linalg.solve(curvature, inputs.T @ (fitted - correct) + line - neutral)
    return round(float(line[0]), 4), round(float(line[1]), 4)


def fit_temperature(logits: NDArray[np.floating], values: Sequence[int]) -> float:
    """The temperature under which the gold values are likeliest. logits: [spans, values]"""
    if len(values) < _ENOUGH:
        return 1.0
    margins = logits - logits[np.arange(len(values)), values][:, None]
    grid = np.geomspace(0.5, 8, 81)
    losses = [np.logaddexp.reduce(margins / temperature, axis=1).sum() for temperature in grid]
    return round(float(grid[np.argmin(losses)]), 4)


def _probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def _log_odds(probability: float) -> float:
    # The fit reads scores as they are reported, which can be 0 or 1.
    probability = min(max(probability, 5e-5), 1 - 5e-5)
    return math.log(probability / (1 - probability))
