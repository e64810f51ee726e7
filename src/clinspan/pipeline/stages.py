"""The stages in their order."""

from dataclasses import replace
from functools import partial

from clinspan.core.document import Document, Entity
from clinspan.core.errors import needs_extra
from clinspan.model.backend import Backend
from clinspan.model.bundle import GRAPH, Bundle, Manifest
from clinspan.model.calibration import Calibration
from clinspan.model.features import FeatureStack
from clinspan.model.onnx_backend import OnnxBackend
from clinspan.pipeline.abbreviations import label_abbreviations
from clinspan.pipeline.attributes import AttributeStage
from clinspan.pipeline.codes import CodeStage
from clinspan.pipeline.context import Context, SchemeModel, Stage
from clinspan.pipeline.entities import EntityStage
from clinspan.pipeline.lists import ListStage
from clinspan.pipeline.markup import tag_visible
from clinspan.pipeline.network import NetworkStage
from clinspan.pipeline.relations import RelationStage
from clinspan.pipeline.rules.checking import Rules
from clinspan.pipeline.rules.stages import RuleStage, set_attributes
from clinspan.pipeline.sections import SectionStage, place_entities
from clinspan.pipeline.values import read_values
from clinspan.terms.terminology import Terminology
from clinspan.text.markup import visible


class Pipeline:
    """Takes a note once through the stages of one scheme. Without `facts` it gives only what the network learns."""

    def __init__(
        self,
        model: SchemeModel,
        *,
        facts: bool = True,
        rules: Rules | None = None,
        terminology: Terminology | None = None,
    ) -> None:
        self.model = model
        self.stages: list[Stage] = [NetworkStage(model), EntityStage(model)]
        if model.recipe.conventions(model.scheme.name).abbreviations:
            self.stages.append(label_abbreviations)
        status = AttributeStage(model)
        self.stages += [RuleStage(rules, model.scheme), status, set_attributes] if rules else [status]
        if model.scheme.relations:
            self.stages.append(RelationStage(model))
        if facts:
            self.stages += [ListStage(model.scheme)] if model.scheme.relations else []
            sections = SectionStage(rules.sectioner if rules else None)
            self.stages = [sections, *self.stages, place_entities, read_values, CodeStage(terminology or Terminology())]

    def __call__(self, document: Document, *, keep_spans: bool = False) -> Document:
        tag = partial(self._tag, keep_spans=keep_spans)
        seen = visible(document.text)
        return tag(document) if seen is None else tag_visible(document, seen, tag, keep_spans)

    def _tag(self, document: Document, *, keep_spans: bool) -> Document:
        note = self.run(document, keep_spans=keep_spans)
        return replace(
            document,
            entities=note.entities,
            relations=document.relations if note.relations is None else note.relations,
            sections=document.sections if note.sections is None else note.sections,
            meta=dict(document.meta),
            extra=dict(document.extra),
        )

    def run(self, document: Document, *, keep_spans: bool = False) -> Context:
        note = Context(
            text=document.text,
            tokens=self.model.features.tokenize(document.text),
            keep_spans=keep_spans,
            entities=list(map(_copy, document.entities)) if keep_spans else [],
        )
        for stage in self.stages:
            stage(note)
        return note


def pipelines(
    manifest: Manifest,
    features: FeatureStack,
    backend: Backend,
    *,
    facts: bool = True,
    rules: Rules | None = None,
    terminology: Terminology | None = None,
) -> dict[str, Pipeline]:
    """One for each scheme, over one shared back end."""
    return {
        scheme.name: Pipeline(
            SchemeModel(
                recipe=manifest.recipe,
                features=features,
                backend=backend,
                scheme=scheme,
                index=index,
                calibration=manifest.calibration.get(scheme.name, Calibration()),
            ),
            facts=facts,
            rules=rules,
            terminology=terminology,
        )
        for index, scheme in enumerate(manifest.schemes)
    }


def load_pipelines(
    bundle: Bundle,
    threads: int = 1,
    *,
    facts: bool = True,
    rules: Rules | None = None,
    terminology: Terminology | None = None,
) -> dict[str, Pipeline]:
    features = FeatureStack.load(bundle.manifest.recipe, bundle.folder)
    over = partial(pipelines, bundle.manifest, features, facts=facts, rules=rules, terminology=terminology)
    if GRAPH in bundle.manifest.files:
        return over(OnnxBackend(bundle, threads))
    with needs_extra("train", f"the model in {bundle.folder}, which runs on torch,"):
        from clinspan.nn.backend import TorchBackend
        from clinspan.nn.storage import load_network
    return over(TorchBackend(load_network(bundle, features)))


def _copy(entity: Entity) -> Entity:
    return replace(entity, attributes=dict(entity.attributes), attribute_scores=dict(entity.attribute_scores))
