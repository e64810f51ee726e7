"""Accuracy against speed for several models, which take turns on the same notes with every stage on."""

import argparse
import time
from pathlib import Path

from peers.scatter import save_scatter

import clinspan
from clinspan.evaluation.report import score
from clinspan.io.reading import read_documents

MEASURES = ("entities", "present", "relations")


def plot(points: dict[str, tuple[float, float]], path: Path) -> None:
    save_scatter(points, path, ylabel="mean F1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("models", type=Path, nargs="+", help="folders, or the names of shipped models")
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    parser.add_argument("--plot", type=Path, help="a PNG of the mean of each row's scores against its speed")
    arguments = parser.parse_args()
    files = {"notes": f"{arguments.split}.jsonl", "exports": f"ehr-{arguments.split}.jsonl"}
    corpora = {name: list(read_documents([arguments.data / "facts" / file])) for name, file in files.items()}
    taggers = {model.name: clinspan.load(model) for model in arguments.models}
    seconds, scores = dict.fromkeys(taggers, 0.0), {name: [] for name in taggers}
    for tagger in taggers.values():
        tagger("Start metformin 500 mg for diabetes.")  # opens the vocabularies, which is start-up
    for notes in corpora.values():
        pairs = {name: [] for name in taggers}
        for note in notes:
            for name, tagger in taggers.items():
                started = time.process_time()
                pairs[name].append((note, tagger(note.text)))
                seconds[name] += time.process_time() - started
        for name, tagger in taggers.items():
            report = score(pairs[name], tagger.scheme, resamples=0)
            scores[name] += [report[measure]["f1"] for measure in MEASURES]

    words = sum(len(note.text.split()) for notes in corpora.values() for note in notes)
    columns = [f"{corpus}: {measure}" for corpus in corpora for measure in MEASURES]
    print(f"| model | words a CPU second | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|")
    for name, own in scores.items():
        print(f"| {name} | {words / seconds[name]:,.0f} | {' | '.join(map(str, own))} |")
    if arguments.plot:
        plot({name: (words / seconds[name], sum(own) / len(own)) for name, own in scores.items()}, arguments.plot)


if __name__ == "__main__":
    main()
