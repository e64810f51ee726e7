"""How many values are read and are right, how many headings get their section, and what both cost."""

import argparse
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import clinspan
from clinspan import Document, Entity, Relation, Value
from clinspan.core.roles import role_of
from clinspan.io.base import WriteOptions
from clinspan.io.reading import read_documents
from clinspan.io.tables.rows import result_table
from clinspan.pipeline.context import Context, Stage
from clinspan.pipeline.sections import SectionStage, place_entities
from clinspan.pipeline.values import read_values
from clinspan.text.sections import Sectioner
from clinspan.text.tokens import Tokens
from clinspan.text.values import read_value

HERE = Path(__file__).parent
LABELS = ("dosage", "frequency", "result", "size")
NUMBER = re.compile(
    r"[\d\u00bc-\u00be]|\b(zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty"
    r"|forty|fifty|sixty|seventy|eighty|ninety|hundred|thousand|half)\b",
    re.I,
)
SAMPLE = 200
STAGES = ("RelationStage", "ListStage", "SectionStage", "place_entities", "read_values")


def value_of(note: Document, span: Entity) -> Value | None:
    return read_value(role_of(span.label), note.text, span.start, span.end)


def valued_spans(notes: list[Document]) -> list[tuple[Document, Entity]]:
    """Every frequency counts as a schedule, even "occasionally"."""
    spans = [(note, span) for note in notes for span in note.entities if span.label in LABELS]
    return [(note, span) for note, span in spans if span.label == "frequency" or NUMBER.search(span.text)]


def labelled(name: str) -> list[dict]:
    return [json.loads(line) for line in (HERE / name).read_text("utf-8").splitlines()]


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})"


def values(notes: list[Document]) -> None:
    spans = valued_spans(notes)
    read = Counter(span.label for note, span in spans if value_of(note, span))
    print("spans with a value:", share(read.total(), len(spans)))
    for label, count in sorted(Counter(span.label for _, span in spans).items()):
        print(f"  {label}:", share(read[label], count))
    found = {(note.id, span.start): value_of(note, span) for note, span in spans}
    sample = labelled("values.jsonl")
    wrong = sum(found[each["id"], each["start"]] != (each["value"] and Value(**each["value"])) for each in sample)
    print("wrong values in the read sample:", share(wrong, len(sample)))


def draw_sample(notes: list[Document]) -> None:
    spans = [(note, span, value) for note, span in valued_spans(notes) if (value := value_of(note, span))]
    for note, span, value in random.Random(0).sample(spans, SAMPLE):
        print(json.dumps({"id": note.id, "start": span.start, "end": span.end, "value": value.to_dict()}))


def headings(notes: list[Document]) -> None:
    """A heading is right if a section of its name starts within it. One with no name must only end what came before."""
    sections, gold = {note.id: Sectioner()(note.text) for note in notes}, labelled("headings.jsonl")
    right, known, met = Counter(), Counter(), 0
    for heading in gold:
        before = [each for each in sections[heading["id"]] if each.start < heading["end"]]
        starts = bool(before) and before[-1].start + len(before[-1].heading) > heading["start"]
        name = before[-1].name if before else None
        known[bool(heading["name"])] += 1
        right[bool(heading["name"])] += name == heading["name"] and (starts or name is None)
        met += starts
    print("headings with the right section:", share(right.total(), len(gold)))
    print("  those that have a name:", share(right[True], known[True]))
    print("  the others:", share(right[False], known[False]))
    print("found sections that start at a labelled heading:", share(met, sum(map(len, sections.values()))))


def seconds(work: Callable[[], object], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def read_facts(notes: list[Document]) -> None:
    for note in notes:
        context = Context(text=note.text, tokens=Tokens([], [], []), entities=note.entities)
        for stage in (SectionStage(), place_entities, read_values):
            stage(context)


def make_rows(notes: list[Document], kind: str) -> None:
    for _ in result_table(notes, WriteOptions(rows=kind))[1]:
        pass


def drug_list(count: int) -> Document:
    text, entities, relations = "MEDICATIONS:\n", [], []
    for number in range(count):
        for words, label in (
            ("metformin", "medication"),
            (f"{number % 100 + 1} mg", "dosage"),
            ("twice daily", "frequency"),
        ):
            entities.append(Entity(len(text), len(text) + len(words), words, label))
            text += words + ("\n" if label == "frequency" else " ")
        drug, *details = entities[-3:]
        relations += [Relation(label=e.label, head=(drug.start, drug.end), child=(e.start, e.end)) for e in details]
    return Document(text, entities=entities, relations=relations, sections=[])


def time_stages(tagger: clinspan.Tagger) -> Counter[str]:
    """From now on, the CPU seconds of each stage gather in the result."""
    spent: Counter[str] = Counter()

    def timed(stage: Stage, note: Context) -> None:
        spent[getattr(stage, "__name__", type(stage).__name__)] += seconds(lambda: stage(note), runs=1)

    for pipeline in tagger._pipelines.values():
        pipeline.stages = [partial(timed, stage) for stage in pipeline.stages]
    return spent


def cost(notes: list[Document], model: Path | None) -> None:
    tagger, tagged = clinspan.load(model), []
    tagger("Plan: 5 mg.")
    spent = time_stages(tagger)
    whole = seconds(lambda: tagged.extend(tagger.pipe(note.text for note in notes)), runs=1)
    stages = sum(spent[name] for name in STAGES)
    print(f"relations, sections and values add {stages / (whole - stages):.1%} to tagging")
    print("  of which", ", ".join(f"{name} {spent[name] / (whole - stages):.1%}" for name in STAGES if spent[name]))
    for kind in ("mentions", "medications", "measurements", "problems"):
        print(f"  rows of {kind} add {seconds(lambda kind=kind: make_rows(tagged, kind)) / (whole - stages):.1%}")
    short, long = drug_list(500), drug_list(5000)
    for name, work, runs in (
        ("sections, values and rows", lambda note: (read_facts([note]), make_rows([note], "medications")), 5),
        ("tagging and rows", lambda note: make_rows([tagger(note.text)], "medications"), 2),
    ):
        costs = [seconds(lambda note=note, work=work: work(note), runs) for note in (short, long)]
        print(f"5,000 drugs over 500, {name}: {costs[1] / costs[0]:.1f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("--model", type=Path, help="the model to time, in place of the default one")
    parser.add_argument("--draw-sample", action="store_true", help="print the values to read, for values.jsonl")
    arguments = parser.parse_args()
    notes = list(read_documents(sorted((arguments.data / "facts").glob("*test.jsonl"))))
    if arguments.draw_sample:
        draw_sample(notes)
        return
    values(notes)
    headings(notes)
    cost(notes, arguments.model)


if __name__ == "__main__":
    main()
