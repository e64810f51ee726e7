"""One system's scores on a corpus's test data, and its speed."""

import platform
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clinspan.core.document import Document
from clinspan.core.scheme import Scheme
from clinspan.evaluation.pairing import bare_spans
from clinspan.evaluation.report import score
from clinspan.experiments.corpora import Dataset, words
from clinspan.experiments.results import Result
from clinspan.model.backend import Backend, Outputs
from clinspan.model.bundle import GRAPH, Bundle
from clinspan.model.features import Features, FeatureStack
from clinspan.model.onnx_backend import OnnxBackend
from clinspan.nn.backend import TorchBackend
from clinspan.nn.cache import caching
from clinspan.nn.storage import load_network
from clinspan.pipeline.settings import Settings
from clinspan.pipeline.stages import pipelines
from clinspan.pipeline.tagger import Tagger

_UNSTORED = ("confusions", "thresholds")


class _Remembering:
    """Finding a note's entities and describing its given spans read the same windows, which are then scored once."""

    def __init__(self, backend: Backend) -> None:
        self.windows: dict[tuple[bytes, ...], Outputs] = {}
        self._backend = backend

    def outputs(self, features: Features, scheme: int) -> Outputs:
        key = tuple(part for array in features.values() for part in (str(array.shape).encode(), array.tobytes()))
        if key not in self.windows:
            self.windows[key] = self._backend.outputs(features, scheme)
        return self.windows[key]

    def table(self, name: str) -> NDArray[np.float32] | None:
        return self._backend.table(name)


def measure_model(bundle: Bundle, scheme: Scheme, dataset: Dataset, speed_words: int, cache: Path) -> Result:
    manifest = bundle.manifest
    speed = _speed(Tagger(Settings(model=bundle.folder, scheme=scheme.name)), dataset.test, speed_words)
    features = FeatureStack.load(manifest.recipe, bundle.folder)
    found, described = [], []
    with _backend(bundle, features, cache) as backend:
        memory = _Remembering(backend)
        pipeline = pipelines(manifest, features, memory, facts=False)[scheme.name]
        for note in map(bare_spans, dataset.test):
            found.append(pipeline(note))
            described.append(pipeline(note, keep_spans=True))
            memory.windows.clear()
    report = score(list(zip(dataset.test, found, strict=True)), scheme)
    return {
        "speed": speed | {"back_end": "ONNX" if GRAPH in manifest.files else "torch"},
        "scores": {key: own for key, own in report.items() if key not in _UNSTORED and "=" not in key},
        "given_spans": _given_span_scores(described, dataset, scheme),
    }


def measure_negex(dataset: Dataset, speed_words: int) -> Result:
    from clinspan.experiments.negex import NegEx

    name, _, negated = dataset.plan.negation.partition("=")
    values = next(attribute.values for attribute in dataset.scheme.attributes if attribute.name == name)
    negex = NegEx(name, negated, affirmed=next((value for value in values if value != negated), f"not {negated}"))
    return {
        "speed": _speed(negex, dataset.test, speed_words) | {"back_end": "spaCy"},
        "given_spans": _given_span_scores([negex(bare_spans(note)) for note in dataset.test], dataset, dataset.scheme),
    }


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return named[1] if named else platform.processor() or platform.machine()


@contextmanager
def _backend(bundle: Bundle, features: FeatureStack, cache: Path) -> Iterator[Backend]:
    """The saved model. With frozen embeddings it runs on torch, so that runs share their vectors of the test data."""
    recipe, exported = bundle.manifest.recipe, GRAPH in bundle.manifest.files
    # ONNX gives torch's scores only in float; an int8 model must be scored as it runs.
    if not exported or recipe.export != "int8":
        network = load_network(bundle, features)
        with caching(network, recipe, cache) as cached:
            if cached or not exported:
                yield TorchBackend(network)
                return
    yield OnnxBackend(bundle, threads=1)


def _given_span_scores(described: Sequence[Document], dataset: Dataset, scheme: Scheme) -> dict[str, Any]:
    report = score(list(zip(dataset.test, described, strict=True)), scheme)
    return {key: value for key, value in report.items() if "=" in key}


def _speed(tag: Callable[[Document], Document], documents: Sequence[Document], limit: int) -> dict[str, Any]:
    """Over the first documents that hold `limit` words, with the model loaded and nothing cached."""
    count, started = 0, time.process_time()
    for document in documents:
        tag(document)
        if (count := count + words([document])) >= limit:
            break
    # Windows counts CPU time in steps of 1/64 s.
    return {"words": count, "words_a_cpu_second": round(count / max(time.process_time() - started, 1 / 64))}
