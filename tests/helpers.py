"""Small invented annotations for the tests."""

import json
import re

from clinspan import Document, Entity, Relation

_MARK = re.compile(r"\[([^|\]]+)\|(\w+)((?: \w+=\w+)*)\]")


def annotate(marked, id="n1"):
    """A document from text such as "No [fever|problem polarity=negative]."."""
    text, done, entities = "", 0, []
    for match in _MARK.finditer(marked):
        text += marked[done : match.start()]
        attributes = dict(pair.split("=") for pair in match[3].split())
        entities.append(Entity(len(text), len(text) + len(match[1]), match[1], match[2], attributes=attributes))
        text, done = text + match[1], match.end()
    return Document(text + marked[done:], id, entities=entities)


def relate(document, *relations):
    """The document with relations, each given as its label and the words of its head and its child."""

    def offsets(words):
        return document.text.index(words), document.text.index(words) + len(words)

    document.relations = [
        Relation(label=label, head=offsets(head), child=offsets(child)) for label, head, child in relations
    ]
    return document


def toy_notes():
    """Notes that a tiny network learns in seconds: two labels, and polarity on problems."""
    templates = (
        "No [{problem}|problem polarity=negative] today.",
        "She has [{problem}|problem polarity=positive] and takes [{drug}|medication].",
        "Takes [{drug}|medication] for [{problem}|problem polarity=positive].",
    )
    marked = [
        template.format(problem=problem, drug=drug)
        for problem in ("fever", "chest pain", "dry cough", "left knee pain")
        for drug in ("aspirin", "metformin")
        for template in templates
    ]
    return [annotate(text, f"n{number}") for number, text in enumerate(marked)]


def write_jsonl(path, documents):
    path.write_text("".join(json.dumps(document.to_dict()) + "\n" for document in documents), encoding="utf-8")
    return path


def read_jsonl(text):
    return [json.loads(line) for line in text.split("\n") if line]
