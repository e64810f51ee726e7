"""A float ONNX graph to one with int8 weights, each channel with a scale of its own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

# Smaller weights, the heads among them, cost little and would lose the most.
_MIN_SIZE = 100_000
# Without VNNI, x86 adds pairs of uint8 x int8 products in 16 bits, where weights beyond 64 can overflow.
_MATRIX_RANGE = 64
_TABLE_RANGE = 127


def quantize(model: onnx.ModelProto, *, unbiased: bool = False) -> None:
    """Change the large matrix products and look-up tables in place.

    ONNX Runtime's own quantiser gives a look-up table one scale for all its rows, which blurs most words.

    `unbiased` is for weights that were in int8 before and have moved by less than half a step. The nearest value is
    then the old one, and all that was learned would be lost. So each goes up or down by chance, in proportion to how
    near it lies, and the sums that a layer takes over many weights keep the change.
    """
    random = np.random.default_rng(0)
    graph = model.graph
    uses = [name for node in graph.node for name in node.input]
    large = {
        tensor.name: tensor
        for tensor in graph.initializer
        if len(tensor.dims) == 2 and np.prod(tensor.dims) >= _MIN_SIZE and uses.count(tensor.name) == 1
    }

    def store(name: str, axis: int, limit: int) -> tuple[str, str]:
        weight = numpy_helper.to_array(large[name])
        scale = (np.abs(weight).max(axis, keepdims=True).clip(1e-12) / limit).astype(np.float32)
        steps = weight / scale
        rounded = np.floor(steps + random.random(steps.shape)).clip(-limit, limit) if unbiased else np.round(steps)
        large[name].CopyFrom(numpy_helper.from_array(rounded.astype(np.int8), f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scale if axis else scale[0], f"{name}.scale"))
        return f"{name}.int8", f"{name}.scale"

    # The product's own bias input saves a pass over its result.
    biases = {tensor.name for tensor in graph.initializer if len(tensor.dims) == 1 and tensor.dims[0] > 1}
    additions = {node.input[1]: node for node in graph.node if node.op_type == "Add" and node.input[0] in biases}
    nodes, folded = [], set()
    for node in graph.node:
        out = node.output[0]
        if out in folded:
            continue
        if node.op_type == "MatMul" and node.input[1] in large:
            inputs = [node.input[0], *store(node.input[1], 0, _MATRIX_RANGE)]
            if out in additions and uses.count(out) == 1:
                inputs += ["", additions[out].input[0]]
                out = additions[out].output[0]
                folded.add(out)
            nodes.append(helper.make_node("DynamicQuantizeMatMul", inputs, [out], domain="com.microsoft"))
        elif node.op_type == "Gather" and node.input[0] in large and not any(setting.i for setting in node.attribute):
            table, scales = store(node.input[0], 1, _TABLE_RANGE)
            nodes += [
                helper.make_node("Gather", [table, node.input[1]], [f"{out}.int8"]),
                helper.make_node("Cast", [f"{out}.int8"], [f"{out}.float"], to=TensorProto.FLOAT),
                helper.make_node("Gather", [scales, node.input[1]], [f"{out}.scale"]),
                helper.make_node("Mul", [f"{out}.float", f"{out}.scale"], [out]),
            ]
        else:
            nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(nodes)
    if all(entry.domain != "com.microsoft" for entry in model.opset_import):
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def int8_share(path: Path) -> float:
    """The share of a saved graph's weights that are in int8."""
    sizes = [(np.prod(tensor.dims), tensor.data_type) for tensor in onnx.load(path).graph.initializer]
    return float(sum(size for size, kind in sizes if kind == TensorProto.INT8) / sum(size for size, _ in sizes))


def dequantize(arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """A graph's weights as they were before `quantize`, but for the rounding."""
    restored = dict(arrays)
    for name in [name.removesuffix(".int8") for name in arrays if name.endswith(".int8")]:
        restored[name] = restored.pop(f"{name}.int8") * restored.pop(f"{name}.scale")
    return restored
