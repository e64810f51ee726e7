"""Going on from a trained model without losing what it knew."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from clinspan.core.document import Document
from clinspan.core.errors import RecipeError
from clinspan.core.resources import shipped
from clinspan.core.scheme import Scheme
from clinspan.io.reading import read_documents
from clinspan.model.backend import RELATIONS
from clinspan.model.bundle import Bundle, Manifest
from clinspan.model.features import FeatureStack
from clinspan.model.recipe import Recipe, load_recipe
from clinspan.nn.batch import Batch
from clinspan.nn.network import Network
from clinspan.nn.storage import load_network
from clinspan.training.examples import Example, collate, collate_targets, make_batches, make_examples
from clinspan.training.tasks import Corpus, Step, Supervised, Task, encode

_ARCHITECTURE = ("embeddings", "encoder", "entities", "attributes", "relations")
_TEMPERATURE = 2.0
_REHEARSALS_A_STEP = 0.5
_PROBE_BATCHES = 24
_PROBE_STEPS = 150


def fine_tuning_recipe(base: Manifest, overrides: Iterable[str]) -> Recipe:
    """The base model's recipe under the training settings of `recipes/fine-tune.toml`."""
    recipe = load_recipe("fine-tune", overrides, base.recipe.model_dump())
    for table in _ARCHITECTURE:
        if getattr(recipe, table) != getattr(base.recipe, table):
            raise RecipeError(f"fine-tuning keeps the model's '{table}'; to change them, train from a recipe")
    return recipe


def covering_scheme(base: Manifest, documents: Sequence[Document]) -> str | None:
    """The first of the model's schemes that has every label and attribute value in the documents."""
    used = Scheme.of("", documents)
    schemes = [base.scheme(), *base.schemes]
    return next((scheme.name for scheme in schemes if not _beyond(used, scheme)), None)


def extend(
    base: Bundle, corpora: Sequence[Corpus], recipe: Recipe
) -> tuple[FeatureStack, Network, list[Scheme], list[Corpus], list[Task]]:
    """The base model with a head for each new scheme, and the tasks that teach it the corpora and keep the rest."""
    schemes = list(base.manifest.schemes)
    corpora = [_fit(corpus, base.manifest) for corpus in corpora]
    schemes += [corpus.scheme for corpus in corpora if corpus.scheme not in schemes]
    features = FeatureStack.load(recipe, base.folder)
    original = load_network(base, features).eval()
    network = Network(recipe, schemes, copy.deepcopy(original.stack))
    network.load_state_dict(original.state_dict(), strict=False)
    keeper = _Keeper(network, original.requires_grad_(False))
    taught = [schemes.index(corpus.scheme) for corpus in corpora]
    untaught = [index for index in range(len(base.manifest.schemes)) if index not in taught]
    penalty = partial(keeper.drift, untaught) if untaught else None
    tasks: list[Task] = []
    for index, corpus in zip(taught, corpora, strict=True):
        if index >= len(base.manifest.schemes):
            _probe(network, index, corpus, features, recipe)
        task = Supervised(corpus, index, network, features, recipe, penalty)
        # Where the corpora teach every label that the model has, there is nothing else to keep.
        tasks.append(_Rehearsed(task, keeper, features, recipe) if untaught or corpus.unannotated else task)
    return features, network, schemes, corpora, tasks


def _beyond(used: Scheme, scheme: Scheme) -> list[str]:
    values = {(attribute.name, value) for attribute in scheme.attributes for value in attribute.values}
    new_values = [f"{a.name}={value}" for a in used.attributes for value in a.values if (a.name, value) not in values]
    return [label for label in used.labels if label not in scheme.labels] + new_values


def _fit(corpus: Corpus, base: Manifest) -> Corpus:
    used = corpus.scheme
    known = next((scheme for scheme in base.schemes if scheme.name == used.name), None)
    if known is None:
        names = {attribute.name for attribute in used.attributes}
        inherited = {name: values for name, values in base.scheme().absent.items() if name in names}
        return replace(corpus, scheme=replace(used, absent=used.absent or inherited))
    if new := _beyond(used, known):
        raise RecipeError(f"the scheme '{used.name}' has no {', '.join(new)}: name a new scheme with --scheme")
    return replace(corpus, scheme=known, unannotated=tuple(label for label in known.labels if label not in used.labels))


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


class _Keeper:
    """Measures how far the network's old heads have moved from the original model's."""

    def __init__(self, network: Network, original: Network) -> None:
        self.network, self.original = network, original

    def drift(self, schemes: Iterable[int], batch: Batch, states: Tensor) -> Tensor:
        with torch.no_grad():
            before = encode(self.original.to(states.device), batch)[batch.mask]  # [tokens, width]
        total = states.new_zeros(())
        for index in schemes:
            outputs = zip(
                self.original.scheme_heads[index].names,
                self.network.scheme_heads[index](states[batch.mask][None]),
                self.original.scheme_heads[index](before[None]),
                strict=True,
            )
            for name, now, then in outputs:
                if name == RELATIONS:  # vectors, not scores
                    total = total + functional.mse_loss(now, then)
                    continue
                now, then = (functional.log_softmax(scores[0] / _TEMPERATURE, 1) for scores in (now, then))
                total = total + functional.kl_div(now, then, reduction="batchmean", log_target=True)
        return total * _TEMPERATURE**2


class _Rehearsed:
    """A task with further steps on the package's own notes, on which the model must answer as it did."""

    def __init__(self, task: Task, keeper: _Keeper, features: FeatureStack, recipe: Recipe) -> None:
        self._task, self._keeper, self._features, self._batch_size = task, keeper, features, recipe.training.batch_size
        notes = [Document(note.text) for note in read_documents([shipped("corpus") / "prose"])]
        unlabelled = Scheme("", ())
        self._windows = [e for note in notes for e in make_examples(note, unlabelled, features, recipe.attributes)]

    def steps(self, random: Random) -> list[Step]:
        steps = self._task.steps(random)
        batches = make_batches(self._windows, self._batch_size, random)
        chosen = random.choices(batches, k=max(1, round(_REHEARSALS_A_STEP * len(steps))))
        return [*steps, *(partial(self._loss, windows) for windows in chosen)]

    def _loss(self, windows: Sequence[Example]) -> Tensor:
        keeper = self._keeper
        batch = collate(windows, self._features, keeper.network.device)
        return keeper.drift(range(len(keeper.original.scheme_heads)), batch, encode(keeper.network, batch))
