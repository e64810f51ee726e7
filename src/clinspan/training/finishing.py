"""A trained network to a model folder, calibrated and scored as it will run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from clinspan.core.atomic import replacing
from clinspan.core.document import Document
from clinspan.evaluation.reliability import Outcomes, relation_outcomes, span_outcomes
from clinspan.evaluation.report import Pair, annotated_part, headline
from clinspan.model.bundle import Bundle, Manifest
from clinspan.model.calibration import Calibration, fit_line, fit_temperature
from clinspan.model.features import FeatureStack
from clinspan.nn.backend import TorchBackend
from clinspan.nn.network import Network
from clinspan.nn.storage import save_network
from clinspan.pipeline.stages import Pipeline, load_pipelines, pipelines
from clinspan.training.tasks import Corpus


def dev_scores(
    network: Network, features: FeatureStack, manifest: Manifest, corpora: Sequence[Corpus]
) -> dict[str, dict[str, float]]:
    """The headline scores of the network as it stands, for each corpus."""
    by_scheme = pipelines(manifest, features, TorchBackend(network), facts=False)
    return {own.scheme.name: headline(_predict(by_scheme[own.scheme.name], own), own.scheme) for own in corpora}


def finish(
    network: Network, features: FeatureStack, manifest: Manifest, corpora: Sequence[Corpus], output: Path
) -> Manifest:
    trained = dev_scores(network, features, manifest, corpora)
    with replacing(output) as draft:
        draft.mkdir()
        save_network(network, features, manifest.recipe, draft)
        by_scheme = load_pipelines(Bundle.seal(draft, manifest.model_copy(update={"calibration": {}})), facts=False)
        calibration, scores = dict(manifest.calibration), {}
        for corpus in corpora:
            name = corpus.scheme.name
            pairs = _predict(by_scheme[name], corpus)
            scores[name] = {"dev": headline(pairs, corpus.scheme), "dev_before_export": trained[name]}
            if corpus.dev is not corpus.train:
                calibration[name] = _calibrate(by_scheme[name], pairs)
        return Bundle.seal(draft, manifest.model_copy(update={"calibration": calibration, "scores": scores})).manifest


def _predict(pipeline: Pipeline, corpus: Corpus) -> list[Pair]:
    def found(gold: Document) -> Document:
        tagged = pipeline(Document(gold.text))
        return replace(tagged, entities=[e for e in tagged.entities if e.label not in corpus.unannotated])

    return [annotated_part((gold, found(gold))) for gold in corpus.dev]


def _calibrate(pipeline: Pipeline, pairs: Sequence[Pair]) -> Calibration:
    slope, intercept = _fit(span_outcomes(pairs))
    attributes = pipeline.model.scheme.attributes
    entities = [entity for gold, _ in pairs for entity in gold.entities]
    logits = [pipeline.run(gold, keep_spans=True).attribute_logits for gold, _ in pairs if attributes and gold.entities]
    temperatures = {}
    for attribute in attributes if entities else ():
        rows = [row for row, entity in enumerate(entities) if entity.attributes.get(attribute.name) in attribute.values]
        values = [attribute.values.index(entities[row].attributes[attribute.name]) for row in rows]
        temperatures[attribute.name] = fit_temperature(
            np.concatenate([each[attribute.name] for each in logits])[rows], values
        )
    return Calibration(slope, intercept, temperatures, *_fit(relation_outcomes(pairs)))


def _fit(outcomes: Outcomes) -> tuple[float, float]:
    return fit_line([score for score, _ in outcomes], [right for _, right in outcomes])
