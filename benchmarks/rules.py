"""What 10,000 terms in a file of rules add to the CPU time of tagging."""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

import clinspan
from clinspan.io.reading import read_documents
from clinspan.terms.index import Concept
from clinspan.terms.terminology import Terminology

TERMS = 10_000


def terms(words: list[str], random: Random) -> Iterator[str]:
    """Each has a code. They are made of the notes' own words, so that many begin to match and some do."""
    terminology = Terminology()
    categories = (Concept("ICD10CM", f"{letter}{number:02}") for letter in "EIJKM" for number in range(100))
    codes = [concept.code for category in categories for concept in terminology.descendants(category)]
    texts: set[str] = set()
    while len(texts) < TERMS:
        start = random.randrange(len(words) - 3)
        last = words[start + 2] if random.random() < 0.1 else random.choice(words)
        texts.add(" ".join([*words[start : start + 2], last]))
    for text in sorted(texts):
        yield f'[[term]]\ntext = {json.dumps(text)}\nlabel = "problem"\ncode = "{random.choice(codes)}"\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", type=Path, nargs="+")
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    texts = [document.text for document in read_documents(arguments.notes)]
    words = [word.lower() for text in texts for word in text.split() if word.isalpha()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "site.toml")
        path.write_text("\n".join(terms(words, Random(0))), encoding="utf-8")
        # This pays for the imports and fills the vocabularies' caches, which the two taggers share.
        list(clinspan.load(arguments.model).pipe(texts))
        taggers, loading = [], []
        for rules in None, path:
            started = time.process_time()
            taggers.append(clinspan.load(arguments.model, rules=rules))
            loading.append(time.process_time() - started)
    tagging, made = [0.0, 0.0], 0
    for number, text in enumerate(texts):
        for side in (0, 1) if number % 2 else (1, 0):
            started = time.process_time()
            document = taggers[side](text)
            tagging[side] += time.process_time() - started
            made += sum(entity.source == "rule" for entity in document.entities)
    print(f"{sum(len(text.split()) for text in texts):,} words, in which the rules made {made:,} spans.\n")
    print(f"| CPU seconds | without rules | with {TERMS:,} terms | added |\n|---|---|---|---|")
    print(f"| loading, once | {loading[0]:.2f} | {loading[1]:.2f} | {loading[1] - loading[0]:.2f} s |")
    print(f"| tagging | {tagging[0]:.2f} | {tagging[1]:.2f} | {tagging[1] / tagging[0] - 1:.1%} |")


if __name__ == "__main__":
    main()
