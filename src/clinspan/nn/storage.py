"""A network into a model folder, and out of it."""

from pathlib import Path

import onnx
from safetensors.torch import load_file, save

from clinspan.model.bundle import GRAPH, WEIGHTS, Bundle
from clinspan.model.features import FeatureStack
from clinspan.model.recipe import Recipe
from clinspan.nn.graph import graph_weights, to_graph
from clinspan.nn.network import Network
from clinspan.nn.quantize import quantize

_SAMPLE = ["No", "hepatosplenomegaly", "or", "rash", "."]
# The most that one ONNX file can hold.
_MAX_GRAPH_BYTES = 2_000_000_000


def save_network(
    network: Network, features: FeatureStack, recipe: Recipe, folder: Path, *, unbiased: bool = False
) -> None:
    """Everything but the manifest. This moves the network to the CPU. `unbiased` is that of `quantize`."""
    features.save(folder)
    for name, embedding in network.stack.items():
        embedding.save(folder / name)
    weights = network.cpu().state_dict()
    fits = sum(weight.nbytes for weight in weights.values()) < _MAX_GRAPH_BYTES
    if recipe.export != "torch" and network.exportable and fits:
        model = to_graph(network, features(_SAMPLE))
        held = graph_weights(model)
        weights = {name: weight for name, weight in weights.items() if name not in held or _is_table(name)}
        if recipe.export == "int8":
            quantize(model, unbiased=unbiased)
        onnx.save(model, folder / GRAPH)
    (folder / WEIGHTS).write_bytes(save({name: weight.clone().contiguous() for name, weight in weights.items()}))


def load_network(bundle: Bundle, features: FeatureStack) -> Network:
    manifest = bundle.manifest
    network = Network.restore(manifest.recipe, manifest.schemes, features, bundle.folder)
    weights = graph_weights(onnx.load(bundle.folder / GRAPH)) if GRAPH in manifest.files else {}
    weights |= load_file(bundle.folder / WEIGHTS)
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return network


def _is_table(name: str) -> bool:
    """Decoding reads these from the weights file. The graph can hold one too, if it equals a weight in use there."""
    return name.endswith((".transitions", ".forcing"))
