"""Peak memory and CPU time of `clinspan cohort` over tagged notes.

python benchmarks/cohort.py --notes 100000 --patients 10000

The notes of examples/cardiology.csv and some of corpus/exports/ are tagged once. Each note of the input joins one of
either kind, so that most patients have evidence on every criterion. It exits with 1 if the run takes 500 MB or more.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from pathlib import Path

ROOT = Path(__file__).parents[1]
CLINSPAN = [sys.executable, "-m", "clinspan"]
MOST_MB = 500


def write_tagged(path: Path, arguments: argparse.Namespace) -> float:
    """Gives the mean number of words in a note."""
    import clinspan
    from clinspan.io.reading import read_documents

    chance = random.Random(0)
    hearts = [note.text for note in read_documents([ROOT / "examples" / "cardiology.csv"])]
    exports = (note.text for note in read_documents([ROOT / "corpus" / "exports"]))
    others = sorted(exports, key=lambda text: abs(len(text.split()) - arguments.words))[:50]
    texts = [f"{hearts[number % len(hearts)]}\n\n{text}" for number, text in enumerate(others)]
    tagged = [document.to_dict() for document in clinspan.load(arguments.model).pipe(texts)]
    bodies = [json.dumps({key: record[key] for key in record.keys() - {"id", "meta"}})[1:] for record in tagged]
    with path.open("w", encoding="utf-8") as file:
        for number in range(arguments.notes):
            day = date(2021, 1, 1) + timedelta(chance.randrange(1500))
            meta = {"patient_id": f"P{number % arguments.patients:07}", "note_date": day.isoformat()}
            file.write(f'{{"id": "n{number}", "meta": {json.dumps(meta)}, {chance.choice(bodies)}\n')
    return sum(len(text.split()) for text in texts) / len(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notes", type=int, default=100_000)
    parser.add_argument("--patients", type=int, default=10_000)
    parser.add_argument("--words", type=int, default=60, help="about as many are taken from corpus/exports/")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--to", default="html", help="the output's suffix; the page holds the most of each patient")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        notes = Path(folder) / "tagged.jsonl"
        # Linux counts what a process holds when it starts another towards that one's peak.
        with ProcessPoolExecutor(1) as pool:
            words = pool.submit(write_tagged, notes, arguments).result()
        size = notes.stat().st_size / 1e6
        print(f"{arguments.notes:,} notes of {words:.0f} words on {arguments.patients:,} patients: {size:,.0f} MB")
        output = Path(folder) / f"cohort.{arguments.to}"
        command = [*CLINSPAN, "cohort", notes, "--define", ROOT / "examples" / "untreated.toml", "-o", output]
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        if status:
            raise SystemExit("the command failed")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        seconds, size = usage.ru_utime + usage.ru_stime, output.stat().st_size / 1e6
    print(f"peak of {peak:.0f} MB (target: under {MOST_MB}), {seconds:.0f} CPU seconds, {size:.1f} MB written")
    sys.exit(peak >= MOST_MB)


if __name__ == "__main__":
    main()
