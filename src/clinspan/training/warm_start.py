"""Starting a recipe's network from a trained model, whose labels, attributes and tokenizer rules may be others."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from clinspan.core.errors import RecipeError
from clinspan.core.scheme import Scheme
from clinspan.model.bundle import Bundle
from clinspan.model.features import FeatureStack
from clinspan.model.recipe import Recipe
from clinspan.model.tags import tag_names
from clinspan.nn.heads import SchemeHeads
from clinspan.nn.network import Network
from clinspan.nn.storage import load_network


def warm_start(base: Bundle, recipe: Recipe, schemes: Sequence[Scheme]) -> tuple[FeatureStack, Network]:
    """What the base has no weights for starts at random. Unlike fine-tuning, nothing guards what it knew."""
    for table in ("embeddings", "encoder", "entities"):
        if getattr(recipe, table) != getattr(base.manifest.recipe, table):
            raise RecipeError(f"the recipe's '{table}' differs from that of {base.folder}, which it is to start from")
    features = FeatureStack.load(recipe, base.folder)
    original = load_network(base, features)
    network = Network(recipe, schemes, copy.deepcopy(original.stack))
    network.encoder.load_state_dict(original.encoder.state_dict())
    known = {
        scheme.name: (scheme, heads) for scheme, heads in zip(base.manifest.schemes, original.scheme_heads, strict=True)
    }
    for scheme, heads in zip(schemes, network.scheme_heads, strict=True):
        if scheme.name in known:
            _inherit(scheme, heads, *known[scheme.name])
    return features, network


@torch.no_grad()
def _inherit(scheme: Scheme, heads: SchemeHeads, old_scheme: Scheme, old: SchemeHeads) -> None:
    tags = _shared(tag_names(scheme.labels), tag_names(old_scheme.labels))
    _copy_rows(heads.linear, old.linear, *tags)
    if hasattr(heads, "crf"):
        now, before = tags
        heads.get_parameter("crf.transitions")[now[:, None], now] = old.get_parameter("crf.transitions")[
            before[:, None], before
        ]
    attributes = {own.name: (own, head) for own, head in zip(old_scheme.attributes, old.attribute_heads, strict=True)}
    for attribute, head in zip(scheme.attributes, heads.attribute_heads, strict=True):
        if attribute.name in attributes:
            old_attribute, old_head = attributes[attribute.name]
            if head.kind == old_head.kind == "span":
                now, before = _shared(attribute.values, old_attribute.values)
                _copy_rows(head.linear, old_head.linear, head.value_tags[now], old_head.value_tags[before])
    if heads.relations and old.relations and scheme.labels == old_scheme.labels:
        names = _shared(*([relation.name for relation in own.relations] for own in (scheme, old_scheme)))
        if heads.relations.hidden.weight.shape == old.relations.hidden.weight.shape:
            for part in ("roles", "cues", "hidden"):
                heads.relations.get_submodule(part).load_state_dict(old.relations.get_submodule(part).state_dict())
            _copy_rows(heads.relations.output, old.relations.output, *names)


def _shared(names: Sequence[str], old_names: Sequence[str]) -> tuple[Tensor, Tensor]:
    """Where each name that both have stands now, and where it stood."""
    both = [name for name in names if name in old_names]
    now, before = (torch.tensor([own.index(name) for name in both], dtype=torch.long) for own in (names, old_names))
    return now, before


def _copy_rows(layer: nn.Linear, old: nn.Linear, now: Tensor, before: Tensor) -> None:
    if layer.in_features == old.in_features:
        layer.weight[now], layer.bias[now] = old.weight[before], old.bias[before]
