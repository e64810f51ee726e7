"""95% intervals from resampling whole documents, as the errors within one are not independent."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def intervals(table: Floats, measure: Callable[[Floats], Floats], resamples: int) -> list[list[float]] | None:
    """The two ends for each of the values that `measure` makes of summed counts. table: [documents, ...]"""
    if not resamples or not len(table):
        return None
    random = np.random.default_rng(0)
    draws = (np.bincount(random.integers(len(table), size=len(table)), minlength=len(table)) for _ in range(resamples))
    ends = np.percentile([measure(np.tensordot(draw, table, 1)) for draw in draws], (2.5, 97.5), axis=0)
    return ends.T.round(1).tolist()
