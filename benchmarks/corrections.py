"""Fine-tune a model on ten corrected notes in which a heading negates its list, and see whether that sticks."""

import argparse
import json
import re
import resource
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean

from fine_tuning import clinspan as run

import clinspan
from clinspan import Document, Entity, Tagger
from clinspan.io.reading import read_documents
from clinspan.io.writing import write_documents
from clinspan.training.editing import edit

HEADING = "Registry checklist"
"""It has no word that negates, so that only the corrections can teach it."""
TAUGHT = "asthma, gout, anemia, glaucoma, hypertension, psoriasis, migraine, hepatitis, COPD, sleep apnea, depression"
OTHERS = (
    "lupus, tuberculosis, pancreatitis, stroke, epilepsy, endometriosis, cirrhosis, melanoma, hypothyroidism, "
    "emphysema, osteoporosis, scoliosis, leukemia, dementia, pulmonary embolism, Crohn disease, aortic stenosis, eczema"
)
OPENINGS = ("Here for a yearly visit.", "Reports a cough for 3 days.", "Denies chest pain.", "Seen for knee pain.")
ENDINGS = ("Plan: continue lisinopril 10 mg daily.", "BP 124/78. Return in 6 months.", "Assessment: bronchitis.")
NEW_NOTES = 40


def corrected_notes(tagger: Tagger, count: int, random: Random) -> Iterator[Document]:
    """The model's own output, with each item of the two lists put right."""
    for number in range(count):
        diseases = random.sample(TAUGHT.split(", "), 8)
        lists = {"Problem list": diseases[: random.randint(2, 4)], HEADING: diseases[-random.randint(2, 4) :]}
        blocks = [f"{heading}:" + "".join(f"\n- {item}" for item in items) for heading, items in lists.items()]
        random.shuffle(blocks)
        note = tagger(Document("\n\n".join([random.choice(OPENINGS), *blocks, random.choice(ENDINGS)]), number))
        for entity in note.entities:
            if entity.text in diseases:
                entity.attributes["polarity"] = "negative" if entity.text in lists[HEADING] else "positive"
        yield note


def is_item(note: Document, entity: Entity) -> bool:
    return entity.label == "problem" and bool(re.search(r"\n[-•] $", note.text[: entity.start]))


def with_other_diseases(note: Document, random: Random) -> Document:
    items = [entity for entity in note.entities if is_item(note, entity)]
    names = random.sample(OTHERS.split(", "), len(items))
    cased = [
        name[0].upper() + name[1:] if item.text[0].isupper() else name for item, name in zip(items, names, strict=True)
    ]
    return edit(note, [(item.start, item.end, name) for item, name in zip(items, cased, strict=True)])


def negation_f1(tagger: Tagger, notes: list[Document]) -> float:
    """Over the items of the lists alone, by exact offsets."""
    gold, found = (
        {
            (number, entity.start, entity.end)
            for number, note in enumerate(side)
            for entity in note.entities
            if is_item(note, entity) and entity.attributes["polarity"] == "negative"
        }
        for side in (notes, tagger.pipe(note.text for note in notes))
    )
    return round(200 * len(gold & found) / (len(gold) + len(found)), 1)


def action_f1(report: dict) -> float | str:
    """Over all values together."""
    values = [own for name, own in report["end_to_end"].items() if name.startswith("action=") and own["gold"]]
    weights = [own["gold"] + own["found"] for own in values]
    return round(fmean([own["f1"] for own in values], weights), 1) if values else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", type=Path, help="annotated notes of other kinds, on which nothing should change")
    parser.add_argument("--notes", type=Path, help="corrected notes with bulleted lists, in place of the invented ones")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--set", action="append", default=[], help="passed on to clinspan train")
    parser.add_argument("--output", type=Path, help="keep the fine-tuned model here")
    arguments = parser.parse_args()
    random, base = Random(0), clinspan.load(arguments.model)
    if arguments.notes:
        taught = list(read_documents([arguments.notes]))
        forms = random.choices(taught, k=NEW_NOTES)
    else:
        taught, forms = (list(corrected_notes(base, count, random)) for count in (10, NEW_NOTES))
    new = [with_other_diseases(replace(note, relations=None), random) for note in forms]
    start = ("--model", arguments.model) if arguments.model else ()
    with tempfile.TemporaryDirectory() as name:
        train, model = Path(name, "train.jsonl"), arguments.output or Path(name, "model")
        write_documents(taught, train)
        run("train", "--train", train, "-o", model, *start, *(f"--set={setting}" for setting in arguments.set))
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"Training took {usage.ru_utime + usage.ru_stime:.0f} s of CPU time.\n")
        print("| F1 | negation in new lists | entities | present | relations | action |\n|---|---|---|---|---|---|")
        for row, tagger, flags in ("before", base, start), ("after", clinspan.load(model), ("--model", model)):
            report = json.loads(run("evaluate", arguments.gold, *flags, "--json"))
            kept = (report.get(measure, {}).get("f1", "-") for measure in ("entities", "present", "relations"))
            print(f"| {row} | {negation_f1(tagger, new)} | {' | '.join(map(str, kept))} | {action_f1(report)} |")


if __name__ == "__main__":
    main()
