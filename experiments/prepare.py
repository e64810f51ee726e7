"""Write the case reports to pretrain on, and word vectors that stand in for GloVe.

A document that shares a run of ten words with dev or test text of any corpus that the plans score is left out.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path

from gensim.models import Word2Vec

from clinspan.io.reading import read_documents
from clinspan.model.features.vectors import spellings
from clinspan.text.tokens import BREAKS, tokenize

HELD_OUT = (
    "maccrobat/dev",
    "maccrobat/test",
    "ncbi-disease/pubtator/*dev*",
    "ncbi-disease/pubtator/*test*",
    "notes/dev.jsonl",
    "notes/test.jsonl",
)
RUN = 10


def runs(text: str) -> Iterator[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return zip(*(words[start:] for start in range(RUN)), strict=False)


def unseen_texts(path: Path, held_out: set[tuple[str, ...]]) -> tuple[list[str], dict[str, int]]:
    texts, census = [], {"documents": 0, "words": 0, "overlapping": 0}
    for document in read_documents([path]):
        if held_out.isdisjoint(runs(document.text)):
            texts.append(document.text)
            census["documents"] += 1
            census["words"] += len(document.text.split())
        else:
            census["overlapping"] += 1
    return texts, census


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    data, output = arguments.data, arguments.output
    output.mkdir(parents=True, exist_ok=True)
    scored = [path for pattern in HELD_OUT for path in sorted(data.glob(pattern))]
    if len(scored) != len(HELD_OUT):
        parser.error(f"{data} must hold one each of {', '.join(HELD_OUT)}")
    held_out = {run for document in read_documents(scored) for run in runs(document.text)}

    census: dict[str, dict[str, int]] = {}
    for name in ("case-reports", "codiesp"):
        texts, census[name] = unseen_texts(data / f"text/{name}.jsonl.gz", held_out)
        (output / f"{name}.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))

    # GloVe has seen no case reports to speak of, so neither do its stand-ins.
    with (output / "vector-text.tok").open("w", encoding="utf-8") as file:
        for name in ("medquad", "pmc-trials"):
            texts, census[f"vectors: {name}"] = unseen_texts(data / f"text/{name}.jsonl.gz", held_out)
            for text in texts:
                print(*(spellings(word)[-1] for word in tokenize(text).words if word not in BREAKS), file=file)
    model = Word2Vec(corpus_file=file.name, vector_size=100, min_count=3, sample=1e-4, sg=1, epochs=3, workers=1)
    model.wv.save_word2vec_format(output / "vectors.bin", binary=True)
    (output / "text.json").write_text(json.dumps(census, indent=1) + "\n")


if __name__ == "__main__":
    main()
