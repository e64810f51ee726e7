"""Gather what the default model trains on, beyond the files that it reads as they are.

The labels in annotations/ are of texts that this repository may not hold; here they are joined to those texts.
"""

import argparse
import csv
import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
# The label guide ends a span at a preposition and gives severity its own, so such a term would not be one span.
_NO_SINGLE_SPAN = re.compile(
    r"[^A-Za-z0-9' -]|\b(of|in|on|at|to|by|with|without|for|from|and|or|not|no|non|nos|nec|other|others|unspecified"
    r"|specified|mild|moderate|severe|stage|grade|history|during|after|following|due|as|the|extract|pollen)\b",
    re.IGNORECASE,
)
_MOST_WORDS = 4
_MESH_TREES = {
    "problem": ("C0", "C1", "C20", "C23.888", "C26", "F03"),
    "test": ("E01.370.350", "E01.370.37", "E01.370.38", "E01.370.225.6", "E01.370.225.8"),
    "procedure": ("E04", "E02.779", "E02.815", "E02.870", "E07.695"),
}


def read_lines(path: Path) -> list[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_lines(path: Path, notes: list[dict[str, Any]]) -> None:
    path.write_text("".join(json.dumps(note) + "\n" for note in notes), encoding="utf-8")


def rows(path: Path) -> Iterator[list[str]]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as lines:
        yield from csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)


def terms(folder: Path) -> Iterator[tuple[str, str]]:
    for code, _, title, inclusions, *_ in rows(folder / "icd10cm/tabular.tsv.gz"):
        if "A" <= code[0] <= "R":  # later chapters are injuries by their cause, and encounters
            for name in (title, *inclusions.split("|")):
                name = re.sub(r", unspecified$| NOS$", "", name)
                yield "problem", name[:1].lower() + name[1:]
    for _, name, _, trees, *_ in rows(folder / "mesh/descriptors.tsv.gz"):
        for label, roots in _MESH_TREES.items():
            if any(tree.startswith(roots) for tree in trees.split("|")):
                yield label, name.lower()
    for _, _, name in list(rows(folder / "rxnorm/prescribable-2025-ingredients-NO-A.tsv.gz"))[1:]:
        yield "medication", name
    for brand, _, _, ingredients, _ in list(rows(folder / "rxnorm/brands.tsv.gz"))[1:]:
        if brand.isalpha():  # longer brands are mostly a shop's name and a purpose
            yield from (("medication", name) for name in (brand, *ingredients.split(" / ")))
    with (folder / "loinc/LoincUniversalLabOrdersValueSet.csv").open(encoding="utf-8-sig", newline="") as lines:
        for row in csv.DictReader(lines):
            yield "test", re.split(r" \[| in | - | by ", row["LONG_COMMON_NAME"])[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("output", type=Path, help="a folder for the results, which hold the eye clinic's text")
    arguments = parser.parse_args()
    data, output = arguments.data, arguments.output
    output.mkdir(parents=True, exist_ok=True)

    texts = {note["id"]: note["text"] for note in read_lines(data / "text/eye-clinic.jsonl.gz")}
    for path in sorted((ROOT / "annotations").glob("eye-clinic-*.jsonl")):
        write_lines(output / path.name, [note | {"text": texts[note["id"]]} for note in read_lines(path)])

    redone = {note["id"]: note for note in read_lines(ROOT / "annotations/notes-train.jsonl")}
    without_sizes = {"meta": {"unannotated": ["size"]}}
    notes = read_lines(data / "notes/train.jsonl")
    notes = [note | redone.get(note["id"], without_sizes) for note in notes]
    write_lines(output / "notes.jsonl", notes)

    usable = {
        (label, term)
        for label, term in terms(data / "terms")
        if len(term) > 3 and len(term.split()) <= _MOST_WORDS and not _NO_SINGLE_SPAN.search(term)
    }
    (output / "terms.tsv").write_text("".join(f"{label}\t{term}\n" for label, term in sorted(usable)), encoding="utf-8")


if __name__ == "__main__":
    main()
