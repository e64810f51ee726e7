"""Scores from ONNX Runtime: the back end that needs no torch."""

import os

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from clinspan.model.backend import Outputs, output_names
from clinspan.model.bundle import GRAPH, WEIGHTS, Bundle
from clinspan.model.features import Features


class OnnxBackend:
    """Runs one window a call. Dynamic int8 takes one scale over its whole input, so a batch would mix notes."""

    def __init__(self, bundle: Bundle, threads: int) -> None:
        # ONNX Runtime reads this as it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(bundle.folder / GRAPH, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._names = [output_names(scheme) for scheme in bundle.manifest.schemes]
        with safe_open(bundle.folder / WEIGHTS, "np") as weights:
            names = weights.keys()
            self._tables = {name: weights.get_tensor(name) for name in names if name.startswith("heads.")}

    def outputs(self, features: Features, scheme: int) -> Outputs:
        names = self._names[scheme]
        heads = [f"scheme{scheme}.head{head}" for head in range(len(names))]
        batches = self._session.run(heads, {name: features[name][None] for name in self._inputs})
        return {name: batch[0] for name, batch in zip(names, batches, strict=True)}

    def table(self, name: str) -> NDArray[np.float32] | None:
        return self._tables.get(name)
