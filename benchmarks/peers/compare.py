"""clinspan's models, its first release, medspaCy and a BERT pipeline, taking turns on the same notes (Linux)."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scatter import save_scatter

from clinspan import Document
from clinspan.evaluation.pairing import bare_spans
from clinspan.evaluation.report import score
from clinspan.io.reading import read_documents
from clinspan.model.bundle import read_manifest

HERE = Path(__file__).parent
TURN = 10
BERT = "BERT pipeline"
FIRST, FIRST_COMMIT = "clinspan, first release", "dab32d3"


class System:
    def __init__(self, name: str, python: Path, terms: Path, **variables: str) -> None:
        started = time.perf_counter()
        self._process = subprocess.Popen(
            [python, HERE / "systems.py", name, terms],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"} | variables,
        )
        self.seconds = self.megabytes = 0.0
        self.tag([Document("No fever.")])
        self.start_up, self.seconds = time.perf_counter() - started, 0.0

    def tag(self, gold: Sequence[Document], *, given: bool = False) -> list[Document]:
        records = [bare_spans(document).to_dict() if given else {"text": document.text} for document in gold]
        print(json.dumps({"documents": records, "given": given}), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        if not given:
            self.seconds, self.megabytes = self.seconds + answer["seconds"], answer["megabytes"]
        return [
            Document.from_dict(record | {"entities": own})
            for record, own in zip(records, answer["entities"], strict=True)
        ]

    def close(self) -> None:
        self._process.communicate()


def peers_python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "--no-compile", "-r", HERE / "requirements.txt"], check=True
        )
        # Once, untimed: it fetches the model and compiles the modules that start-up imports.
        warm = "import medspacy, transformers; transformers.pipeline('token-classification', 'dslim/bert-base-NER')"
        subprocess.run([python, "-c", warm], check=True)
        (folder / "ready").touch()
    return python


def first_release(folder: Path) -> str:
    """Its source, from Git, which runs on this environment's libraries."""
    command = ["git", "-C", HERE.parents[1], "archive", "--format=zip", "-o", folder / "first.zip", FIRST_COMMIT]
    subprocess.run(command, check=True)
    shutil.unpack_archive(folder / "first.zip", folder / "first")
    return str(folder / "first" / "src")


def dictionary(train: Path) -> dict[str, str]:
    """Each term of the training set, with its commonest label."""
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for document in read_documents([train]):
        for entity in document.entities:
            labels[entity.text.lower()][entity.label] += 1
    return {term: counts.most_common(1)[0][0] for term, counts in labels.items()}


def report(gold: Sequence[Document], found: Sequence[Document]) -> dict[str, Any]:
    return score(list(zip(gold, found, strict=True)), read_manifest().scheme(), resamples=0)


def unlabelled(documents: Sequence[Document]) -> list[Document]:
    return [replace(d, entities=[replace(entity, label="span") for entity in d.entities]) for d in documents]


def plot(points: dict[str, tuple[float, float]], path: Path) -> None:
    labelled = {name.removeprefix("clinspan, "): point for name, point in points.items()}
    save_scatter(labelled, path, grey=("medspaCy", BERT), xscale="log", ylim=(0, 105), ylabel="span F1, labels ignored")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--every", type=int, default=1, help="take every Nth note")
    parser.add_argument("--venv", type=Path, default=Path("runs/peers-venv"), help="made on first use")
    parser.add_argument("--plot", type=Path, default=Path("docs/images/peers.png"))
    arguments = parser.parse_args()
    notes = list(read_documents([arguments.data / "notes" / f"{arguments.split}.jsonl"]))[:: arguments.every]
    negex = list(read_documents([arguments.data / "negex" / "dev.jsonl"]))
    words = sum(len(note.text.split()) for note in notes)
    peers = peers_python(arguments.venv)
    with tempfile.TemporaryDirectory() as folder:
        terms, own = Path(folder) / "terms.json", Path(sys.executable)
        terms.write_text(json.dumps(dictionary(arguments.data / "notes" / "train.jsonl")))
        pythons = {"clinspan": own, "clinspan, fast": own, "medspaCy": peers, BERT: peers}
        systems = {name: System(name, python, terms) for name, python in pythons.items()}
        systems[FIRST] = System(FIRST, own, terms, PYTHONPATH=first_release(Path(folder)))
    found: dict[str, list[Document]] = defaultdict(list)
    for start in range(0, len(notes), TURN):
        for name, system in systems.items():
            found[name] += system.tag(notes[start : start + TURN])

    print(f"{len(notes)} notes, {words:,} words\n")
    print("| system | words a CPU second | peak MB | start-up, s | spans | entities | present problems | NegEx kit |")
    print("|---" * 8 + "|")
    points = {}
    for name, system in systems.items():
        points[name] = words / system.seconds, report(unlabelled(notes), unlabelled(found[name]))["entities"]["f1"]
        clinical = ["-"] * 3  # a tagger of news has neither these labels nor any status
        if name != BERT:
            own, negation = report(notes, found[name]), report(negex, system.tag(negex, given=True))
            clinical = [own["entities"]["f1"], own["present"]["f1"], negation["polarity=negative"]["f1"]]
        costs = f"{points[name][0]:,.0f} | {system.megabytes:,.0f} | {system.start_up:.1f}"
        print(f"| {name} | {costs} | {points[name][1]} | {' | '.join(map(str, clinical))} |")
        system.close()
    del points[FIRST]  # it would lie on the default model's point
    plot(points, arguments.plot)


if __name__ == "__main__":
    main()
