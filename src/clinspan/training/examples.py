"""Annotated documents to windows with their gold tags, and those to batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray

from clinspan.core.document import Document
from clinspan.core.scheme import Scheme
from clinspan.model.features import FeatureStack
from clinspan.model.recipe.tables import AttributeConfig
from clinspan.model.tags import Span, attribute_tags, positions, tag_count, to_tags
from clinspan.nn.batch import UNKNOWN, Batch, Targets, pad
from clinspan.text.alignment import flatten
from clinspan.text.tokens import tokenize


@dataclass(frozen=True)
class Example:
    words: list[str]
    size: int
    entity_tags: NDArray[np.int64]  # [tokens]
    attribute_tags: NDArray[np.int64]  # [tokens, attributes]
    spans: list[tuple[int, int]]
    span_values: list[list[int]]  # [spans, attributes]


def make_examples(
    document: Document, scheme: Scheme, features: FeatureStack, config: AttributeConfig
) -> Iterator[Example]:
    tokens = tokenize(document.text)
    placed = flatten(tokens, document.entities)
    spans = [Span(covered.start, covered.stop, scheme.labels.index(entity.label)) for covered, entity in placed]
    entity_tags = to_tags(spans, len(tokens))
    value_tags = np.zeros((len(tokens), len(scheme.attributes)), np.int64)
    values = np.full((len(spans), len(scheme.attributes)), UNKNOWN)
    for column, attribute in enumerate(scheme.attributes):
        own = config.of(attribute.name)
        table = attribute_tags(len(attribute.values), prefixed=own.prefixed, tag_default=own.tag_default)
        for row, (covered, entity) in enumerate(placed):
            if attribute.name in entity.attributes:
                values[row, column] = attribute.values.index(entity.attributes[attribute.name])
                value_tags[covered, column] = table[positions(len(covered)), values[row, column]]
            elif entity.label in attribute.labels:
                value_tags[covered, column] = UNKNOWN
    starts, ends = np.array([span[:2] for span in spans], np.int64).reshape(-1, 2).T
    for window in features.windows(tokens):
        core, indices = window.core, window.indices
        shift = window.core_slice.start - core.start
        known = np.zeros(len(indices), bool)
        known[window.core_slice] = True
        inside = []
        for row in range(np.searchsorted(ends, core.start, "right"), np.searchsorted(starts, core.stop)):
            if core.start <= starts[row] and ends[row] <= core.stop:
                inside.append(row)
            else:  # a piece of an entity is no legal tag sequence
                known[max(starts[row] + shift, 0) : ends[row] + shift] = False
        words = [tokens.words[index] for index in indices]
        yield Example(
            words=words,
            size=sum(features.sizes(words)),
            entity_tags=np.where(known, entity_tags[indices], UNKNOWN),
            attribute_tags=np.where(known[:, None], value_tags[indices], UNKNOWN),
            spans=[(spans[row].start + shift, spans[row].end + shift) for row in inside],
            span_values=values[inside].tolist(),
        )


def make_batches(examples: Sequence[Example], batch_size: int, random: Random) -> list[list[Example]]:
    """Batches of windows of about the same size, so that little time goes on padding."""
    batches: list[list[Example]] = []
    longest = 0
    for example in sorted(examples, key=lambda example: example.size + 4 * random.random()):
        longest = max(longest, example.size)
        if not batches or longest * (len(batches[-1]) + 1) > batch_size:
            batches.append([])
        batches[-1].append(example)
    return batches


def collate(examples: Sequence[Example], features: FeatureStack, device: torch.device) -> Batch:
    return Batch.of([features(example.words) for example in examples], [len(e.words) for e in examples], device)


def collate_targets(
    examples: Sequence[Example], scheme: Scheme, unannotated: Sequence[str], device: torch.device
) -> Targets:
    spans = [(row, *span) for row, example in enumerate(examples) for span in example.spans]
    values = [row for example in examples for row in example.span_values]
    outside = torch.ones(tag_count(len(scheme.labels)), dtype=torch.bool)
    outside[1:] = torch.tensor([label in unannotated for label in scheme.labels]).repeat_interleave(4)
    return Targets(
        entity_tags=pad([example.entity_tags for example in examples], UNKNOWN).to(device),
        attribute_tags=pad([example.attribute_tags for example in examples], UNKNOWN).to(device),
        spans=torch.tensor(spans, dtype=torch.long, device=device).reshape(len(spans), 3),
        span_values=torch.tensor(values, dtype=torch.long, device=device).reshape(len(spans), len(scheme.attributes)),
        outside=outside.to(device),
    )
