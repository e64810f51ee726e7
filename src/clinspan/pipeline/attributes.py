"""The stage that gives each entity its status."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clinspan.model.backend import Backend, attribute_output
from clinspan.model.calibration import DIGITS
from clinspan.model.decoding import Floats
from clinspan.model.recipe.tables import AttributeConfig
from clinspan.model.tags import OUTSIDE, attribute_tags, positions, token_weights
from clinspan.pipeline.context import Context, SchemeModel


class AttributeStage:
    """Works for any span, whether the network found it or not. Attributes that the scheme lacks stay as they are."""

    def __init__(self, model: SchemeModel) -> None:
        self._scheme, self._temperatures = model.scheme, model.calibration.temperatures
        self._poolers = [
            _Pooler(
                model.backend,
                f"heads.{model.index}.attributes.{number}",
                len(attribute.values),
                model.recipe.attributes.of(attribute.name),
            )
            for number, attribute in enumerate(model.scheme.attributes)
        ]

    def __call__(self, note: Context) -> None:
        if not note.entities:
            return
        for attribute, logits in zip(self._scheme.attributes, self._logits(note), strict=True):
            note.attribute_logits[attribute.name] = logits
            scaled = logits / self._temperatures.get(attribute.name, 1.0)
            scores = 1 / np.exp(scaled - scaled.max(1, keepdims=True)).sum(1)
            for entity, value, score in zip(note.entities, logits.argmax(1).tolist(), scores.tolist(), strict=True):
                # A label from another tool may mean anything, so it gets every attribute.
                if entity.label in attribute.labels or entity.label not in self._scheme.labels:
                    entity.attributes[attribute.name] = attribute.values[value]
                    entity.attribute_scores[attribute.name] = round(score, DIGITS)

    def _logits(self, note: Context) -> list[Floats]:
        """[entities, values] for each attribute."""
        attributes = self._scheme.attributes
        if not note.tokens:
            return [np.zeros((len(note.entities), len(attribute.values))) for attribute in attributes]
        ranges = note.entity_tokens()
        kinds = {label: kind for kind, label in enumerate(self._scheme.labels)}
        lengths = np.array([len(covered) for covered in ranges])
        place = np.array([position for covered in ranges for position in positions(len(covered))])
        kind = np.repeat([kinds.get(entity.label, -1) for entity in note.entities], lengths)
        spans = _SpanTokens(
            tokens=np.array([index for covered in ranges for index in covered]),
            positions=place,
            entity_tags=np.where(kind < 0, -1, 1 + 4 * kind + place),
            firsts=np.cumsum(lengths) - lengths,
            lengths=lengths,
        )
        return [
            pooler.logits(note.scores[attribute_output(attribute.name)], spans)
            for pooler, attribute in zip(self._poolers, attributes, strict=True)
        ]


@dataclass(frozen=True)
class _SpanTokens:
    """The tokens of all spans, end to end. Spans may overlap, so a token may come more than once."""

    tokens: NDArray[np.int64]
    positions: NDArray[np.int64]
    entity_tags: NDArray[np.int64]  # -1 under a label that the scheme lacks
    firsts: NDArray[np.int64]  # [spans]
    lengths: NDArray[np.int64]  # [spans]


class _Pooler:
    """Scores each value of an attribute by the tag sequence that would give it to the whole span."""

    def __init__(self, backend: Backend, head: str, values: int, config: AttributeConfig) -> None:
        self._tags = attribute_tags(values, prefixed=config.prefixed, tag_default=config.tag_default)
        self._pooling = config.pooling if config.head == "span" else None
        self._transitions = backend.table(f"{head}.crf.transitions")
        forcing = backend.table(f"{head}.forcing")
        # The extra last row serves the entity tag -1: an unknown label acts as the average one.
        self._forcing = None if forcing is None else np.vstack([forcing, forcing[OUTSIDE + 1 :].mean(0)])

    def logits(self, scores: Floats, spans: _SpanTokens) -> Floats:
        tags = self._tags[spans.positions]  # [span tokens, values]
        terms = scores[spans.tokens[:, None], tags]
        if self._forcing is not None:
            terms += self._forcing[spans.entity_tags[:, None], tags]
        if self._transitions is not None:
            before = np.roll(tags, 1, axis=0)
            before[spans.firsts] = OUTSIDE
            lasts = spans.firsts + spans.lengths - 1
            terms += self._transitions[before, tags]
            terms[lasts] += self._transitions[tags[lasts], OUTSIDE]
        if self._pooling is None:
            return np.add.reduceat(terms, spans.firsts)
        places = np.arange(len(terms)) - np.repeat(spans.firsts, spans.lengths)
        weights = token_weights(places, self._pooling)[:, None]
        return np.add.reduceat(terms * weights, spans.firsts) / np.add.reduceat(weights, spans.firsts)
