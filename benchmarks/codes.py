"""Codes on given spans, against the accepted codes of labelled files, and how well their scores are calibrated."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import clinspan
from clinspan import Document, Entity
from clinspan.io.reading import read_documents
from clinspan.pipeline.codes import CodeStage
from clinspan.pipeline.context import Context
from clinspan.terms.terminology import Terminology
from clinspan.text.tokens import tokenize

BANDS = (0.95, 0.9, 0.8, 0.6, 0.0)


def with_own_relations(document: Document) -> Document:
    note = Context(text=document.text, tokens=tokenize(""), entities=list(map(replace, document.entities)))
    note.relations = document.relations
    CodeStage(Terminology())(note)
    return replace(document, entities=note.entities)


def judged(entity: Entity) -> Iterator[tuple[str, Counter[str]]]:
    """An answer is right if it is one of the accepted lists. Where the empty list is accepted, none is needed."""
    rows = [(entity.label, None), ("problem, category", 3)][: 1 + (entity.label == "problem")]
    for name, length in rows:
        answer = {code.code[:length] for code in entity.codes or ()}
        accepted = [{code[:length] for code in one} for one in entity.extra["accepted_codes"]]
        right, needed = bool(answer) and answer in accepted, all(accepted)
        yield name, Counter(answers=int(bool(answer)), right=+right, needed=+needed, recalled=+(right and needed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="JSON Lines whose spans have `accepted_codes`")
    parser.add_argument("--model", type=Path, help="the model that ties sites and degrees to the spans")
    parser.add_argument("--own-relations", action="store_true", help="take those ties from the files, and no model")
    parser.add_argument("--errors", action="store_true", help="list what is wrong; for development files only")
    arguments = parser.parse_args()
    tagger = None if arguments.own_relations else clinspan.load(arguments.model)
    bands: dict[float, list[tuple[float, int]]] = defaultdict(list)
    print("| file | label | spans that need a code | precision | recall | F1 |\n|---|---|---|---|---|---|")
    for path in arguments.files:
        totals: dict[str, Counter[str]] = defaultdict(Counter)
        for gold in read_documents([path]):
            tagged = tagger(replace(gold, relations=None), keep_spans=True) if tagger else with_own_relations(gold)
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
