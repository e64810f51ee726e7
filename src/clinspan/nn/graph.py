"""A network to an ONNX graph, and the graph's weights back to torch, so that a model holds each weight once.

A weight in the graph bears its torch name, with `.T` added if it is stored transposed.
"""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import numpy_helper
from torch import Tensor, nn

from clinspan.model.features import Features
from clinspan.nn.attention import fused_attention
from clinspan.nn.network import Network
from clinspan.nn.quantize import dequantize

_OPSET = 17


class _Scores(nn.Module):
    """One window's arrays to the scores of every head."""

    def __init__(self, network: Network, keys: Sequence[str]) -> None:
        super().__init__()
        self.network, self.keys = network, keys

    def forward(self, *arrays: Tensor) -> tuple[Tensor, ...]:
        states = self.network(dict(zip(self.keys, arrays, strict=True)))
        return tuple(scores for heads in self.network.scheme_heads for scores in heads(states))


def to_graph(network: Network, sample: Features) -> onnx.ModelProto:
    """The float graph for one window of any length. `sample` is a window's features, to trace with."""
    outputs = [
        f"scheme{index}.head{head}"
        for index, heads in enumerate(network.scheme_heads)
        for head in range(len(heads.names))
    ]
    free_axes = {key: {axis + 1: f"{key}.{axis}" for axis in range(array.ndim)} for key, array in sample.items()}
    file: Any = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad(), fused_attention(network):
        # The tracer warns of every branch on a shape. The parity tests run other lengths through the graph.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Scores(network, list(sample)).eval(),
            tuple(torch.from_numpy(array)[None] for array in sample.values()),
            file,
            input_names=list(sample),
            output_names=outputs,
            dynamic_axes=free_axes | {name: {1: "tokens"} for name in outputs},
            opset_version=_OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    _name_weights(model.graph, network)
    return model


def graph_weights(model: onnx.ModelProto) -> dict[str, Tensor]:
    """The graph's weights in float, by their torch names."""
    arrays = dequantize({tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer})
    return {
        name.removesuffix(".T"): torch.tensor(array.T if name.endswith(".T") else array)
        for name, array in arrays.items()
    }


def _name_weights(graph: onnx.GraphProto, network: Network) -> None:
    """The exporter renames the matrices that it transposes, so they are recognised by value."""

    def key(array: NDArray[Any]) -> tuple[tuple[int, ...], int]:
        return array.shape, hash(np.ascontiguousarray(array).tobytes())

    weights = {name: weight.numpy() for name, weight in network.state_dict().items()}
    transposed = {key(array.T): f"{name}.T" for name, array in weights.items() if array.ndim == 2}
    names = {}
    for tensor in graph.initializer:
        own = tensor.name.removeprefix("network.")
        names[tensor.name] = own if own in weights else transposed.pop(key(numpy_helper.to_array(tensor)), tensor.name)
        tensor.name = names[tensor.name]
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
