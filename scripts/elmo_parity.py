"""Compare ELMo with the activations that bilm-tf gave for AllenNLP's tiny test model. Exits 1 if they differ.

The folder holds lm_weights.hdf5, options.json, sentences.json and lm_embeddings_K.hdf5, from AllenNLP's test fixtures.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import torch

from clinspan.model.recipe.embeddings import ElmoConfig
from clinspan.nn.batch import Batch
from clinspan.nn.embeddings.elmo import create

TOLERANCE = 1e-5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    folder = parser.parse_args().reference
    featurizer, elmo = create(ElmoConfig(path=str(folder / "lm_weights.hdf5")), Counter())
    lists = [[sentence.split() for sentence in own] for own in json.loads((folder / "sentences.json").read_bytes())]
    expected = []
    for number, sentences in enumerate(lists):
        with h5py.File(folder / f"lm_embeddings_{number}.hdf5") as file:
            expected.append([np.hstack(file[str(index)][()]) for index in range(len(sentences))])

    # The embedding starts every window from a zero state, as the reference does only for each list's first sentence.
    firsts = [sentences[0] for sentences in lists]
    batch = Batch.of([featurizer(words) for words in firsts], list(map(len, firsts)), torch.device("cpu"))
    tops = elmo.encode(batch.features, batch.mask)[:, :, -1].numpy()
    embedded = [np.abs(top[: len(own[0])] - own[0]).max() for top, own in zip(tops, expected, strict=True)]

    carried = []
    for sentences, references in zip(lists, expected, strict=True):
        state = None
        for words, reference in zip(sentences, references, strict=True):
            vectors = elmo.lm.words(torch.from_numpy(featurizer(words)["bytes"])[None])
            layers, state = elmo.lm(torch.stack([vectors, vectors.flip(1)]), state)
            forward, backward = layers[-1][:, 0]
            carried.append(np.abs(torch.cat([forward, backward.flip(0)], 1)[1:-1].numpy() - reference).max())

    print(f"the embedding, on {len(embedded)} sentences in one padded batch: largest difference {max(embedded):.1e}")
    print(f"the language model, its state carried over {len(carried)} sentences: largest difference {max(carried):.1e}")
    return int(not max(embedded + carried) < TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
