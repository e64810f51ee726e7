"""Compare the Flair embedding with the flair package, on tiny models that flair itself saves. Exits 1 if they differ.

flair is no dependency of clinspan, and 0.15.1 needs transformers 4: install both in an environment of their own.
"""

import sys
from collections import Counter
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import flair
import torch
from flair.data import Dictionary, Sentence
from flair.embeddings import FlairEmbeddings
from flair.models import LanguageModel

from clinspan.model.recipe.embeddings import FlairConfig
from clinspan.nn.batch import Batch
from clinspan.nn.embeddings.flair import create

TOLERANCE = 1e-5
SENTENCES = [
    ["CT", "of", "the", "maxillofacial", "area", "showed", "no", "fracture", "."],
    ["Sj\u00f6gren's", ":", "60", "\u00b5g", "/", "m2", "\u2265", "x"],
    ["a"],
]


def difference(path: Path) -> float:
    sentences = [Sentence(words) for words in SENTENCES]
    FlairEmbeddings(str(path)).embed(sentences)
    featurizer, embedding = create(FlairConfig(path=str(path)), Counter())
    batch = Batch.of([featurizer(words) for words in SENTENCES], list(map(len, SENTENCES)), torch.device("cpu"))
    ours = embedding.encode(batch.features, batch.mask)[batch.mask]
    theirs = torch.stack([token.embedding.cpu() for sentence in sentences for token in sentence])
    return (ours - theirs).abs().max().item()


def main() -> int:
    torch.manual_seed(0)
    dictionary = Dictionary()
    for letter in "\n ./:'CT\u00f6abcdefghijklmnopqrstuvwxyz0123456789":  # the sentences have some that it lacks
        dictionary.add_item(letter)
    shapes = [{"nlayers": 1}, {"nlayers": 2, "nout": 8, "document_delimiter": "\n\n"}]
    differences = []
    with TemporaryDirectory() as folder:
        for forward, shape in product((True, False), shapes):
            model = LanguageModel(dictionary, is_forward_lm=forward, hidden_size=16, embedding_size=6, **shape)
            for weight in model.parameters():
                torch.nn.init.normal_(weight, std=0.5)  # so that the states differ widely from place to place
            path, old = Path(folder, f"{len(differences)}.pt"), Path(folder, f"{len(differences)}-old.pt")
            model.save(path)
            # The models that Flair publishes date from before torch saved zip files.
            torch.save(torch.load(path, weights_only=False), old, _use_new_zipfile_serialization=False)
            differences += [difference(path), difference(old)]
    print(f"flair {flair.__version__}, {len(differences)} files: largest difference {max(differences):.1e}")
    return int(not max(differences) < TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
