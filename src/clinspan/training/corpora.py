"""The user's annotated files, made ready for training, with a report of what cannot be learned from them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from clinspan.core.document import Document, Entity
from clinspan.core.errors import InputError, RecipeError, suggest
from clinspan.core.scheme import RelationType, Scheme
from clinspan.model.recipe import Recipe
from clinspan.text.alignment import flatten, token_range
from clinspan.text.tokens import Rules, tokenize
from clinspan.training.tasks import Corpus

_FEW = 20
_SHOWN = 3
_HELD_OUT = 10
_MANY_CORRECTED = 100


@dataclass
class Splits:
    """A scheme's documents as they were read."""

    train: list[Document] = field(default_factory=list)
    dev: list[Document] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    """The names of the training files, for the manifest."""
    text: list[Document] = field(default_factory=list)
    """For a teacher to read."""


def prepare_corpus(
    name: str,
    train: Sequence[Document],
    dev: Sequence[Document],
    recipe: Recipe,
    say: Callable[[str], None],
    *,
    known: bool = False,
) -> Corpus:
    """Apply the scheme's conventions and report on the spans. Without `dev`, a tenth of `train` is held out.

    `known` says that the model has the scheme already, so that the documents are corrections, each of which counts.
    """
    conventions = recipe.conventions(name)
    used = [conventions.rename.get(attribute.name, attribute.name) for attribute in Scheme.of(name, train).attributes]
    for attribute in (*(conventions.attributes or ()), *conventions.values):
        if attribute not in (*used, *conventions.defaults):
            raise RecipeError(f"schemes.{name}: the corpus has no attribute '{attribute}'; {suggest(attribute, used)}")
    train, dev = ([conventions.apply(document) for document in split] for split in (train, dev))
    for line in inspect(train, recipe.tokens.rules, few=0 if known else _FEW):
        say(f"{name}: {line}")
    if misplaced := sum(not document.holds(entity) for document in dev for entity in document.entities):
        say(f"{name}: dev spans whose offsets miss their text are left out: {misplaced}")
    train, dev = ([placed_spans(document) for document in split if document.text.strip()] for split in (train, dev))
    scheme = conventions.scheme(name, train)
    if recipe.relations:
        scheme = replace(scheme, relations=_relation_types(train, lambda line: say(f"{name}: {line}")))
    elif any(document.relations for document in train):
        say(f"{name}: the relations are not learned, since the recipe has no [relations] table")
    if not scheme.labels:
        raise InputError(f"the training data of the scheme '{name}' has no usable spans")
    for label in conventions.labels or ():
        if label not in scheme.labels:
            say(f"{name}: the corpus has no span with the label '{label}'")
    if not dev and len(train) >= (_MANY_CORRECTED if known else _HELD_OUT):
        Random(recipe.training.seed).shuffle(train)
        train, dev = train[len(train) // _HELD_OUT :], train[: len(train) // _HELD_OUT]
        say(f"{name}: no dev data, so {len(dev)} of the training documents are held out to choose the best epoch")
    elif not dev:
        dev = train
        say(f"{name}: no dev data and too few documents to hold any out, so dev scores are on the training data")
    return Corpus(scheme, train, dev)


def word_counts(documents: Iterable[Document], rules: Rules) -> Counter[str]:
    return Counter(word for document in documents for word in tokenize(document.text, rules).words)


def beyond(used: Scheme, scheme: Scheme) -> list[str]:
    values = {(attribute.name, value) for attribute in scheme.attributes for value in attribute.values}
    new_values = [f"{a.name}={value}" for a in used.attributes for value in a.values if (a.name, value) not in values]
    return [label for label in used.labels if label not in scheme.labels] + new_values


def within_scheme(corpus: Corpus, known: Scheme, say: Callable[[str], None]) -> Corpus:
    """The corpus as part of a trained model's scheme."""
    used = corpus.scheme
    if new := beyond(used, known):
        raise RecipeError(f"the scheme '{used.name}' has no {', '.join(new)}: name a new scheme with --scheme")
    offered = {relation.name for relation in known.relations}
    if foreign := [relation.name for relation in used.relations if relation.name not in offered]:
        say(f"{used.name}: relations that only a new scheme (--scheme) could learn are left out: {', '.join(foreign)}")
    if not used.relations:
        # As with a label, what the corpus never uses was not looked for. Some tools write an empty list even so.
        train = [replace(document, relations=None) for document in corpus.train]
        corpus = replace(corpus, train=train, dev=train if corpus.dev is corpus.train else corpus.dev)
    return replace(corpus, scheme=known, unannotated=tuple(label for label in known.labels if label not in used.labels))


def inspect(documents: Sequence[Document], rules: Rules = 1, *, few: int = _FEW) -> list[str]:
    """One line for each kind of fault in the spans. They give ids and offsets, never text."""
    missing, cutting, overlapped, broken = [], [], [], []
    counts: Counter[str] = Counter()
    for document in documents:
        tokens = tokenize(document.text, rules)
        placed = []
        for entity in document.entities:
            covered = token_range(tokens, entity.start, entity.end)
            if not document.holds(entity) or not covered:
                missing.append(_where(document, entity))
                continue
            placed.append(entity)
            if tokens.starts[covered[0]] < entity.start or tokens.ends[covered[-1]] > entity.end:
                cutting.append(_where(document, entity))
            if entity.fragments:
                broken.append(_where(document, entity))
        kept = flatten(tokens, placed)
        owners = {index: entity for covered, entity in kept for index in covered}
        learned = {id(entity) for _, entity in kept}
        counts.update(entity.label for _, entity in kept)
        for entity in placed:
            if id(entity) not in learned:
                winner = next((owners[i] for i in token_range(tokens, entity.start, entity.end) if i in owners), entity)
                overlapped.append(f"{_where(document, entity)} gives way to {winner.label} {winner.start}-{winner.end}")
    faults = {
        "spans whose offsets miss their text are left out": missing,
        "spans that cut a token grow to take the whole token": cutting,
        "discontinuous spans are learned by their longest fragment": broken,
        "spans overlap another, and only the longer (or the earlier) is learned": overlapped,
    }
    lines = [f"{len(documents):,} training documents, {counts.total():,} spans, {len(counts)} labels"]
    for fault, places in faults.items():
        if places:
            lines.append(f"{fault}: {len(places)} ({'; '.join(places[:_SHOWN])}{'; ...' * (len(places) > _SHOWN)})")
    if rare := [f"{label} ({count})" for label, count in sorted(counts.items()) if count < few]:
        lines.append(f"labels with few examples (under {few}) will be learned poorly: {', '.join(rare)}")
    return lines


def _relation_types(documents: Sequence[Document], say: Callable[[str], None]) -> tuple[RelationType, ...]:
    pairs: dict[str, set[tuple[str, str]]] = defaultdict(set)
    loose = 0
    for document in documents:
        labels = {(entity.start, entity.end): entity.label for entity in document.entities}
        for relation in document.relations or ():
            if relation.head in labels and relation.child in labels:
                pairs[relation.label].add((labels[relation.head], labels[relation.child]))
            else:
                loose += 1
    if loose:
        say(f"relations whose head or child is no span are left out: {loose}")
    return tuple(RelationType(name, tuple(sorted(own))) for name, own in sorted(pairs.items()))


def _where(document: Document, entity: Entity) -> str:
    return f"{document.id}: {entity.label} {entity.start}-{entity.end}"


def placed_spans(document: Document) -> Document:
    entities = sorted(filter(document.holds, document.entities), key=lambda entity: (entity.start, entity.end))
    return replace(document, entities=entities)
