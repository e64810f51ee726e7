"""Going on from a trained model without losing what it knew."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from random import Random

import torch

from clinspan.core.document import Document
from clinspan.core.errors import RecipeError
from clinspan.core.scheme import Scheme
from clinspan.model.backend import ENTITIES, RELATIONS, attribute_output
from clinspan.model.bundle import Bundle, Manifest
from clinspan.model.features import FeatureStack
from clinspan.model.recipe import Recipe, load_recipe
from clinspan.nn.embeddings.transformer import Transformer
from clinspan.nn.network import Network
from clinspan.nn.storage import load_network
from clinspan.training.corpora import beyond, within_scheme
from clinspan.training.examples import collate, collate_targets, make_batches, make_examples
from clinspan.training.rehearsal import Keeper, Output, Rehearsed
from clinspan.training.tasks import Corpus, Supervised, Task, encode

_ARCHITECTURE = ("embeddings", "encoder", "entities", "attributes", "relations")
_PROBE_BATCHES = 24
_PROBE_STEPS = 150
# A corrected status is one term of a loss that is spread over all tokens, and rehearsal would drown it.
_STATUS_WEIGHT = 8


def fine_tuning_recipe(base: Manifest, overrides: Iterable[str]) -> Recipe:
    """The base model's recipe under the training settings of `recipes/fine-tune.toml`."""
    # A scheme's share suited the corpus that the base was trained on.
    tables = base.recipe.model_dump(exclude={"schemes": {"__all__": {"share"}}})
    recipe = load_recipe("fine-tune", overrides, tables)
    for table in _ARCHITECTURE:
        if getattr(recipe, table) != getattr(base.recipe, table):
            raise RecipeError(f"fine-tuning keeps the model's '{table}'; to change them, train from a recipe")
    return recipe


def covering_scheme(base: Manifest, documents: Sequence[Document]) -> str | None:
    """The first of the model's schemes that has every label and attribute value in the documents."""
    used = Scheme.of("", documents)
    schemes = [base.scheme(), *base.schemes]
    return next((scheme.name for scheme in schemes if not beyond(used, scheme)), None)


def extend(
    base: Bundle, corpora: Sequence[Corpus], recipe: Recipe, say: Callable[[str], None]
) -> tuple[FeatureStack, Network, list[Scheme], list[Corpus], list[Task]]:
    """The base model with a head for each new scheme, and the tasks that teach it the corpora and keep the rest."""
    schemes = list(base.manifest.schemes)
    corpora = [_fit(corpus, base.manifest, say) for corpus in corpora]
    schemes += [corpus.scheme for corpus in corpora if corpus.scheme not in schemes]
    features = FeatureStack.load(recipe, base.folder)
    original = load_network(base, features)
    network = Network(recipe, schemes, copy.deepcopy(original.stack))
    network.load_state_dict(original.state_dict(), strict=False)
    keeper = Keeper(network, original)
    indices = [schemes.index(corpus.scheme) for corpus in corpora]
    taught = {(index, name) for index, corpus in zip(indices, corpora, strict=True) for name in _taught(corpus)}
    untaught = keeper.outputs - taught
    _freeze(network, untaught)
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            # Its noise would count as drift from the original, and undoing that would itself move the weights.
            module.p = 0.0
    # Where the notes correct an attribute, to hold another scheme's attribute of that name would contradict them.
    corrected = {name for _, name in taught} - {ENTITIES, RELATIONS}
    held = {(index, name) for index, name in untaught if name not in corrected}
    penalty = partial(keeper.drift, held) if held else None
    tasks: list[Task] = []
    for index, corpus in zip(indices, corpora, strict=True):
        if index >= len(base.manifest.schemes):
            _probe(network, index, corpus, features, recipe)
        else:
            for head in network.scheme_heads[index].attribute_heads:
                head.weight *= _STATUS_WEIGHT
        tasks.append(Rehearsed(Supervised(corpus, index, network, features, recipe, penalty), keeper, features, recipe))
    return features, network, schemes, corpora, tasks


def _fit(corpus: Corpus, base: Manifest, say: Callable[[str], None]) -> Corpus:
    used = corpus.scheme
    known = next((scheme for scheme in base.schemes if scheme.name == used.name), None)
    if known is None:
        names = {attribute.name for attribute in used.attributes}
        inherited = {name: values for name, values in base.scheme().absent.items() if name in names}
        return replace(corpus, scheme=replace(used, absent=used.absent or inherited))
    return within_scheme(corpus, known, say)


def _taught(corpus: Corpus) -> set[str]:
    """The outputs that the corpus has annotations for."""
    names = {ENTITIES, *(attribute_output(attribute.name) for attribute in Scheme.of("", corpus.train).attributes)}
    return names | {RELATIONS} if any(document.relations is not None for document in corpus.train) else names


def _freeze(network: Network, untaught: Iterable[Output]) -> None:
    for index, name in untaught:
        heads = network.scheme_heads[index]
        others = dict(zip(heads.names[1:], (*heads.attribute_heads, heads.relations), strict=False))
        # An entity head goes untaught only with its whole scheme.
        (others.get(name) or heads).requires_grad_(False)
    for embedding in network.stack.values():
        if isinstance(embedding, Transformer):
            # These are half of a small encoder's weights, and a few notes would move few of them.
            embedding.model.get_input_embeddings().requires_grad_(False)


def _probe(network: Network, index: int, corpus: Corpus, features: FeatureStack, recipe: Recipe) -> None:
    """Fit a new head to the encoder as it stands. A random head's first gradients would bend the encoder."""
    random = Random(recipe.training.seed)
    examples = [e for d in corpus.train for e in make_examples(d, corpus.scheme, features, recipe.attributes)]
    batches = make_batches(examples, recipe.training.batch_size, random)
    cached = []
    network.eval()
    for windows in random.sample(batches, min(len(batches), _PROBE_BATCHES)):
        batch = collate(windows, features, network.device)
        with torch.no_grad():
            cached.append(
                (encode(network, batch), collate_targets(windows, corpus.scheme, (), network.device), batch.mask)
            )
    heads = network.scheme_heads[index]
    optimizer = torch.optim.Adam(heads.parameters(), lr=1e-2)
    for states, targets, mask in islice(cycle(cached), _PROBE_STEPS):
        (heads.loss(states, targets, mask) / mask.sum()).backward()
        optimizer.step()
        optimizer.zero_grad()
