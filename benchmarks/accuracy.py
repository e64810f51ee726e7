"""The scores of the model card, through the command line."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

NCBI = {"dev": "NCBIdevelopset_corpus.txt", "test": "NCBItestset_corpus.txt"}
STATUS = (
    "polarity=negative",
    "experiencer=other",
    "modality=possible",
    "temporality=historical",
    "modality=hypothetical",
    "modality=proposed",
    "modality=conditional",
)


def clinspan(*arguments: object) -> str:
    command = [sys.executable, "-m", "clinspan", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, encoding="utf-8").stdout


def row(corpus: str, measure: str, scores: dict[str, Any]) -> None:
    low, high = scores["interval"]
    print(f"| {corpus} | {measure} | {scores['f1']} | {low} to {high} | {scores['gold']:,} |", flush=True)


def failed_cases(cases: list[dict[str, Any]], tagged: list[dict[str, Any]]) -> list[str]:
    """A case is right when each of its spans overlaps a found span that has its attributes."""

    def met(wanted: dict[str, Any], found: dict[str, Any]) -> bool:
        overlaps = found["start"] < wanted["end"] and wanted["start"] < found["end"]
        return overlaps and wanted.get("attributes", {}).items() <= found["attributes"].items()

    return [
        case["id"]
        for case, result in zip(cases, tagged, strict=True)
        if not all(any(met(wanted, found) for found in result["entities"]) for wanted in case["entities"])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("--split", choices=NCBI, default="test")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    data, split = arguments.data, arguments.split
    model = ("--model", arguments.model) if arguments.model else ()

    def evaluate(path: Path, *flags: str) -> dict[str, Any]:
        return json.loads(clinspan("evaluate", path, "--json", *flags, *model))

    notes = data / "notes" / f"{split}.jsonl"
    found, given = evaluate(notes), evaluate(notes, "--keep-spans")
    print("| corpus | measure | F1 | 95% interval | gold spans |\n|---|---|---|---|---|")
    row("notes", "entities", found["entities"])
    row("notes", "present problems", found["present"])
    for value in STATUS:
        row("notes", f"{value.partition('=')[2]}, given spans", given[value])
    row("NegEx kit", "negative, given spans", evaluate(data / "negex/dev.jsonl", "--keep-spans")[STATUS[0]])
    reports = data / "maccrobat" / split
    row("MACCROBAT", "entities", evaluate(reports, "--scheme", "case-report")["entities"])
    row("MACCROBAT", "negative, given spans", evaluate(reports, "--scheme", "case-report", "--keep-spans")[STATUS[0]])
    abstracts = data / "ncbi-disease/pubtator" / NCBI[split]
    row("NCBI-disease", "entities", evaluate(abstracts, "--scheme", "disease")["entities"])

    path = data / "hard-cases/cases.jsonl"
    cases, tagged = (
        [json.loads(line) for line in text.split("\n") if line]
        for text in (path.read_text(encoding="utf-8"), clinspan("tag", path, *model))
    )
    failed = failed_cases(cases, tagged)
    print(f"\nHard cases right: {len(cases) - len(failed)} of {len(cases)}", *failed)
    print(f"Calibration error on notes: {found['calibration_error']}")
    print("\n| lowest score kept | precision | recall |\n|---|---|---|")
    for line in found["thresholds"]:
        print("| {threshold} | {precision} | {recall} |".format(**line))


if __name__ == "__main__":
    main()
