"""How far a pretraining run has come, and when its measurements call for a lower learning rate."""

import math
from dataclasses import dataclass, field

from clinspan.training.pretraining.settings import PretrainingSettings

_ANNEALINGS = 4
_LEAST_GAIN = 0.001
_PLATEAU_SHARE = 0.2


@dataclass
class PretrainingProgress:
    steps: int = 0
    passages: int = 0
    seconds: float = 0.0
    annealings: int = 0
    stale: int = 0
    """Measurements since the last gain or annealing."""
    checks: list[dict[str, float]] = field(default_factory=list)
    """Each with its `steps`, `tokens` and held-out `perplexity`."""

    @property
    def best(self) -> dict[str, float]:
        return min(self.checks, key=lambda check: check["perplexity"])

    @property
    def lowest_perplexity(self) -> float:
        return self.best["perplexity"] if self.checks else math.inf

    @property
    def converged(self) -> bool:
        return self.annealings >= _ANNEALINGS

    def record(self, perplexity: float, tokens: int, settings: PretrainingSettings, check_every: int) -> bool:
        """Add a measurement, and tell whether it ends a plateau that anneals the rate."""
        if perplexity < self.lowest_perplexity * (1 - _LEAST_GAIN):
            self.stale = 0
        elif self.steps >= check_every:
            self.stale += 1
        self.checks.append({"steps": self.steps, "tokens": tokens, "perplexity": perplexity})
        # Gains shrink as a run grows, until those of a fixed number of steps are lost in the noise. Where nothing
        # else lowers the rate that is the time to anneal, but a run that decays waits for a plateau of its own scale.
        least_steps = _PLATEAU_SHARE * self.steps if settings.decay else 0
        if self.stale < settings.patience or self.stale * check_every < least_steps:
            return False
        self.stale, self.annealings = 0, self.annealings + 1
        return True
