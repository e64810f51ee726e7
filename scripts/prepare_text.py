"""Draw the unlabelled text on which the default model teaches the fast one, as a file for each scheme.

Any run of ten words that is also in dev or test text is cut out. To drop the whole note would lose nearly all of the
eye clinic's, which share their templates.
"""

import argparse
import re
from pathlib import Path
from random import Random

from check_overlap import RUN, held_out_runs
from prepare_data import read_lines, write_lines

# The most words that each scheme takes from each source. `case-reports` is missing, as no shipped model may read it.
WORDS = {
    "eye-clinic": {"clinical": 250_000},
    "codiesp": {"clinical": 350_000, "case-report": 120_000},
    "medquad": {"clinical": 100_000, "disease": 50_000},
    "pmc-trials": {"clinical": 80_000},
}


def without(held_out: set[tuple[str, ...]], text: str) -> str:
    matches = list(re.finditer(r"\w+", text))
    words = [match[0].lower() for match in matches]
    kept, end = [], 0
    for first in range(len(words) - RUN + 1):
        if tuple(words[first : first + RUN]) in held_out:
            kept.append(text[end : matches[first].start()])
            end = matches[first + RUN - 1].end()
    return "".join(kept) + text[end:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("output", type=Path, help="a folder for the results, which hold the eye clinic's text")
    parser.add_argument("--seed", type=int, default=0, help="another seed draws other notes")
    arguments = parser.parse_args()
    held_out = held_out_runs(arguments.data)
    texts: dict[str, list[dict[str, str]]] = {}
    for source, shares in WORDS.items():
        notes = read_lines(arguments.data / f"text/{source}.jsonl.gz")
        Random(arguments.seed).shuffle(notes)
        unseen = (without(held_out, note["text"]) for note in notes)
        for scheme, most in shares.items():
            words = 0
            while words < most and (text := next(unseen, None)) is not None:
                texts.setdefault(scheme, []).append({"text": text})
                words += len(text.split())
            print(f"{scheme}: {words:,} words of {source}")
    for scheme, own in texts.items():
        write_lines(arguments.output / f"{scheme}-text.jsonl", own)


if __name__ == "__main__":
    main()
