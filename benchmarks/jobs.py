"""What a long job costs: the gain from two workers, memory as the input grows, and the share of reading and writing.

python benchmarks/jobs.py workers --words 100000
python benchmarks/jobs.py memory --notes 20000
python benchmarks/jobs.py share --words 10000

The notes are those in corpus/, or in the files or folder given with --data. Each exits with 1 if its target is missed.
"""

import argparse
import contextlib
import csv
import io
import random
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

import psutil

import clinspan
from clinspan.cli import main as command_line
from clinspan.io.reading import read_documents

CORPUS = sorted((Path(__file__).parents[1] / "corpus").glob("*.jsonl"))
TAG = [sys.executable, "-m", "clinspan", "tag"]


def sample_notes(data: list[Path], words: int) -> list[str]:
    texts = [document.text for document in read_documents(data) if document.text.strip()]
    random.Random(0).shuffle(texts)
    notes = []
    for text in cycle(texts):
        notes.append(text)
        if (words := words - len(text.split())) <= 0:
            break
    return notes


def write_notes(path: Path, texts: list[str], other: str = "ward 7") -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["note_id", "note_text", "other"])
        writer.writerows((number, text, other) for number, text in enumerate(texts, 1))
    return path


def workers(arguments: argparse.Namespace, folder: Path) -> bool:
    """Wall time of the whole command, start-up included."""
    texts = sample_notes(arguments.data, arguments.words)
    notes, seconds = write_notes(folder / "notes.csv", texts), {}
    for count in 1, 2:
        start = time.perf_counter()
        subprocess.run([*TAG, notes, "-o", folder / f"{count}.csv", "--workers", str(count)], check=True)
        seconds[count] = time.perf_counter() - start
        print(f"--workers {count}: {seconds[count]:.1f} s, {arguments.words / seconds[count]:,.0f} words a second")
    same = (folder / "1.csv").read_bytes() == (folder / "2.csv").read_bytes()
    print(f"{len(texts):,} notes: two workers give {seconds[1] / seconds[2]:.2f} times one (target 1.8)")
    print(f"the outputs are {'the same' if same else 'DIFFERENT'}")
    return same and seconds[1] / seconds[2] >= 1.8


def memory(arguments: argparse.Namespace, folder: Path) -> bool:
    """Short notes keep the run short, and a long other column makes each as heavy to hold as a real one."""
    pieces = (piece for text in sample_notes(arguments.data, 200_000) for piece in re.split(r"(?<=\.) |\n", text))
    sentences = [piece for piece in pieces if 3 <= len(piece.split()) <= arguments.words]
    peaks = []
    for count in arguments.notes // 10, arguments.notes:
        notes = write_notes(folder / "notes.csv", list(islice(cycle(sentences), count)), other="x" * 5000)
        job = psutil.Popen([*TAG, notes, "-o", folder / f"out.{arguments.to}", "--workers", "2"])
        peak = main_peak = 0
        while job.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                sizes = [process.memory_info().rss for process in (job, *job.children())]
                peak, main_peak = max(peak, sum(sizes)), max(main_peak, sizes[0])
            time.sleep(0.05)
        if job.returncode:
            raise SystemExit("the job failed")
        peaks.append(peak)
        print(f"{count:,} notes: peak of {peak / 1e6:.0f} MB in all processes, {main_peak / 1e6:.0f} MB in the first")
    print(f"ten times the notes take {peaks[1] / peaks[0] - 1:+.1%} memory (target: within 20%)")
    return peaks[1] <= 1.2 * peaks[0]


def share(arguments: argparse.Namespace, folder: Path) -> bool:
    """CPU time. The notes are tagged once; the jobs then replay those results, so that all else is timed at length."""
    import pyarrow.csv
    import pyarrow.parquet

    texts, tagger = sample_notes(arguments.data, arguments.words), clinspan.load()
    start = time.process_time()
    found = {text: tagger(text).entities for text in texts}
    tagging = (time.process_time() - start) * arguments.repeats
    print(f"tagging: {arguments.words * arguments.repeats / tagging:,.0f} words a CPU second")
    notes = write_notes(folder / "notes.csv", texts * arguments.repeats)
    table = pyarrow.csv.read_csv(notes, parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True))
    pyarrow.parquet.write_table(table, folder / "notes.parquet")
    pairs = [("notes.csv", name) for name in ("out.jsonl", "out.csv", "note_nlp.csv", "out.db", "out.xlsx")]
    shares = []
    with patch(
        "clinspan.jobs.workers.load_tagger", lambda settings: lambda note: replace(note, entities=found[note.text])
    ):
        for source, output in [*pairs, ("notes.parquet", "out.parquet")]:
            start = time.process_time()
            with contextlib.suppress(SystemExit), contextlib.redirect_stderr(io.StringIO()) as said:
                command_line(["tag", str(folder / source), "-o", str(folder / output), "--workers", "1"])
            rest = time.process_time() - start
            if "error" in said.getvalue():
                raise SystemExit(said.getvalue())
            shares.append(rest / (rest + tagging))
            print(f"{source} to {output}: reading and writing take {shares[-1]:.1%} of the job (target: under 10%)")
    return max(shares) < 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, action="append")
    commands = parser.add_subparsers(required=True)
    for measure, sizes in [
        (workers, {"words": 100_000}),
        (memory, {"notes": 20_000, "words": 6, "to": "jsonl"}),
        (share, {"words": 10_000, "repeats": 20}),
    ]:
        command = commands.add_parser(measure.__name__, help=measure.__doc__)
        command.set_defaults(measure=measure)
        for name, default in sizes.items():
            command.add_argument(f"--{name}", type=type(default), default=default)
    arguments = parser.parse_args()
    arguments.data = arguments.data or CORPUS
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not arguments.measure(arguments, Path(folder)))


if __name__ == "__main__":
    main()
