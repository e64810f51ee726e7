"""List the notes in corpus/ that share a run of ten words, or all of fewer, with a dev or test text. Exits 1 if any."""

import argparse
import re
import sys
from pathlib import Path

from clinspan.io.reading import read_documents

HELD_OUT = (
    "facts",
    "notes/dev.jsonl",
    "notes/test.jsonl",
    "negex/dev.jsonl",
    "hard-cases",
    "maccrobat/dev",
    "maccrobat/test",
    "ncbi-disease/pubtator/NCBIdevelopset_corpus.txt",
    "ncbi-disease/pubtator/NCBItestset_corpus.txt",
)
RUN = 10


def runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[start : start + RUN]) for start in range(max(1, len(words) - RUN + 1))}


def held_out_runs(data: Path) -> set[tuple[str, ...]]:
    return {run for document in read_documents(data / name for name in HELD_OUT) for run in runs(document.text)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    held_out = held_out_runs(parser.parse_args().data)
    corpus = list(read_documents([Path(__file__).parents[1] / "corpus"]))
    shared = [document.id for document in corpus if runs(document.text) & held_out]
    print(f"{len(shared)} of {len(corpus)} notes overlap", *shared, sep="\n")
    return bool(shared)


if __name__ == "__main__":
    sys.exit(main())
