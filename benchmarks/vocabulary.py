"""A user's own vocabulary: its accuracy on human labels, and the time and memory of a very large one."""

import argparse
import csv
import gzip
import os
import random
import resource
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from clinspan import Document, Entity
from clinspan.io.base import ReadOptions
from clinspan.io.reading import read_documents
from clinspan.pipeline.codes import CodeStage
from clinspan.pipeline.vocabularies import CACHE_VARIABLE, Vocabularies, terminology_of

CORPORA = {
    "NCBI-disease": {
        split: f"ncbi-disease/pubtator/NCBI{name}set_corpus.txt"
        for split, name in (("train", "train"), ("dev", "develop"), ("test", "test"))
    },
    "BC5CDR": {
        split: f"bc5cdr/CDR_{name}Set.PubTator.txt"
        for split, name in (("train", "Training"), ("dev", "Development"), ("test", "Test"))
    },
}


def bare(identifier: str) -> str:
    return identifier.strip().rpartition(":")[2]


def medic(data: Path) -> list[list[str]]:
    """The id, names, parents and other ids of each disease."""
    with gzip.open(data / "terms/ctd-medic/CTD_diseases.tsv.gz", "rt", encoding="utf-8") as lines:
        rows = [line.rstrip("\n").split("\t") for line in lines if not line.startswith("#")]
    return [[bare(row[1]), f"{row[0]}|{row[7]}", "|".join(map(bare, row[4].split("|"))), row[2]] for row in rows]


def diseases(path: Path, main_ids: dict[str, str]) -> Iterator[tuple[Document, list[set[str]]]]:
    """Each abstract with its disease spans, and the ids of each."""
    for document in read_documents([path], ReadOptions(format="pubtator")):
        spans = [span for span in document.entities if span.label != "Chemical" and span.extra["concept"] != "-1"]
        written = (span.extra["concept"].replace("+", "|").split("|") for span in spans)
        ids = [{main_ids.get(bare(one), bare(one)) for one in own} for own in written]
        yield Document(document.text, entities=[Entity(s.start, s.end, s.text, "disease") for s in spans]), ids


def stage_of(rows: Iterable[Iterable[str]], folder: Path) -> CodeStage:
    with (table := folder / "vocabulary.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(["code", "name", "parents"])
        csv.writer(file).writerows(rows)
    return CodeStage(terminology_of(Vocabularies.read(table)))


def accuracy(data: Path, split: str, folder: Path) -> None:
    dictionary = medic(data)
    main_ids = {bare(other): row[0] for row in dictionary for other in row[3].split("|") if "DOID" not in other}
    main_ids |= {row[0]: row[0] for row in dictionary}
    print("| corpus | mentions | given a code | right | right with any id of a composite |\n|---|---|---|---|---|")
    for corpus, files in CORPORA.items():
        seen = [
            [*ids, span.text, ""]
            for document, gold in diseases(data / files["train"], main_ids)
            for span, ids in zip(document.entities, gold, strict=True)
            if len(ids) == 1
        ]
        stage = stage_of([*(row[:3] for row in dictionary), *seen], folder)
        pairs = [
            ({code.code for code in span.codes or () if code.system == "vocabulary"}, ids)
            for document, gold in diseases(data / files[split], main_ids)
            for span, ids in zip(stage.coded(document).entities, gold, strict=True)
        ]
        counts = [sum(map(bool, column)) for column in zip(*((f, f == g, f and f <= g) for f, g in pairs), strict=True)]
        print(f"| {corpus} | {len(pairs):,} |", *(f"{100 * count / len(pairs):.1f}% |" for count in counts))


def scale(data: Path, names: int, folder: Path) -> None:
    """The dictionary's names, and then invented ones of its words, two for each code, in one tree."""
    dictionary, chance = medic(data), random.Random(0)
    words = [word for row in dictionary for word in row[1].replace("|", " ").split()]
    invented = range(1, (names - sum(row[1].count("|") + 1 for row in dictionary)) // 2 + 1)

    def name(number: int) -> str:
        return " ".join([*chance.choices(words, k=3), f"x{number % 200_000}"])

    def rows() -> Iterator[list[str]]:
        yield from (row[:3] for row in dictionary)
        yield from ([f"X{n}", f"{name(n)}|{name(n)}", f"X{n // 8}" if n >= 8 else ""] for n in invented)

    start = time.process_time()
    stage = stage_of(rows(), folder)
    indexed = time.process_time()
    abstracts = [document for document, _ in diseases(data / CORPORA["BC5CDR"]["dev"], {})]
    begun = time.process_time()
    spans = sum(len(stage.coded(document).entities) for document in abstracts)
    print(f"{names:,} names: indexed in {indexed - start:.0f} s of CPU time")
    print(f"{1000 * (time.process_time() - begun) / spans:.1f} ms for each of {spans:,} mentions")
    print(f"the index has {sum(path.stat().st_size for path in folder.rglob('*.sqlite')) / 1e6:.0f} MB")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with terms/ctd-medic, ncbi-disease and bc5cdr")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--names", type=int, help="measure time and memory with so many names, and not accuracy")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ[CACHE_VARIABLE] = folder
        if arguments.names:
            scale(arguments.data, arguments.names, Path(folder))
        else:
            accuracy(arguments.data, arguments.split, Path(folder))


if __name__ == "__main__":
    main()
