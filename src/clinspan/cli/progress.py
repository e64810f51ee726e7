"""How far a job has come: a bar at a terminal, a line a minute in a log, and a summary."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from clinspan.cli.messages import say
from clinspan.core.errors import ClinspanError
from clinspan.jobs.job import Tally

QUIET_SECONDS = 2.0
LOG_SECONDS = 60.0
_BAR_SECONDS = 0.5


class JobProgress:
    def __init__(self, tally: Tally, count: Callable[[], int | None]) -> None:
        self._tally, self._count = tally, count
        self._total: int | None = None
        self._start = time.monotonic()
        self._stop = threading.Event()
        self.was_shown = False

    @contextmanager
    def showing(self) -> Iterator[None]:
        thread = threading.Thread(target=self._draw if sys.stderr.isatty() else self._log, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop.set()
            thread.join()

    def status(self) -> str:
        tally, total = self._tally, self._total
        rate = (tally.records - tally.resumed) / max(time.monotonic() - self._start, 1e-9)
        done = f"{tally.records:,}" if total is None else f"{tally.records:,} of {total:,}"
        left = f", {_duration(max(total - tally.records, 0) / rate)} left" if total and rate else ""
        return f"{done} notes, {rate:,.1f} a second{left}"

    def summary(self) -> str:
        tally = self._tally
        counts = {"failed": tally.failed, "in the output already": tally.skipped, "from before the stop": tally.resumed}
        more = "".join(f"; {count:,} {name}" for name, count in counts.items() if count)
        found = f"{_counted(tally.mentions, 'mention')} in {_counted(tally.notes, 'note')}"
        return f"{found}, {_duration(time.monotonic() - self._start)}{more}"

    def _begin(self, after: float) -> bool:
        """Wait, and if the job still runs, have its notes counted. That reads the input once more, beside the job."""

        def count() -> None:
            with suppress(ClinspanError, OSError):  # the job reports these itself
                self._total = self._count()

        if self._stop.wait(after):
            return False
        self.was_shown = True
        threading.Thread(target=count, daemon=True).start()
        return True

    def _log(self) -> None:
        if self._begin(LOG_SECONDS / 2):
            while not self._stop.wait(LOG_SECONDS):
                say(self.status())

    def _draw(self) -> None:
        if not self._begin(QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress

        columns = (BarColumn(), "{task.description}")
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
            task = bar.add_task(self.status(), total=None)
            while not self._stop.wait(_BAR_SECONDS):
                bar.update(
                    task, total=self._total, completed=self._tally.records, description=self.status(), refresh=True
                )


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))
