import numpy as np
import pytest
from onnx import helper, numpy_helper

from clinspan.nn import quantize


def test_unbiased_rounding_keeps_a_change_of_less_than_half_a_step(monkeypatch):
    monkeypatch.setattr(quantize, "_MIN_SIZE", 1000)

    def stored(weight, **options):
        node = helper.make_node("MatMul", ["x", "w"], ["y"])
        model = helper.make_model(helper.make_graph([node], "g", [], [], [numpy_helper.from_array(weight, "w")]))
        quantize.quantize(model, **options)
        return quantize.dequantize({own.name: numpy_helper.to_array(own) for own in model.graph.initializer})["w"]

    old = np.random.default_rng(1).integers(-60, 60, (2000, 8)).astype(np.float32)
    old[0] = 64  # so that a step is 1
    new = old + np.float32(0.2)
    new[0] = 64
    assert np.array_equal(stored(new), old)
    assert (stored(new, unbiased=True) - old).mean(0) == pytest.approx([0.2] * 8, abs=0.04)
    assert np.array_equal(stored(old, unbiased=True), old)
    assert np.array_equal(stored(new, unbiased=True), stored(new, unbiased=True))
