"""Pass rates of a model on the templates of behaviour.toml, crossed with its terms."""

import argparse
import re
import textwrap
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import clinspan
from clinspan import Document, Entity, Tagger

SUITE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SLOT = re.compile(r"\{(\w+):([\w=]+)\}")
INCIDENTAL = re.compile("|".join(rf"\b{words}\b" for words in SUITE["incidental"]), re.IGNORECASE)
ROUNDS = 12


def cases(behaviour: dict[str, Any], rounds: int = ROUNDS) -> Iterator[Document]:
    """Each template with each term. An expected entity without attributes must be present."""
    for template in behaviour["templates"]:
        for first in range(rounds):
            text, done, expected = "", 0, []
            used: Counter[str] = Counter()
            for slot in SLOT.finditer(template):
                kind, wanted = slot.groups()
                terms = SUITE["terms"][kind]
                term = terms[(first + 5 * used[kind]) % len(terms)]
                used[kind] += 1
                text += template[done : slot.start()]
                attributes = {} if wanted == "present" else dict([wanted.split("=")])
                expected.append(Entity(len(text), len(text) + len(term), term, SUITE["labels"][kind], None, attributes))
                text, done = text + term, slot.end()
            text += template[done:]
            if behaviour.get("retype") == "capitals":
                text = text.upper()
            elif behaviour.get("retype") == "wraps":
                text = textwrap.fill(text, 24 + 4 * first)
            yield Document(text, entities=expected)


def passes(tagger: Tagger, case: Document) -> bool:
    """Whether every expected entity overlaps a found one with its label and status, and nothing else is found."""
    found = tagger(case.text).entities

    def fits(entity: Entity, wanted: Entity) -> bool:
        status = wanted.attributes.items() <= entity.attributes.items()
        placed = entity.start < wanted.end and wanted.start < entity.end and entity.label == wanted.label
        return placed and (status if wanted.attributes else tagger.scheme.is_present(entity))

    allowed = [(wanted.start, wanted.end) for wanted in case.entities]
    allowed += [match.span() for match in INCIDENTAL.finditer(case.text)]
    spurious = [e for e in found if not any(e.start < end and start < e.end for start, end in allowed)]
    return not spurious and all(any(fits(entity, wanted) for entity in found) for wanted in case.entities)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--failures", action="store_true", help="print the text of each case that fails")
    arguments = parser.parse_args()
    tagger = clinspan.load(arguments.model)
    print("| behaviour | cases | passed |\n|---|---|---|")
    for name, behaviour in SUITE["behaviours"].items():
        every = list(cases(behaviour))
        failed = [case for case in every if not passes(tagger, case)]
        print(f"| {name} | {len(every)} | {1 - len(failed) / len(every):.0%} |")
        for case in failed if arguments.failures else ():
            print(f"    {case.text!r}")


if __name__ == "__main__":
    main()
