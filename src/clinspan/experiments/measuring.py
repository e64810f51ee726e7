"""One system's scores on a corpus's test data, and its speed."""

import platform
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from clinspan.annotator import Annotator
from clinspan.bundle import GRAPH, Bundle
from clinspan.document import Document
from clinspan.evaluation.pairing import bare_spans
from clinspan.evaluation.report import score
from clinspan.experiments.corpora import Dataset, words
from clinspan.experiments.results import Result
from clinspan.features import FeatureStack
from clinspan.nn.backend import TorchBackend
from clinspan.nn.cache import caching
from clinspan.nn.storage import load_network
from clinspan.scheme import Scheme
from clinspan.tagger import Tagger, load_annotators

Tag = Callable[[Document], Document]


def measure_model(bundle: Bundle, scheme: Scheme, dataset: Dataset, speed_words: int, cache: Path) -> Result:
    speed = _speed(Tagger(bundle, scheme=scheme.name), dataset.test, speed_words)
    result: Result = {"speed": speed | {"back_end": "ONNX" if GRAPH in bundle.manifest.files else "torch"}}
    with _annotator(bundle, scheme, cache) as annotator:
        result["scores"] = _scores(lambda note: replace(note, entities=annotator.find(note.text)), dataset, scheme)
        if scheme.attributes:
            result["given_spans"] = _given_span_scores(
                lambda note: replace(note, entities=annotator.describe(note.text, note.entities)), dataset, scheme
            )
    return result


def measure_negex(dataset: Dataset, speed_words: int) -> Result:
    from clinspan.experiments.negex import NegEx

    name, _, negated = dataset.plan.negation.partition("=")
    values = next(attribute.values for attribute in dataset.scheme.attributes if attribute.name == name)
    negex = NegEx(name, negated, affirmed=next((value for value in values if value != negated), f"not {negated}"))
    return {
        "speed": _speed(negex, dataset.test, speed_words) | {"back_end": "spaCy"},
        "given_spans": _given_span_scores(negex, dataset, dataset.scheme),
    }


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return named[1] if named else platform.processor() or platform.machine()


@contextmanager
def _annotator(bundle: Bundle, scheme: Scheme, cache: Path) -> Iterator[Annotator]:
    """The saved model. With frozen embeddings it runs on torch, so that runs share their vectors of the test data."""
    manifest = bundle.manifest
    recipe = manifest.recipe
    # ONNX gives torch's scores only in float; an int8 model must be scored as it runs.
    if GRAPH not in manifest.files or recipe.export != "int8":
        features = FeatureStack.load(recipe, bundle.folder)
        network = load_network(bundle, features)
        with caching(network, recipe, cache) as cached:
            if cached:
                index, calibration = manifest.schemes.index(scheme), manifest.calibration.get(scheme.name)
                yield Annotator(features, TorchBackend(network), scheme, index, recipe.attributes, calibration)
                return
    yield load_annotators(bundle)[scheme.name]


def _scores(tag: Tag, dataset: Dataset, scheme: Scheme) -> dict[str, Any]:
    report = score([(gold, tag(bare_spans(gold))) for gold in dataset.test], scheme)
    return {key: value for key, value in report.items() if key not in ("confusions", "thresholds") and "=" not in key}


def _given_span_scores(tag: Tag, dataset: Dataset, scheme: Scheme) -> dict[str, Any]:
    report = score([(gold, tag(bare_spans(gold))) for gold in dataset.test], scheme)
    return {key: value for key, value in report.items() if "=" in key}


def _speed(tag: Tag, documents: Sequence[Document], limit: int) -> dict[str, Any]:
    """Over the first documents that hold `limit` words, with the model loaded and nothing cached."""
    count, started = 0, time.process_time()
    for document in documents:
        tag(document)
        if (count := count + words([document])) >= limit:
            break
    # Windows counts CPU time in steps of 1/64 s.
    return {"words": count, "words_a_cpu_second": round(count / max(time.process_time() - started, 1 / 64))}
