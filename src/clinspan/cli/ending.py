"""However a command ends, its status tells the truth and the user gets one line."""

import errno
import gc
import io
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from clinspan.cli.messages import FAILED, say
from clinspan.core.errors import ClinspanError

READER_LEFT = 141
"""What a shell reports for any program whose pipe was closed, as by `head`."""
_NO_MEMORY = re.compile("bad_alloc|bad allocation|Failed to allocate memory|can't allocate memory")
"""ONNX Runtime and torch raise no `MemoryError`."""


def run(command: Callable[[], object]) -> None:
    _stand_in_for_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may be beyond the encoding, as Windows redirects in cp1252
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            command()
        except SystemExit as stop:
            if isinstance(stop.__context__, BrokenPipeError):  # Typer and Rich turn it into the status 1
                raise stop.__context__ from None
            sys.stdout.flush()  # or else a full disk would be met only after the status is settled
            raise
        return
    except BrokenPipeError:
        status = READER_LEFT
    except Exception as error:
        if (reason := _reason(error)) is None:
            raise
        status = FAILED
        with suppress(OSError):  # standard error may be what failed
            say(f"error: {reason}")
        hook, sys.unraisablehook = sys.unraisablehook, lambda unraisable: None
    if status == FAILED:
        gc.collect()  # a library's half-written file fails once more as it is cleared away
        sys.unraisablehook = hook
    _drop_what_cannot_be_written()
    sys.exit(status)


def _reason(error: Exception) -> str | None:
    """None for a fault of our own, whose traceback is wanted."""
    if isinstance(error, ClinspanError):
        return str(error)
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return "out of memory: split the input or its longest notes, or give fewer --workers"
    if isinstance(error, OSError):
        return f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}"
    if isinstance(error, ImportError):
        return f"a library is missing or damaged, or there is no memory to load it: {error}"
    return None


def _drop_what_cannot_be_written() -> None:
    """Python would try again as it exits, and complain."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            with suppress(OSError, ValueError):
                stream.close()


class _Closed(io.RawIOBase):
    def __init__(self, name: str) -> None:
        self._name = name

    def readable(self) -> bool:
        return True

    def write(self, _: Any) -> int:
        raise OSError(errno.EBADF, f"{self._name} is closed")

    writable, readinto = readable, write


def _stand_in_for_closed_streams() -> None:
    """Python makes them None, after which results vanish and messages go among the results."""
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BufferedReader(_Closed("standard input")))
    sys.stdout = sys.stdout or io.TextIOWrapper(io.BufferedWriter(_Closed("standard output")))
    sys.stderr = sys.stderr or open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
