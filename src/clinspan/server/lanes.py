"""Threads and bounded queues for tagging, apart by the size of the request."""

import asyncio
from bisect import bisect_left
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# Bodies of up to about a thousand words, of up to 30,000, and the rest.
_LANE_BYTES = (8_000, 200_000)


class QueueFullError(Exception):
    """A lane has as many requests waiting as it may."""


class Lanes:
    """Each lane has threads of its own, so a request never waits behind a much larger one.

    The network runs without the GIL, so the threads use several cores. Only the event loop may call `run`.
    """

    def __init__(self, workers: int, queue: int) -> None:
        self._pools = [ThreadPoolExecutor(workers, "clinspan") for _ in range(len(_LANE_BYTES) + 1)]
        self._loads = [0] * len(self._pools)
        self._capacity = workers + queue

    async def run(self, size: int, work: Callable[[], T]) -> T:
        lane = bisect_left(_LANE_BYTES, size)
        if self._loads[lane] >= self._capacity:
            raise QueueFullError
        self._loads[lane] += 1
        try:
            return await asyncio.wrap_future(self._pools[lane].submit(work))
        finally:
            self._loads[lane] -= 1

    def close(self) -> None:
        for pool in self._pools:
            pool.shutdown(wait=False, cancel_futures=True)
