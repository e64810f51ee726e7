"""Fine-tune the default model on a few BC5CDR abstracts, and see what it learns and what it keeps."""

import argparse
import json
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from clinspan.io.reading import read_documents
from clinspan.io.writing import write_documents


def clinspan(*arguments: object) -> str:
    command = [sys.executable, "-m", "clinspan", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("--documents", type=int, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        train, test, model = Path(name, "train.jsonl"), Path(name, "test.jsonl"), Path(name, "model")
        for path, split in (train, "Training"), (test, "Development"):
            abstracts = read_documents([arguments.data / "bc5cdr" / f"CDR_{split}Set.PubTator.txt"])
            write_documents(islice(abstracts, arguments.documents), path)
        clinspan("train", "--train", train, "-o", model)
        notes = arguments.data / "notes" / "dev.jsonl"
        runs = {
            "the new scheme, on as many other abstracts": (test, "--model", model),
            "`clinical` before, on the notes' dev split": (notes,),
            "`clinical` after": (notes, "--model", model, "--scheme", "clinical"),
        }
        print("| scheme | entities F1 | present F1 |\n|---|---|---|")
        for row, flags in runs.items():
            report = json.loads(clinspan("evaluate", *flags, "--json"))
            print(f"| {row} | {report['entities']['f1']} | {report.get('present', {}).get('f1', '-')} |")


if __name__ == "__main__":
    main()
