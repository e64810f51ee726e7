"""A trained network to a model folder, calibrated and scored as it will run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from clinspan.core.atomic import replacing
from clinspan.core.document import Document
from clinspan.evaluation.reliability import span_outcomes
from clinspan.evaluation.report import Pair, headline
from clinspan.model.bundle import Bundle, Manifest
from clinspan.model.calibration import Calibration, fit_line, fit_temperature
from clinspan.model.features import FeatureStack
from clinspan.nn.backend import TorchBackend
from clinspan.nn.network import Network
from clinspan.nn.storage import save_network
from clinspan.pipeline.annotator import Annotator
from clinspan.pipeline.tagger import load_annotators
from clinspan.training.tasks import Corpus


def dev_scores(
    network: Network, features: FeatureStack, manifest: Manifest, corpora: Sequence[Corpus]
) -> dict[str, dict[str, float]]:
    """The headline scores of the network as it stands, for each corpus."""
    backend = TorchBackend(network)
    scores = {}
    for corpus in corpora:
        index = manifest.schemes.index(corpus.scheme)
        annotator = Annotator(features, backend, corpus.scheme, index, manifest.recipe.attributes)
        scores[corpus.scheme.name] = headline(_predict(annotator, corpus), corpus.scheme)
    return scores


def finish(
    network: Network, features: FeatureStack, manifest: Manifest, corpora: Sequence[Corpus], output: Path
) -> Manifest:
    trained = dev_scores(network, features, manifest, corpora)
    with replacing(output) as draft:
        draft.mkdir()
        save_network(network, features, manifest.recipe, draft)
        annotators = load_annotators(Bundle.seal(draft, manifest.model_copy(update={"calibration": {}})))
        calibration, scores = dict(manifest.calibration), {}
        for corpus in corpora:
            name = corpus.scheme.name
            pairs = _predict(annotators[name], corpus)
            scores[name] = {"dev": headline(pairs, corpus.scheme), "dev_before_export": trained[name]}
            if corpus.dev is not corpus.train:
                calibration[name] = _calibrate(annotators[name], pairs)
        return Bundle.seal(draft, manifest.model_copy(update={"calibration": calibration, "scores": scores})).manifest


def _predict(annotator: Annotator, corpus: Corpus) -> list[Pair]:
    def found(gold: Document) -> Document:
        return replace(gold, entities=[e for e in annotator.find(gold.text) if e.label not in corpus.unannotated])

    return [(gold, found(gold)) for gold in corpus.dev]


def _calibrate(annotator: Annotator, pairs: Sequence[Pair]) -> Calibration:
    outcomes = span_outcomes(pairs)
    slope, intercept = fit_line([score for score, _ in outcomes], [right for _, right in outcomes])
    attributes = annotator.scheme.attributes
    entities = [entity for gold, _ in pairs for entity in gold.entities]
    logits = [annotator.attribute_logits(gold.text, gold.entities) for gold, _ in pairs] if attributes else []
    temperatures = {}
    for index, attribute in enumerate(attributes):
        rows = [row for row, entity in enumerate(entities) if entity.attributes.get(attribute.name) in attribute.values]
        values = [attribute.values.index(entities[row].attributes[attribute.name]) for row in rows]
        temperatures[attribute.name] = fit_temperature(np.concatenate([each[index] for each in logits])[rows], values)
    return Calibration(slope, intercept, temperatures)
