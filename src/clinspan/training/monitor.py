"""What a run shows while it trains: a bar on a terminal, and plain lines in a log."""

import time
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

_LOG_EVERY_SECONDS = 60


class Monitor:
    def __init__(self, console: Console) -> None:
        self._console = console
        columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TimeRemainingColumn()
        self._bar = Progress(
            *columns,
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            disable=not console.is_terminal,
            speed_estimate_period=300,
        )
        self._task = self._bar.add_task("", total=1.0)
        self._loss: float | None = None
        self._dev = ""
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._bar.stop()

    def say(self, message: str) -> None:
        self._console.print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def step(self, done: float, loss: float) -> None:
        self._loss = loss if self._loss is None else 0.95 * self._loss + 0.05 * loss
        self._bar.update(self._task, completed=done, description=f"loss {self._loss:.3f} {self._dev}")
        if not self._console.is_terminal and time.monotonic() - self._logged > _LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            self.say(f"{done:.1%} done, loss {self._loss:.3f}")

    def epoch(self, number: int, epochs: int, scores: dict[str, float], *, best: bool) -> None:
        self._dev = f"dev {sum(scores.values()) / len(scores):.1f}"
        listed = ", ".join(f"{name} {score:.1f}" for name, score in scores.items())
        self.say(f"epoch {number}/{epochs}: dev F1 {listed}{' (best so far)' if best else ''}")
