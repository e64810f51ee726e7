"""What `clinspan tag` costs beside its bare encoder, how soon it answers, and how it grows with a note's length."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from clinspan.io.reading import read_documents
from clinspan.model.bundle import Bundle
from clinspan.model.onnx_backend import OnnxBackend

WINDOW = 256


def run(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one `clinspan tag` with one worker."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "clinspan", "tag", "--workers", "1", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def bare_encoder_seconds(texts: list[str]) -> float:
    """The ONNX graph alone over the notes' word pieces, with no overlap between windows, no tokenising or decoding."""
    bundle = Bundle.open()
    backend = OnnxBackend(bundle, threads=1)
    tokenizer = Tokenizer.from_file(str(bundle.folder / "transformer" / "tokenizer.json"))
    windows = []
    for text in texts:
        pieces = np.array(tokenizer.encode(text).ids)
        for ids in np.split(pieces, range(WINDOW, len(pieces), WINDOW)):
            arrays = {"ids": ids, "case": np.zeros_like(ids), "first": ids[:1] * 0, "last": ids[:1] * 0}
            windows.append({f"transformer.{key}": array for key, array in arrays.items()})
    started = time.process_time()
    for window in windows:
        backend.outputs(window, 0)
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    notes = parser.parse_args().data / "notes" / "test.jsonl"
    texts = [document.text for document in read_documents([notes])]
    words = sum(len(text.split()) for text in texts)

    first, start_up, _ = map(statistics.median, zip(*(run("--text", "No fever.") for _ in range(5)), strict=True))
    _, seconds, megabytes = run(notes)
    with tempfile.TemporaryDirectory() as folder:
        costs = []
        for copies in (1, 10):
            path = Path(folder) / "long.txt"
            path.write_text("\n\n".join(texts)[:20_000] * copies, encoding="utf-8")
            costs.append(run(path)[1] - start_up)
    # Last: a child's peak memory counts that of its parent, which this makes large.
    bare = bare_encoder_seconds(texts)
    print("| measure | figure |\n|---|---|")
    print(f"| words a CPU second, start-up included ({words:,} words) | {words / seconds:,.0f} |")
    print(f"| the bare encoder on the same notes | {words / bare:,.0f} |")
    print(f"| share of the bare encoder's speed | {bare / seconds:.0%} |")
    print(f"| seconds to the first result | {first:.2f} |")
    print(f"| peak memory | {megabytes:.0f} MB |")
    print(
        f"| cost of a note of 200,000 characters over one of 20,000, less start-up | {costs[1] / costs[0]:.1f} times |"
    )


if __name__ == "__main__":
    main()
