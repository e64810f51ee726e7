"""What only real processes can show: workers, signals, pipes and a full disk."""

import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import psutil
import pytest
from helpers import read_jsonl

from clinspan.cli import progress
from clinspan.jobs import workers
from clinspan.jobs.job import Tally
from clinspan.pipeline.settings import Settings

resource = pytest.importorskip("resource", reason="these tests need POSIX")

# The command as it is, but with workers for the smallest input.
EAGER = """
from clinspan.jobs import job, workers
from clinspan.cli import main
workers.CHUNK = workers.WORTH_A_WORKER = 100
job.COMMIT_SECONDS = 0
main()
"""
TEXTS = [f"No chest pain for {number} days." + " She has a cough." * (number % 4) for number in range(30)]
# Padded, so that the notes wait in the pipe and not all in the reader's buffer.
LINES = [json.dumps({"id": number, "text": text}).ljust(1000) + "\n" for number, text in enumerate(TEXTS)]


def start(*arguments, **options):
    command = [sys.executable, "-c", EAGER, "tag", *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, start_new_session=True, **pipes, **options)


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def workers_of(process):
    return [child for child in psutil.Process(process.pid).children() if "spawn_main" in " ".join(child.cmdline())]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("victim", ["parent", "worker", "group"])
def test_a_job_with_workers_is_stopped_and_resumed(cli, tagger, tmp_path, monkeypatch, victim):
    """The notes come through a pipe that stays open, so the job cannot end before it is stopped."""
    output = tmp_path / "out.jsonl"
    with start("-", "-o", output, "--workers", 2) as job:
        try:
            job.stdin.write("".join(LINES[:25]))
            job.stdin.flush()
            children = until(lambda: len(found := workers_of(job)) == 2 and found)
            until(lambda: b'"records": 25' in Path(f"{output}.unfinished").read_bytes())
            if victim == "parent":
                job.kill()
            elif victim == "group":
                os.killpg(job.pid, signal.SIGINT)
            else:
                children[0].kill()
                until(lambda: has_ended(children[0]))
            errors = job.communicate(LINES[25] * (victim == "worker"), timeout=300)[1]
        finally:
            job.kill()
    until(lambda: all(map(has_ended, children)))
    assert job.returncode == {"parent": -signal.SIGKILL, "worker": 2, "group": 130}[victim]
    assert ("a worker process died" in errors) == (victim == "worker")
    assert "Traceback" not in errors
    assert not output.exists()

    (tmp_path / "again").write_text("".join(LINES))
    with (tmp_path / "again").open() as again:
        monkeypatch.setattr(sys, "stdin", again)
        result = cli("tag", "-", "-o", output, "--resume")
    assert "from before the stop" in result.err
    assert read_jsonl(output.read_text()) == [tagger(text).to_dict() | {"id": n} for n, text in enumerate(TEXTS)]


def test_a_pipe_gets_each_result_before_the_next_note_and_no_worker_starts():
    with start("-", "--workers", 2) as job:
        try:
            for number in range(3):
                job.stdin.write(LINES[number])
                job.stdin.flush()
                assert json.loads(job.stdout.readline())["id"] == number
            assert workers_of(job) == []
            assert "libarrow" not in Path(f"/proc/{job.pid}/maps").read_text()
            assert job.communicate(timeout=300) == ("", "")
        finally:
            job.kill()


def test_a_full_disk(cli, tmp_path):
    notes, output = tmp_path / "notes.jsonl", tmp_path / "out.jsonl"
    notes.write_text(
        "".join(
            json.dumps({"id": n, "text": "Fever.", "pad": random.Random(n).randbytes(9000).hex()}) + "\n"
            for n in range(20)
        )
    )
    full = start(
        notes, "-o", output, "--workers", 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99999,) * 2)
    )
    errors = full.communicate(timeout=300)[1]
    assert (full.returncode, output.exists()) == (2, False)
    assert "disk" in errors
    assert "from before the stop" in cli("tag", notes, "-o", output, "--resume").err
    assert [note["id"] for note in read_jsonl(output.read_text())] == list(range(20))


@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 8), ("250000 100000", 3), (None, 8)])
def test_usable_cores_follow_the_containers_share(tmp_path, monkeypatch, quota, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(8))
    if quota:
        (tmp_path / "cpu.max").write_text(quota)
    assert workers.usable_cores(tmp_path / "cpu.max") == cores


@pytest.mark.parametrize(("quota", "cores"), [("-1", 8), ("150000", 2)])
def test_usable_cores_follow_a_share_of_cgroup_v1(tmp_path, monkeypatch, put, quota, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(8))
    put("cpu/cpu.cfs_quota_us", f"{quota}\n")
    put("cpu/cpu.cfs_period_us", "100000\n")
    assert workers.usable_cores(tmp_path / "cpu.max") == cores


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch):
    with monkeypatch.context() as windows:
        windows.setattr(workers, "sys", SimpleNamespace(platform="win32"))
        windows.setattr(workers, "_Pool", pool := MagicMock())
        list(workers.tag_in_order([], None, 128))
    pool.assert_called_once_with(None, 61)


def test_a_worker_that_did_not_inherit_deafness_to_ctrl_c_is_deaf():
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    (worker := context.Process(target=workers._serve, args=(theirs,), daemon=True)).start()
    theirs.close()
    with ours:
        ours.send(Settings())
        for _ in range(2):
            ours.send([])
            assert ours.recv() == []
            os.kill(worker.pid, signal.SIGINT)
    worker.join()
    assert worker.exitcode == 0


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_the_rate_and_the_time_left(monkeypatch, capsys, terminal):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "LOG_SECONDS", 0.01)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    shown = progress.JobProgress(Tally(print, notes=1200, resumed=200), lambda: 5000)
    with shown.showing():
        screen = until(lambda: "left" in (text := capsys.readouterr().err) and text)
    assert "1,200 of 5,000 notes" in screen
    assert " a second, " in screen
