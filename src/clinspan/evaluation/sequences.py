"""The NEAR paper's measures, which see a document as one tag sequence for its entities and one for each attribute."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from clinspan.core.document import Document
from clinspan.core.meanings import PLAIN
from clinspan.core.scheme import Attribute, Scheme
from clinspan.evaluation.intervals import Floats, intervals
from clinspan.model.tags import positions
from clinspan.text.alignment import flatten
from clinspan.text.tokens import BREAKS, tokenize

_RIGHT, _GOLD, _FOUND = range(3)
_RATES = ("accuracy", "precision", "recall", "f1")

Path = tuple[str, ...]
"""A place in the report."""
Spans = list[tuple[range, str]]
"""Tokens and their class, which is a label or an attribute's value."""


class Sequences(NamedTuple):
    """One document's gold and predicted spans of one kind."""

    path: Path
    gold: Spans
    found: Spans
    scored: list[int]
    """The tokens that count: not line breaks, and not those whose attribute was left unannotated."""


def sequence_scores(pairs: Sequence[tuple[Document, Document]], scheme: Scheme, resamples: int) -> dict[str, Any]:
    """For each sequence: `span`, the micro average over exact spans; `bilou` and `plain`, the token accuracy and the
    macro average over the tags, with and without their prefixes, that either side uses. O is one of the tags.
    An attribute also has `unbroken`, the micro average over the spans that its predicted tags show without prefixes.
    """
    attributes = _attributes(scheme, [gold for gold, _ in pairs])
    each = [
        Counter(event for sequences in tag_sequences(gold, found, attributes) for event in _events(sequences))
        for gold, found in pairs
    ]
    keys = sorted({(path, tag) for counts in each for path, tag, _ in counts})
    columns = {key: column for column, key in enumerate(keys)}
    table = np.zeros((len(pairs), len(keys), 3))  # [documents, tags of all measures, counts]
    for row, counts in zip(table, each, strict=True):
        for (path, tag, side), count in counts.items():
            row[columns[path, tag], side] = count
    paths = sorted({path for path, _ in keys})
    members = np.array([[path == own for own, _ in keys] for path in paths], float).reshape(len(paths), len(keys))
    rates = _rates(table.sum(0), members).T.round(1).tolist()
    ends = intervals(table, lambda counts: _rates(counts, members)[-1], resamples)
    report: dict[str, Any] = {}
    for index, path in enumerate(paths):
        place = report
        for part in path:
            place = place.setdefault(part, {})
        place |= dict(zip(_RATES, rates[index], strict=True)) | ({"interval": ends[index]} if ends else {})
        if path[-1] in ("span", "unbroken"):
            del place["accuracy"]
    return report


def tag_sequences(gold: Document, found: Document, attributes: Sequence[Attribute]) -> Iterator[Sequences]:
    """The entities, and each attribute twice: with `all` its values, and with the `unusual` ones, all but the default.

    A token has one tag, so of two spans that overlap the longer stays, as in training.
    """
    tokens = tokenize(gold.text)
    words = [index for index, word in enumerate(tokens.words) if word not in BREAKS]
    sides = flatten(tokens, gold.entities), flatten(tokens, found.entities)
    wanted, given = ([(covered, entity.label) for covered, entity in side] for side in sides)
    yield Sequences(("entities",), wanted, given, words)
    for attribute in attributes:
        name = attribute.name
        unknown = {i for span, e in sides[0] if e.label in attribute.labels and name not in e.attributes for i in span}
        scored = [index for index in words if index not in unknown]
        valued = [
            [(span, e.attributes[name]) for span, e in side if name in e.attributes and unknown.isdisjoint(span)]
            for side in sides
        ]
        for view, omitted in (("all", None), ("unusual", attribute.values[0])):
            wanted, given = ([(span, value) for span, value in side if value != omitted] for side in valued)
            yield Sequences(("attributes", name, view), wanted, given, scored)


def token_tags(spans: Spans, scored: Sequence[int], *, prefixed: bool) -> list[str]:
    # The hyphen stays without a prefix too, so that a class named O is not the tag O.
    tags = {
        index: f"{'BILU'[position] if prefixed else ''}-{name}"
        for covered, name in spans
        for index, position in zip(covered, positions(len(covered)), strict=True)
    }
    return [tags.get(index, "O") for index in scored]


def _unbroken(spans: Spans) -> Spans:
    """Without prefixes, nothing parts two neighbours of one class."""
    runs: Spans = []
    for covered, name in sorted(spans, key=lambda span: span[0].start):
        joins = runs and (runs[-1][0].stop, runs[-1][1]) == (covered.start, name)
        runs.append((range(runs.pop()[0].start, covered.stop) if joins else covered, name))
    return runs


def _attributes(scheme: Scheme, gold: Sequence[Document]) -> list[Attribute]:
    """Those that the gold annotates. The default comes first, and where none is known the commonest value."""
    own = {attribute.name: attribute for attribute in scheme.attributes}
    attributes = []
    for used in Scheme.of("", gold).attributes:
        known = own.get(used.name, used)
        values = known.values if set(known.values) & set(used.values) else used.values
        plain = [value for value in values if scheme.meaning(used.name, value) in PLAIN]
        values = tuple(dict.fromkeys([*plain, *values]))
        attributes.append(Attribute(used.name, values, (*used.labels, *known.labels)))
    return attributes


def _events(sequences: Sequences) -> Iterator[tuple[Path, str, int]]:
    path, gold, found, scored = sequences
    readings = {"span": found} | ({"unbroken": _unbroken(found)} if path[0] == "attributes" else {})
    for measure, read in readings.items():
        for side, spans in ((_RIGHT, set(gold) & set(read)), (_GOLD, gold), (_FOUND, read)):
            yield from [((*path, measure), "", side)] * len(spans)
    for tags, prefixed in (((*path, "bilou"), True), ((*path, "plain"), False)):
        for wanted, given in zip(*(token_tags(s, scored, prefixed=prefixed) for s in (gold, found)), strict=True):
            yield tags, wanted, _GOLD
            yield tags, given, _FOUND
            if wanted == given:
                yield tags, wanted, _RIGHT


def _rates(counts: Floats, members: Floats) -> Floats:
    """[rates, measures] from counts [tags, 3] and members [measures, tags]."""
    right, gold, found = counts.T
    each = np.stack([right / found.clip(1), right / gold.clip(1), 2 * right / (gold + found).clip(1)])
    macro = each @ members.T / (members @ (gold + found > 0)).clip(1)
    return 100 * np.vstack([members @ right / (members @ gold).clip(1), macro])
