"""Annotated documents to windows with their gold tags, and those to batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from clinspan.core.document import Document, Entity
from clinspan.core.scheme import Scheme
from clinspan.model.features import FeatureStack
from clinspan.model.recipe.tables import AttributeConfig
from clinspan.model.relations import Pairing, Pairs
from clinspan.model.tags import Span, attribute_tags, positions, tag_count, to_tags
from clinspan.nn.batch import UNKNOWN, Batch, PairTargets, Targets, pad
from clinspan.text.alignment import flatten


class Passage(Protocol):
    """The words of a window, and the positions that they take."""

    @property
    def words(self) -> list[str]: ...

    @property
    def size(self) -> int: ...


_Passage = TypeVar("_Passage", bound=Passage)


@dataclass(frozen=True)
class Example:
    words: list[str]
    size: int
    entity_tags: NDArray[np.int64]  # [tokens]
    attribute_tags: NDArray[np.int64]  # [tokens, attributes]
    spans: list[tuple[int, int]]
    """Those whose attributes a span head learns."""
    span_values: list[list[int]]  # [spans, attributes]
    unannotated: Sequence[str]
    pairs: Pairs | None
    """None where the document's relations are not annotated."""
    related: NDArray[np.int64] | None  # [pairs, relations]


def make_examples(
    document: Document, scheme: Scheme, features: FeatureStack, config: AttributeConfig
) -> Iterator[Example]:
    tokens = features.tokenize(document.text)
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
    stretched = _stretched_ends(tokens.words, spans, (values != UNKNOWN).any(1).tolist(), config.stretch)
    pairing = Pairing(scheme) if scheme.relations and document.relations is not None else None
    if pairing:
        span_table = pairing.table([covered for covered, _ in placed], [entity.label for _, entity in placed])
        gold = _gold_relations(document, [entity for _, entity in placed], scheme)
    for window in features.windows(tokens):
        pairs = related = None
        if pairing:
            pairs = pairing(tokens.words, span_table, window)
            related = np.where(pairs.allowed, 0, UNKNOWN)
            for row, (head, child) in enumerate(pairs.spans.tolist()):
                for kind in gold.get((head, child), ()):
                    related[row, kind] = 1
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
        judged = [(row, spans[row].end) for row in inside]
        judged += [(row, stretched[row]) for row in inside if spans[row].end < stretched[row] <= core.stop]
        words = [tokens.words[index] for index in indices]
        yield Example(
            words=words,
            size=sum(features.sizes(words)),
            entity_tags=np.where(known, entity_tags[indices], UNKNOWN),
            attribute_tags=np.where(known[:, None], value_tags[indices], UNKNOWN),
            spans=[(spans[row].start + shift, end + shift) for row, end in judged],
            span_values=[values[row].tolist() for row, _ in judged],
            unannotated=document.unannotated,
            pairs=pairs,
            related=related,
        )


def _stretched_ends(words: Sequence[str], spans: Sequence[Span], has_status: Sequence[bool], most: int) -> list[int]:
    """Where each span ends if it takes the words after it, up to a mark, a break or a mention with a status."""
    mentions = {span.start for span, own in zip(spans, has_status, strict=True) if own}
    ends = []
    for span in spans:
        after = range(span.end, min(span.end + most, len(words)))
        ends.append(next((at for at in after if at in mentions or not words[at][0].isalnum()), after.stop))
    return ends


def _gold_relations(document: Document, learned: Sequence[Entity], scheme: Scheme) -> dict[tuple[int, int], list[int]]:
    """From the places of a head and a child among the learned spans, to the kinds of relation between them."""
    places = {(entity.start, entity.end): place for place, entity in enumerate(learned)}
    kinds = {relation.name: kind for kind, relation in enumerate(scheme.relations)}
    gold = defaultdict(list)
    for relation in document.relations or ():
        if relation.head in places and relation.child in places and relation.label in kinds:
            gold[places[relation.head], places[relation.child]].append(kinds[relation.label])
    return gold


def make_batches(examples: Sequence[_Passage], batch_size: int, random: Random) -> list[list[_Passage]]:
    """Batches of windows of about the same size, so that little time goes on padding."""
    batches: list[list[_Passage]] = []
    longest = 0
    for example in sorted(examples, key=lambda example: example.size + 4 * random.random()):
        longest = max(longest, example.size)
        if not batches or longest * (len(batches[-1]) + 1) > batch_size:
            batches.append([])
        batches[-1].append(example)
    return batches


def collate(examples: Sequence[Passage], features: FeatureStack, device: torch.device) -> Batch:
    return Batch.of([features(example.words) for example in examples], [len(e.words) for e in examples], device)


def collate_targets(
    examples: Sequence[Example], scheme: Scheme, unannotated: Sequence[str], device: torch.device
) -> Targets:
    spans = [(row, *span) for row, example in enumerate(examples) for span in example.spans]
    values = [row for example in examples for row in example.span_values]
    unknown = [[label in unannotated or label in own.unannotated for label in scheme.labels] for own in examples]
    outside = torch.ones(len(examples), tag_count(len(scheme.labels)), dtype=torch.bool)
    outside[:, 1:] = torch.tensor(unknown).repeat_interleave(4, 1)
    return Targets(
        entity_tags=pad([example.entity_tags for example in examples], UNKNOWN).to(device),
        attribute_tags=pad([example.attribute_tags for example in examples], UNKNOWN).to(device),
        spans=torch.tensor(spans, dtype=torch.long, device=device).reshape(len(spans), 3),
        span_values=torch.tensor(values, dtype=torch.long, device=device).reshape(len(spans), len(scheme.attributes)),
        outside=outside.to(device),
        pairs=collate_pairs([(example.pairs, example.related) for example in examples], device),
    )


def collate_pairs(
    windows: Sequence[tuple[Pairs | None, NDArray[np.int64] | None]], device: torch.device
) -> PairTargets | None:
    """From each window's pairs and whether they are related."""
    each = [
        (np.full(len(related), row), pairs.bounds, pairs.cues, related)
        for row, (pairs, related) in enumerate(windows)
        if pairs is not None and related is not None
    ]
    columns = [torch.from_numpy(np.concatenate(column)).to(device) for column in zip(*each, strict=True)]
    return PairTargets(*columns) if columns else None
