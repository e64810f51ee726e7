"""Kill jobs at random moments and resume them: every note must come out once, as in a job that was left alone.

python benchmarks/kills.py --kills 20 [--postgres URL]

With --postgres, the tables killed_mentions and killed_note_nlp are dropped and made in that database.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import psutil
import pyarrow.parquet
import sqlalchemy as sa
from jobs import CORPUS, TAG, sample_notes, write_notes

from clinspan.jobs.database.connection import Database

Mention = tuple[int, int, str]


@dataclass
class Output:
    name: str
    flags: list[str]
    clear: Callable[[], object]
    mentions: Callable[[], list[Mention]]


def file_output(path: Path) -> Output:
    def mentions() -> list[Mention]:
        if path.suffix == ".parquet":
            return _mentions(pyarrow.parquet.read_table(path).to_pylist())
        with path.open(newline="", encoding="utf-8") as file:
            if path.suffix == ".csv":
                return _mentions(list(csv.DictReader(file)))
            return _mentions(
                [row | {"note_id": note["id"]} for note in map(json.loads, file) for row in note["entities"]]
            )

    return Output(path.name, ["-o", str(path)], lambda: path.unlink(missing_ok=True), mentions)


def table_output(name: str, address: str, omop: bool) -> Output:
    table = "killed_note_nlp" if omop else "killed_mentions"

    def execute(statement: str) -> list[dict]:
        with closing(Database(address)) as database, database.connection.begin():
            result = database.connection.execute(sa.text(statement))
            return [dict(row) for row in result.mappings()] if result.returns_rows else []

    return Output(
        f"{name}, {table}",
        ["-o", address, "--output-table", table, *["--to", "omop"] * omop],
        lambda: execute(f"DROP TABLE IF EXISTS {table}"),
        lambda: _mentions(execute(f"SELECT * FROM {table}")),
    )


def _mentions(rows: list[dict]) -> list[Mention]:
    fields = [
        (row["note_id"], row.get("start", row.get("offset")), row.get("text", row.get("lexical_variant")))
        for row in rows
    ]
    return [(int(note), int(start), text.lstrip("'")) for note, start, text in fields]


def cpu_seconds(job: psutil.Popen) -> float:
    with suppress(psutil.NoSuchProcess):
        return sum(sum(process.cpu_times()[:4]) for process in (job, *job.children()))
    return 0.0


def run(command: list, after: float, chance: random.Random) -> tuple[str | None, float]:
    """Kill the job or a worker once it has had so much CPU time, which unlike wall time does not depend on the load."""
    job, used = psutil.Popen(command, stderr=subprocess.PIPE, text=True), 0.0
    while job.poll() is None:
        if (used := max(used, cpu_seconds(job))) < after:
            time.sleep(0.02)
            continue
        with suppress(psutil.NoSuchProcess):
            children = job.children()
            workers = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
            victim = chance.choice([job, job, *workers[:1]])
            victim.kill()
            job.communicate(timeout=300)  # the pipe stays open while any worker lives
            return "the job" if victim is job else "a worker", used
    said = job.communicate()[1]
    if job.returncode:
        raise SystemExit(said)
    print(f"  {said.splitlines()[-1]}")
    return None, used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--words", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument("--data", type=Path, action="append")
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        notes = write_notes(folder / "notes.csv", sample_notes(arguments.data or CORPUS, arguments.words))
        tag = [*TAG, notes, "--workers", "2"]
        databases = {"SQLite": str(folder / "out.db")} | (
            {"PostgreSQL": arguments.postgres} if arguments.postgres else {}
        )
        outputs = [file_output(folder / name) for name in ("out.jsonl", "out.parquet", "note_nlp.csv")]
        outputs += [table_output(name, address, omop) for name, address in databases.items() for omop in (False, True)]
        print("left alone")
        reference = file_output(folder / "reference.jsonl")
        whole = run([*tag, *reference.flags], float("inf"), chance)[1]
        expected = Counter(reference.mentions())
        kills = lost = doubled = 0
        for output in cycle(outputs):
            print(output.name, flush=True)
            output.clear()
            resume: list[str] = []
            for _ in range(min(-(-arguments.kills // len(outputs)), arguments.kills - kills)):
                victim, used = run([*tag, *output.flags, *resume], chance.uniform(0, 0.75 * whole), chance)
                if victim is None:
                    break
                kills, resume = kills + 1, ["--resume"]
                print(f"  kill -9 of {victim} after {used:.1f} of {whole:.1f} CPU seconds", flush=True)
            else:
                run([*tag, *output.flags, *resume], float("inf"), chance)
            found = Counter(output.mentions())
            lost += len({note for note, _, _ in expected - found})
            doubled += len({note for note, _, _ in found - expected})
            if kills == arguments.kills:
                break
        print(f"{kills} kills, jobs of {expected.total():,} mentions: {lost} notes lost, {doubled} doubled")
    sys.exit(bool(lost or doubled))


if __name__ == "__main__":
    main()
