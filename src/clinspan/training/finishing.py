"""A trained network to a model folder, calibrated and scored as it will run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

from clinspan.core.atomic import remove, replacing
from clinspan.core.document import Document
from clinspan.evaluation.reliability import Outcomes, relation_outcomes, span_outcomes
from clinspan.evaluation.report import Pair, annotated_part, headline
from clinspan.model.bundle import GRAPH, Bundle, Manifest
from clinspan.model.calibration import Calibration, fit_line, fit_temperature
from clinspan.model.features import FeatureStack
from clinspan.nn.backend import TorchBackend
from clinspan.nn.network import Network
from clinspan.nn.storage import save_network
from clinspan.pipeline.stages import Pipeline, load_pipelines, pipelines
from clinspan.training.corrections import Corrections, Tally
from clinspan.training.tasks import Corpus

Scores = dict[str, dict[str, float]]
"""Percentages, by scheme and measure."""

_TOLERANCE = 1.0
"""The points that an export may lose."""
# A model's doubt is fitted to its mistakes. With fewer, the fit is worse than one made on the original's dev data.
_MISTAKES_TO_RECALIBRATE = 30


def find_corrections(base: Bundle, corpora: Sequence[Corpus]) -> dict[str, Corrections]:
    """For each corpus in a scheme that the model has."""
    by_scheme = load_pipelines(base, facts=False)
    return {
        name: Corrections(corpus.train, (_answer(by_scheme[name], corpus, gold) for gold in corpus.train))
        for corpus in corpora
        if (name := corpus.scheme.name) in by_scheme
    }


def dev_scores(
    network: Network,
    features: FeatureStack,
    manifest: Manifest,
    corpora: Sequence[Corpus],
    corrections: Mapping[str, Corrections] | None = None,
) -> Scores:
    """The headline scores of the network as it stands, for each corpus."""
    return _Trial(pipelines(manifest, features, TorchBackend(network), facts=False), corpora, corrections).scores()


def finish(
    network: Network,
    features: FeatureStack,
    manifest: Manifest,
    corpora: Sequence[Corpus],
    output: Path,
    say: Callable[[str], None],
    corrections: Mapping[str, Corrections] | None = None,
) -> Manifest:
    """`corrections` is None unless the network was fine-tuned."""
    fine_tuned = corrections is not None
    trained = dev_scores(network, features, manifest, corpora, corrections)
    with replacing(output) as draft:

        def export(manifest: Manifest) -> _Trial:
            remove(draft)
            draft.mkdir()
            save_network(network, features, manifest.recipe, draft, unbiased=fine_tuned)
            bundle = Bundle.seal(draft, manifest.model_copy(update={"calibration": {}}))
            return _Trial(load_pipelines(bundle, facts=False), corpora, corrections)

        trial = export(manifest)
        in_int8 = manifest.recipe.export == "int8" and (draft / GRAPH).exists()
        if in_int8 and (losses := list(_losses(trained, trial.scores(), manifest.default_scheme))):
            # A recipe's author chose int8, and may need its size. Fine-tuning only inherits it.
            remedy = "so it is saved in float" if fine_tuned else "which --set export=float would keep"
            say(f"in int8 the model loses more than a point ({'; '.join(losses)}), {remedy}")
            if fine_tuned:
                recipe = manifest.recipe.model_copy(update={"export": "float"})
                trial = export(manifest := manifest.model_copy(update={"recipe": recipe}))
        calibration, scores = dict(manifest.calibration), {}
        for corpus in corpora:
            name = corpus.scheme.name
            scores[name] = {"dev": headline(trial.pairs[name], corpus.scheme), "dev_before_export": trained[name]}
            if name in trial.tallies:
                scores[name]["corrections"] = asdict(trial.tallies[name])
            if corpus.dev is not corpus.train:
                calibration[name] = _calibrate(trial.pipelines[name], trial.pairs[name], calibration.get(name))
        return Bundle.seal(draft, manifest.model_copy(update={"calibration": calibration, "scores": scores})).manifest


class _Trial:
    """What one form of the model makes of the dev data and of the corrections."""

    def __init__(
        self,
        by_scheme: Mapping[str, Pipeline],
        corpora: Sequence[Corpus],
        corrections: Mapping[str, Corrections] | None,
    ) -> None:
        self.pipelines = by_scheme
        self.pairs: dict[str, list[Pair]] = {}
        self.tallies: dict[str, Tally] = {}
        for corpus in corpora:
            name = corpus.scheme.name
            answer = partial(_answer, by_scheme[name], corpus)
            self.pairs[name] = [(gold, answer(gold)) for gold in corpus.dev]
            if corrections and name in corrections:
                answers = [found for _, found in self.pairs[name]] if corpus.dev is corpus.train else None
                self.tallies[name] = corrections[name].tally(answers or map(answer, corpus.train))

    def scores(self) -> Scores:
        """The corrections count too, as the dev data may hold nothing like them."""
        scores = {name: headline(pairs, self.pipelines[name].model.scheme) for name, pairs in self.pairs.items()}
        for name, tally in self.tallies.items():
            if tally.made:
                scores[name]["corrections"] = round(100 * tally.reproduced / tally.made, 2)
        return scores


def _answer(pipeline: Pipeline, corpus: Corpus, gold: Document) -> Document:
    """The prediction for an annotated document, without the labels that nobody looked for in it."""
    partly = replace(gold, meta={"unannotated": [*gold.unannotated, *corpus.unannotated]})
    return annotated_part((partly, pipeline(Document(gold.text))))[1]


def _losses(trained: Scores, saved: Scores, default_scheme: str) -> Iterator[str]:
    """A side scheme is judged by its mean: its dev data may be so small that any rounding moves one score."""
    for name, before in trained.items():
        after = saved[name]
        if name != default_scheme:
            before, after = ({"mean": mean(scores.values())} for scores in (before, after))
        for measure, score in before.items():
            if score - after[measure] > _TOLERANCE:
                yield f"{name} {measure} {score:.1f} to {after[measure]:.1f}"


def _calibrate(pipeline: Pipeline, pairs: Sequence[Pair], old: Calibration | None) -> Calibration:
    """Each part of an old calibration stays, unless the dev data is enough for a new one."""
    kept, needed = old or Calibration(), _MISTAKES_TO_RECALIBRATE if old else 0

    def line(outcomes: Outcomes, *otherwise: float) -> tuple[float, ...]:
        correct = [right for _, right in outcomes]
        return fit_line([score for score, _ in outcomes], correct) if correct.count(False) >= needed else otherwise

    attributes = pipeline.model.scheme.attributes
    entities = [entity for gold, _ in pairs for entity in gold.entities]
    each = [pipeline.run(gold, keep_spans=True).attribute_logits for gold, _ in pairs if attributes and gold.entities]
    temperatures = dict(kept.temperatures)
    for attribute in attributes if entities else ():
        rows = [row for row, entity in enumerate(entities) if entity.attributes.get(attribute.name) in attribute.values]
        values = [attribute.values.index(entities[row].attributes[attribute.name]) for row in rows]
        logits = np.concatenate([own[attribute.name] for own in each])[rows]
        if (logits.argmax(1) != values).sum() >= needed:
            temperatures[attribute.name] = fit_temperature(logits, values)
    slope, intercept = line(span_outcomes(pairs), kept.slope, kept.intercept)
    relation_line = line(relation_outcomes(pairs), kept.relation_slope, kept.relation_intercept)
    return Calibration(slope, intercept, temperatures, *relation_line)
