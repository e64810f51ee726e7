"""Codes on given spans, against the accepted codes of labelled files, and how well their scores are calibrated."""

import argparse
import resource
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import clinspan
from clinspan import Entity
from clinspan.io.reading import read_documents
from clinspan.pipeline.codes import CodeStage
from clinspan.pipeline.settings import Settings
from clinspan.pipeline.stages import load_pipelines
from clinspan.terms.terminology import Terminology

BANDS = (0.95, 0.9, 0.8, 0.6, 0.0)


def judged(entity: Entity) -> Iterator[tuple[str, Counter[str]]]:
    """An answer is right if it is one of the accepted lists. Where the empty list is accepted, none is needed."""
    rows = [(entity.label, None), ("problem, category", 3)][: 1 + (entity.label == "problem")]
    for name, length in rows:
        answer = {code.code[:length] for code in entity.codes or ()}
        accepted = [{code[:length] for code in one} for one in entity.extra["accepted_codes"]]
        right, needed = bool(answer) and answer in accepted, all(accepted)
        yield name, Counter(answers=int(bool(answer)), right=+right, needed=+needed, recalled=+(right and needed))


def cost(files: list[Path], model: Path | None) -> None:
    """The notes are tagged without codes and then coded, which starts with nothing read or remembered."""
    settings = Settings(model=model)
    pipeline = load_pipelines(settings.bundle)[settings.chosen_scheme.name]
    [stage] = [stage for stage in pipeline.stages if isinstance(stage, CodeStage)]
    pipeline.stages.remove(stage)
    notes = list(read_documents(files))
    marks = [time.process_time()]
    tagged = [pipeline(note) for note in notes]
    marks.append(time.process_time())
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for part in tagged[:1], tagged[1:]:
        list(map(stage.coded, part))
        marks.append(time.process_time())
    tagging, first, rest = (end - start for start, end in pairwise(marks))
    print(f"{len(notes):,} notes, {sum(len(note.text.split()) for note in notes):,} words; coding adds")
    print(f"{first:.2f} s of CPU time to the first result, {100 * (first + rest) / tagging:.1f}% to all of them,")
    print(f"and {(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024:.0f} MB to the peak memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="JSON Lines whose spans have `accepted_codes`")
    parser.add_argument("--model", type=Path, help="the model that ties sites and degrees to the spans")
    parser.add_argument("--own-relations", action="store_true", help="take those ties from the files, and no model")
    parser.add_argument("--errors", action="store_true", help="list what is wrong; for development files only")
    parser.add_argument("--cost", action="store_true", help="measure the time and memory that coding adds instead")
    arguments = parser.parse_args()
    if arguments.cost:
        return cost(arguments.files, arguments.model)
    tagger = None if arguments.own_relations else clinspan.load(arguments.model)
    bands: dict[float, list[tuple[float, int]]] = defaultdict(list)
    print("| file | label | spans that need a code | precision | recall | F1 |\n|---|---|---|---|---|---|")
    for path in arguments.files:
        totals: dict[str, Counter[str]] = defaultdict(Counter)
        for gold in read_documents([path]):
            tagged = (
                tagger(replace(gold, relations=None), keep_spans=True)
                if tagger
                else CodeStage(Terminology()).coded(gold)
            )
            for entity in (entity for entity in tagged.entities if "accepted_codes" in entity.extra):
                for name, counts in judged(entity):
                    totals[name] += counts
                    if name == entity.label and entity.codes:
                        score = entity.codes[0].score or 0
                        bands[next(band for band in BANDS if score >= band)].append((score, counts["right"]))
                    if (
                        arguments.errors
                        and name == entity.label
                        and counts["answers"] | counts["needed"] > counts["right"]
                    ):
                        found = [(code.code, code.score) for code in entity.codes or ()]
                        print(f"{name} {entity.text!r}: {found}, not {entity.extra['accepted_codes']}")
        for name, counts in sorted(totals.items()):
            precision, recall = counts["right"] / (counts["answers"] or 1), counts["recalled"] / (counts["needed"] or 1)
            figures = (precision, recall, 2 * precision * recall / (precision + recall or 1))
            print(f"| {path.stem} | {name} | {counts['needed']} |", *(f"{100 * one:.1f} |" for one in figures))
    print("\n| score from | answers | mean score | share right |\n|---|---|---|---|")
    for band, answers in sorted(bands.items(), reverse=True):
        scores, rights = (sum(column) / len(answers) for column in zip(*answers, strict=True))
        print(f"| {band} | {len(answers)} | {scores:.2f} | {rights:.2f} |")


if __name__ == "__main__":
    main()
