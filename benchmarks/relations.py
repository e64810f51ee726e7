"""Relations on given spans: the model's, beside tying each span to the nearest mention that could be its head."""

import argparse
from dataclasses import replace
from pathlib import Path

import clinspan
from clinspan import Document, Entity, Relation
from clinspan.core.scheme import Scheme
from clinspan.evaluation.pairing import bare_spans
from clinspan.evaluation.report import score
from clinspan.io.reading import read_documents

# The types of MACCROBAT that have a counterpart in the clinical scheme.
COUNTERPARTS = {
    "Sign_symptom": "problem",
    "Disease_disorder": "problem",
    "Diagnostic_procedure": "test",
    "Medication": "medication",
    "Therapeutic_procedure": "procedure",
    "Biological_structure": "anatomy",
    "Severity": "severity",
    "Lab_value": "result",
    "Dosage": "dosage",
    "Administration": "route",
    "Frequency": "frequency",
    "Distance": "size",
    "Area": "size",
    "Volume": "size",
}


def own_relations(scheme: Scheme) -> set[tuple[str, str]]:
    """The labels of a head and a child, for the relations that are named after their child."""
    return {(head, child) for own in scheme.relations for head, child in own.pairs if child == own.name}


def nearest(document: Document, scheme: Scheme) -> Document:
    allowed, relations = own_relations(scheme), []
    for child in document.entities:
        if heads := [entity for entity in document.entities if (entity.label, child.label) in allowed]:
            head = min(heads, key=lambda head: max(head.start - child.end, child.start - head.end))
            relations.append(Relation(label=child.label, head=(head.start, head.end), child=(child.start, child.end)))
    return replace(document, relations=relations)


def as_clinical(report: Document, scheme: Scheme) -> Document:
    """A case report's spans under the clinical labels, and its MODIFY relations that the scheme could state."""
    spans = [Entity(e.start, e.end, e.text, COUNTERPARTS[e.label]) for e in report.entities if e.label in COUNTERPARTS]
    labels, allowed = {(span.start, span.end): span.label for span in spans}, own_relations(scheme)
    relations = [
        Relation(label=labels[own.child], head=own.head, child=own.child)
        for own in report.relations or ()
        if own.label == "MODIFY" and (labels.get(own.head), labels.get(own.child)) in allowed
    ]
    return replace(report, entities=spans, relations=relations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    data, split, tagger = arguments.data, arguments.split, clinspan.load(arguments.model)
    scheme = tagger.scheme
    corpora = {
        "MACCROBAT": [as_clinical(report, scheme) for report in read_documents([data / "maccrobat" / split])],
        "exports": list(read_documents([data / "facts" / f"ehr-{split}.jsonl"])),
        "notes": list(read_documents([data / "facts" / f"{split}.jsonl"])),
    }
    print("| corpus | model | 95% interval | nearest mention | gold |\n|---|---|---|---|---|")
    for name, documents in corpora.items():
        found = [tagger(bare_spans(gold), keep_spans=True) for gold in documents]
        if name == "MACCROBAT":  # it has no counterpart of a reason or a reaction
            stated = {child for _, child in own_relations(scheme)}
            found = [replace(own, relations=[r for r in own.relations or () if r.label in stated]) for own in found]
        ours, baseline = (
            score(list(zip(documents, side, strict=True)), scheme)["relations"]
            for side in (found, [nearest(gold, scheme) for gold in documents])
        )
        interval = "{} to {}".format(*ours["interval"])
        print(f"| {name} | {ours['f1']} | {interval} | {baseline['f1']} | {ours['gold']:,} |")


if __name__ == "__main__":
    main()
