"""Average the weights of two stages of one training, which keeps most of what each does best."""

import argparse
from collections import defaultdict
from pathlib import Path

from clinspan.core.document import Document
from clinspan.io.reading import read_documents
from clinspan.model.bundle import Bundle
from clinspan.model.features import FeatureStack
from clinspan.nn.storage import load_network
from clinspan.training.corpora import placed_spans
from clinspan.training.finishing import finish
from clinspan.training.tasks import Corpus
from clinspan.training.warm_start import warm_start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs=2, help="the first gives the result its recipe and schemes")
    parser.add_argument("output", type=Path)
    parser.add_argument("--dev", action="append", required=True, metavar="SCHEME=PATH", help="to score and calibrate")
    arguments = parser.parse_args()
    first, second = map(Bundle.open, arguments.models)
    recipe = first.manifest.recipe
    features = FeatureStack.load(recipe, first.folder)
    network = load_network(first, features)
    # An attribute's values are ordered by how common they are, so this puts the second's rows in the first's order.
    other = warm_start(second, recipe, first.manifest.schemes)[1].state_dict()
    network.load_state_dict({name: (weight + other[name]) / 2 for name, weight in network.state_dict().items()})
    dev: dict[str, list[Document]] = defaultdict(list)
    for name, _, path in (argument.partition("=") for argument in arguments.dev):
        dev[name] += map(placed_spans, map(recipe.conventions(name).apply, read_documents([path])))
    corpora = [Corpus(first.manifest.scheme(name), [], documents) for name, documents in dev.items()]
    training = {"mean_of": [first.fingerprint, second.fingerprint]}
    manifest = first.manifest.model_copy(update={"calibration": {}, "training": training})
    print(finish(network, features, manifest, corpora, arguments.output, print, None).scores)


if __name__ == "__main__":
    main()
