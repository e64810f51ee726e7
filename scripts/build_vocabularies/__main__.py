"""Build the vocabularies that ship in the package: python scripts/build_vocabularies [DATA]

Without DATA only the aliases are built, from the lists in vocabularies/. With it the extract of the official tables is
built first. DATA has those in terms/, and running text in text/, which tells a real word from a misspelt one.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from draft import Draft, Rank, lines
from icd_codes import add_codes
from icd_names import add_names
from lists import build_aliases
from loinc import add_tests
from mesh import add_descriptors
from rxnorm import add_drugs

from clinspan.terms.index import Grade
from clinspan.terms.indexing import writing_index
from clinspan.terms.shipped import ALIASES, OFFICIAL
from clinspan.terms.words import rules_digest, stem

MOST_BYTES = 15_000_000


def ordinary_words(folder: Path) -> Counter[str]:
    """How many texts have each word in lower case, which leaves out brands and other names."""
    counts: Counter[str] = Counter()
    for name in ("medquad.jsonl.gz", "pmc-trials.jsonl.gz"):
        for line in lines(folder / name):
            counts.update(set(re.findall(r"\b[a-z]+\b", json.loads(line)["text"])))
    return counts


def gather(data: Path) -> Draft:
    terms, draft = data / "terms", Draft()
    draft.other_words = {stem(word) for word, count in ordinary_words(data / "text").items() if count >= 4}
    add_names(draft, terms, add_codes(draft, terms / "icd10cm"))
    add_drugs(draft, terms)
    add_tests(draft, terms / "loinc")
    add_descriptors(draft, terms / "mesh")
    return draft


def write(draft: Draft, path: Path) -> None:
    with writing_index(path, searchable=False) as writer:
        writer.about["rules"] = rules_digest()
        writer.other_words = {word for word in draft.other_words if len(word) > 3}
        ids = {concept: writer.concept(concept) for concept in sorted(draft.concepts.values())}
        for child, parent in sorted(draft.edges):
            writer.edge(ids[child], ids[parent], unspecified=draft.unspecified.get(parent) == child)
        for domain, names in sorted(draft.names.items()):
            for name, (rank, senses) in sorted(names.items()):
                if len(senses) > 1 and (rank <= Rank.VARIANT or any(len(sense) != 1 for sense in senses)):
                    continue
                grade = Grade.DERIVED if rank <= Rank.VARIANT else Grade.OFFICIAL
                for concept in (concept for sense in senses for concept in sense):
                    writer.name(name, domain, ids[concept], grade, together=len(senses[0]) > 1)
        for plain, added, finer in draft.refinements:
            writer.refinement(ids[plain], added, ids[finer])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    if data := parser.parse_args().data:
        draft = gather(data)
        write(draft, OFFICIAL)
        for system, count in sorted(Counter(system for system, _ in draft.concepts).items()):
            print(f"{system}: {count:,} codes")
    build_aliases()
    size = OFFICIAL.stat().st_size + ALIASES.stat().st_size
    print(f"{size:,} bytes")
    if size > MOST_BYTES:
        raise SystemExit(f"that is over the limit of {MOST_BYTES:,}")


if __name__ == "__main__":
    main()
