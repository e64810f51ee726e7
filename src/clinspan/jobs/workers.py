"""Tagging a feed of notes in order: in this process while there is little to do, and otherwise in several."""

from __future__ import annotations

import math
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from multiprocessing.connection import Connection, wait
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from clinspan.core.document import Document
from clinspan.core.errors import ClinspanError, RecordError, with_id
from clinspan.jobs.notes import Feed, Item

if TYPE_CHECKING:
    from clinspan.pipeline.settings import Settings
    from clinspan.pipeline.tagger import Tagger

# Work is measured in characters; a core tags some 15,000 a second.
CHUNK = 5_000
WORTH_A_WORKER = 25_000
_PER_NOTE = 100
_CHUNKS_AHEAD = 8
_CHUNKS_SENT = 2
_MOST_ON_WINDOWS = 61  # it waits for 63 handles at most, and Python needs two of them


def load_tagger(settings: Settings) -> Tagger:
    """Imported here, since the parent of several workers tags nothing itself."""
    from clinspan.pipeline.tagger import Tagger

    return Tagger(settings)


def _tag(tagger: Tagger, item: Item) -> Item:
    if not isinstance(item.record, Document):
        return item
    try:
        return replace(item, record=tagger(item.record))
    except Exception as error:
        # One note must not end a job of a million. Another library's message might quote the note.
        cause = error if isinstance(error, RecordError) else f"tagging failed with {type(error).__name__}"
        return replace(item, record=RecordError(f"{with_id(item.where, item.record.id)}: {cause}"))


def usable_cores(quota: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """The cores that this process may run on, within its container's share."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cgroup_v1 = [quota.parent / "cpu" / f"cpu.cfs_{name}_us" for name in ("quota", "period")]
    for files in [quota], cgroup_v1:
        with suppress(OSError, ValueError):
            allowed, period = map(int, " ".join(file.read_text() for file in files).split())
            return min(cores, math.ceil(allowed / period)) if allowed > 0 else cores
    return cores


def tag_in_order(feed: Feed, settings: Settings, workers: int) -> Generator[Item, None, None]:
    workers = min(workers, _MOST_ON_WINDOWS) if sys.platform == "win32" else workers
    with closing(_Pool(settings, workers)) as pool:
        for item in feed:
            if item is not None:
                pool.add(item)
            yield from pool.results(leaving=0 if item is None or workers == 1 else _CHUNKS_AHEAD * workers)
        yield from pool.results(leaving=0)


@dataclass
class _Chunk:
    items: list[Item] = field(default_factory=list)
    size: int = 0
    done: bool = False


class _Pool:
    """Has a pipe to each worker. A shared queue, as in concurrent.futures, hangs if a worker dies while it writes."""

    def __init__(self, settings: Settings, limit: int) -> None:
        self._settings, self._limit = settings, limit
        self._chunks: deque[_Chunk] = deque()
        self._unsent: deque[_Chunk] = deque()
        self._sent: dict[Any, deque[_Chunk]] = {}
        self._processes: dict[Any, Any] = {}

    @cached_property
    def _tagger(self) -> Tagger:
        return load_tagger(self._settings)

    def add(self, item: Item) -> None:
        if not self._unsent or self._unsent[-1].size >= CHUNK:
            self._chunks.append(_Chunk())
            self._unsent.append(self._chunks[-1])
        self._unsent[-1].items.append(item)
        self._unsent[-1].size += _PER_NOTE + (len(item.record.text) if isinstance(item.record, Document) else 0)

    def results(self, leaving: int) -> Iterator[Item]:
        """The oldest items, tagged, until only so many chunks are left."""
        while len(self._chunks) > leaving:
            self._grow()
            if self._sent:
                self._exchange(until=self._chunks[0])
                yield from self._chunks.popleft().items
            else:
                self._unsent.popleft()
                for item in self._chunks.popleft().items:
                    yield _tag(self._tagger, item) if isinstance(item.record, Document) else item

    def close(self) -> None:
        for pipe, process in self._processes.items():
            process.kill()
            process.join()
            pipe.close()

    def _grow(self) -> None:
        if len(self._sent) == self._limit:
            return
        wanted = min(self._limit, len(self._chunks), sum(chunk.size for chunk in self._chunks) // WORTH_A_WORKER)
        # A forked process would inherit open files, connections and other libraries' threads.
        context = multiprocessing.get_context("spawn")
        while wanted > max(len(self._sent), 1):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            # Ctrl-C reaches the whole group. The worker inherits our deafness to it, and we end the worker ourselves.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                process.start()
            finally:
                signal.signal(signal.SIGINT, handler)
            theirs.close()
            self._processes[ours], self._sent[ours] = process, deque()
            with suppress(OSError):  # its death is reported by the next exchange
                ours.send(self._settings)

    def _exchange(self, until: _Chunk) -> None:
        """Keep every worker supplied, until a chunk has come back."""
        try:
            while True:
                while self._unsent:
                    pipe = min(self._sent, key=lambda pipe: len(self._sent[pipe]))
                    if len(self._sent[pipe]) == _CHUNKS_SENT:
                        break
                    self._sent[pipe].append(self._unsent.popleft())
                    pipe.send(self._sent[pipe][-1].items)
                if until.done:
                    return
                ready: list[Any] = wait(list(self._sent))
                for pipe in ready:
                    if isinstance(answer := pipe.recv(), ClinspanError):
                        raise answer
                    chunk = self._sent[pipe].popleft()
                    chunk.items, chunk.done = answer, True
        except (EOFError, OSError):
            raise ClinspanError("a worker process died; if memory ran out, give fewer --workers") from None


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows it is not inherited
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    inbox: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        # The pipe closes however the parent ends, so a worker never outlives it, even in the middle of a note.
        try:
            while True:
                inbox.put(pipe.recv())
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    settings: Settings = inbox.get()
    with suppress(BrokenPipeError, ConnectionResetError, MemoryError):  # the parent reports that we died
        try:
            tagger = load_tagger(settings)
        except ClinspanError as error:
            pipe.send(error)
            threading.Event().wait()  # leaving now could break the pipe before the parent has read the reason
        while True:
            pipe.send([_tag(tagger, item) for item in inbox.get()])
