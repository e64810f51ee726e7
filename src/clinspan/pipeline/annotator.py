"""A network's scores to the entities and attributes of one scheme."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from clinspan.core.document import Entity
from clinspan.core.scheme import Scheme
from clinspan.model.calibration import Calibration
from clinspan.model.decoding import Decoder, Floats
from clinspan.model.features import Features, FeatureStack
from clinspan.model.recipe.tables import AttributeConfig
from clinspan.model.tags import INSIDE, OUTSIDE, attribute_tags, positions, tag_count, to_spans
from clinspan.text.alignment import token_range
from clinspan.text.tokens import BREAKS, Tokens, tokenize

_NEVER = -1e4
_DIGITS = 4


class Backend(Protocol):
    def scores(self, features: Features, scheme: int) -> list[NDArray[np.float32]]:
        """For one window, [tokens, tags] for the entities and then for each attribute."""

    def table(self, name: str) -> NDArray[np.float32] | None:
        """A weight that decoding reads, or None if this network has none of that name."""


class Annotator:
    """Keeps nothing between notes and runs one window a call, so no result depends on another note."""

    def __init__(
        self,
        features: FeatureStack,
        backend: Backend,
        scheme: Scheme,
        index: int,
        config: AttributeConfig,
        calibration: Calibration | None = None,
    ) -> None:
        self.scheme = scheme
        self._features, self._backend, self._index = features, backend, index
        self._calibration = calibration or Calibration()
        tags = tag_count(len(scheme.labels))
        transitions = backend.table(f"heads.{index}.crf.transitions")
        self._decoder = Decoder(np.zeros((tags, tags)) if transitions is None else transitions)
        self._span_edges = [tag for tag in range(1, tags) if (tag - 1) % 4 != INSIDE]
        self._poolers = [
            _Pooler(backend, f"heads.{index}.attributes.{number}", len(attribute.values), config.of(attribute.name))
            for number, attribute in enumerate(scheme.attributes)
        ]

    def find(self, text: str) -> list[Entity]:
        """The entities of a note, with their attributes."""
        tokens = tokenize(text)
        if not tokens:
            return []
        emissions, *scores = self._scores(tokens)
        breaks = [index for index, word in enumerate(tokens.words) if word in BREAKS]
        emissions[np.ix_(breaks, self._span_edges)] = _NEVER
        path = self._decoder.decode(emissions)
        entities, ranges = [], []
        for first, stop, kind in to_spans(path.tags.tolist()):
            start, end = tokens.starts[first], tokens.ends[stop - 1]
            score = round(self._calibration.span_score(path.probability(first, stop)), _DIGITS)
            entities.append(Entity(start, end, text[start:end], self.scheme.labels[kind], score))
            ranges.append(range(first, stop))
        self._describe(entities, self._logits(scores, entities, ranges))
        return entities

    def describe(self, text: str, given: Sequence[Entity]) -> list[Entity]:
        """Copies of the given entities with predicted attributes. Those that the scheme does not predict stay."""
        entities = [replace(e, attributes=dict(e.attributes), attribute_scores=dict(e.attribute_scores)) for e in given]
        self._describe(entities, self.attribute_logits(text, entities))
        return entities

    def attribute_logits(self, text: str, entities: Sequence[Entity]) -> list[Floats]:
        """[entities, values] for each attribute, before calibration."""
        tokens = tokenize(text)
        if not tokens or not entities:
            return [np.zeros((len(entities), len(attribute.values))) for attribute in self.scheme.attributes]
        ranges = []
        for entity in entities:
            covered = token_range(tokens, entity.start, entity.end)
            nearest = min(covered.start, len(tokens) - 1)  # for a span of white space
            ranges.append(covered or range(nearest, nearest + 1))
        return self._logits(self._scores(tokens)[1:], entities, ranges)

    def _scores(self, tokens: Tokens) -> list[Floats]:
        """[tokens, tags] for each head. The cores are joined before decoding, so no entity meets a window's edge."""
        whole: list[Floats] = []
        for window in self._features.windows(tokens):
            parts = self._backend.scores(self._features([tokens.words[i] for i in window.indices]), self._index)
            whole = whole or [np.empty((len(tokens), part.shape[1]), np.float32) for part in parts]
            for scores, part in zip(whole, parts, strict=True):
                scores[window.core.start : window.core.stop] = part[window.core_slice]
        return whole

    def _logits(self, scores: list[Floats], entities: Sequence[Entity], ranges: list[range]) -> list[Floats]:
        if not entities:
            return [np.zeros((0, len(attribute.values))) for attribute in self.scheme.attributes]
        kinds = {label: kind for kind, label in enumerate(self.scheme.labels)}
        lengths = np.array([len(covered) for covered in ranges])
        place = np.array([position for covered in ranges for position in positions(len(covered))])
        kind = np.repeat([kinds.get(entity.label, -1) for entity in entities], lengths)
        spans = _SpanTokens(
            tokens=np.array([index for covered in ranges for index in covered]),
            positions=place,
            entity_tags=np.where(kind < 0, -1, 1 + 4 * kind + place),
            firsts=np.cumsum(lengths) - lengths,
            lengths=lengths,
        )
        return [pooler.logits(own, spans) for pooler, own in zip(self._poolers, scores, strict=True)]

    def _describe(self, entities: list[Entity], logits: list[Floats]) -> None:
        for attribute, own in zip(self.scheme.attributes, logits, strict=True):
            scaled = own / self._calibration.temperatures.get(attribute.name, 1.0)
            confidence = 1 / np.exp(scaled - scaled.max(1, keepdims=True)).sum(1)
            for entity, value, score in zip(entities, own.argmax(1).tolist(), confidence.tolist(), strict=True):
                # A label from another tool may mean anything, so it gets every attribute.
                if entity.label in attribute.labels or entity.label not in self.scheme.labels:
                    entity.attributes[attribute.name] = attribute.values[value]
                    entity.attribute_scores[attribute.name] = round(score, _DIGITS)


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
        self._averages = config.head == "span"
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
        totals = np.add.reduceat(terms, spans.firsts)
        return totals / spans.lengths[:, None] if self._averages else totals
