"""The scores of the model card, through the command line."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Record = dict[str, Any]

NCBI = {"dev": "NCBIdevelopset_corpus.txt", "test": "NCBItestset_corpus.txt"}
STATUS = (
    "polarity=negative",
    "experiencer=other",
    "modality=possible",
    "temporality=historical",
    "modality=hypothetical",
    "modality=proposed",
    "modality=conditional",
    *(f"action={action}" for action in ("start", "stop", "hold", "increase", "decrease")),
)
FEWEST_SPANS = 10


def clinspan(*arguments: object) -> str:
    command = [sys.executable, "-m", "clinspan", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, encoding="utf-8").stdout


def records(lines: str) -> list[Record]:
    return [json.loads(line) for line in lines.split("\n") if line]


def row(corpus: str, measure: str, scores: Record) -> None:
    low, high = scores["interval"]
    print(f"| {corpus} | {measure} | {scores['f1']} | {low} to {high} | {scores['gold']:,} |", flush=True)


def overlap(one: list[int], other: list[int]) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def offsets(span: Record) -> list[int]:
    return [span["start"], span["end"]]


def has_status(found: Record, wanted: Record) -> bool:
    return wanted.get("attributes", {}).items() <= found["attributes"].items()


def meets_case(case: Record, result: Record) -> bool:
    """Each of its spans overlaps a found span that has its attributes."""
    return all(
        any(overlap(offsets(wanted), offsets(found)) and has_status(found, wanted) for found in result["entities"])
        for wanted in case["entities"]
    )


def meets_layout(case: Record, result: Record) -> bool:
    """Its spans and relations are found exactly, and nothing where it says that nothing is."""
    wanted, found = ({(*offsets(span), span["label"]): span for span in own["entities"]} for own in (case, result))
    return (
        all(key in found and has_status(found[key], span) for key, span in wanted.items())
        and not any(
            overlap(empty, offsets(span)) for empty in case["meta"].get("absent", ()) for span in found.values()
        )
        and not (case["meta"].get("complete") and found.keys() - wanted.keys())
        and all(
            any(
                own["label"] == other["label"] and all(overlap(own[end], other[end]) for end in ("head", "child"))
                for other in result.get("relations", ())
            )
            for own in case.get("relations", ())
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("--split", choices=NCBI, default="test")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    data, split = arguments.data, arguments.split
    model = ("--model", arguments.model) if arguments.model else ()

    def evaluate(path: Path, *flags: str) -> Record:
        return json.loads(clinspan("evaluate", path, "--json", *flags, *model))

    def notes(corpus: str, path: Path) -> Record:
        found, given = evaluate(path), evaluate(path, "--keep-spans")
        row(corpus, "entities", found["entities"])
        row(corpus, "present problems", found["present"])
        for value in STATUS:
            if value in given and given[value]["gold"] >= FEWEST_SPANS:
                row(corpus, f"{value.partition('=')[2]}, given spans", given[value])
        if "relations" in found:
            row(corpus, "relations", found["relations"])
            row(corpus, "relations, given spans", given["relations"])
        return found

    print("| corpus | measure | F1 | 95% interval | gold |\n|---|---|---|---|---|")
    row("NegEx kit", "negative, given spans", evaluate(data / "negex/dev.jsonl", "--keep-spans")[STATUS[0]])
    reports = data / "maccrobat" / split
    row("MACCROBAT", "entities", evaluate(reports, "--scheme", "case-report")["entities"])
    row("MACCROBAT", "negative, given spans", evaluate(reports, "--scheme", "case-report", "--keep-spans")[STATUS[0]])
    abstracts = data / "ncbi-disease/pubtator" / NCBI[split]
    row("NCBI-disease", "entities", evaluate(abstracts, "--scheme", "disease")["entities"])
    exports = data / "facts" / f"ehr-{split}.jsonl"
    with tempfile.TemporaryDirectory() as folder:
        real = [note for note in records(exports.read_text(encoding="utf-8")) if note["meta"]["source"] == "ohsu"]
        (Path(folder) / "real.jsonl").write_text("".join(json.dumps(note) + "\n" for note in real))
        notes("real Epic notes", Path(folder) / "real.jsonl")
    found = notes("exports", exports)
    notes("notes", data / "notes" / f"{split}.jsonl")
    notes("half of those notes", data / "facts" / f"{split}.jsonl")

    # Nothing may be chosen by the hard cases, so they are scored with the test splits alone.
    for name, meets in (("cases", meets_case), ("layouts", meets_layout)) if split == "test" else ():
        path = data / "hard-cases" / f"{name}.jsonl"
        cases, tagged = records(path.read_text(encoding="utf-8")), records(clinspan("tag", path, *model))
        print(f"\nHard {name} right: {sum(map(meets, cases, tagged))} of {len(cases)}")
    print(f"\nCalibration error on exports: {found['calibration_error']}")
    print("\n| lowest score kept | precision | recall |\n|---|---|---|")
    for line in found["thresholds"]:
        print("| {threshold} | {precision} | {recall} |".format(**line))


if __name__ == "__main__":
    main()
