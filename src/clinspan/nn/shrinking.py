"""A BERT encoder cut down to fewer layers, fewer feed-forward units or narrower states."""

import copy
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from clinspan.core.errors import RecipeError
from clinspan.model.features import Features
from clinspan.model.recipe.embeddings import TransformerConfig
from clinspan.model.recipe.tables import StudentConfig
from clinspan.nn.embeddings.transformer import Transformer


@torch.no_grad()
def shrink(
    whole: Transformer, config: TransformerConfig, student: StudentConfig, samples: Iterable[Features]
) -> Transformer:
    """`samples` are windows for `whole`, which show what feed-forward units it uses."""
    model: Any = copy.deepcopy(whole.model)
    if student != StudentConfig():
        _check(model.config, student)
        _keep_units(model, student.feed_forward, _activity(whole, samples))
        layers = model.encoder.layer
        model.encoder.layer = nn.ModuleList(layers[index] for index in student.layers or range(len(layers)))
        shape, width = model.config, student.width or model.config.hidden_size
        shape.num_attention_heads = shape.num_attention_heads * width // shape.hidden_size
        shape.hidden_size, shape.num_hidden_layers = width, len(model.encoder.layer)
    model.config.hidden_dropout_prob = config.dropout
    small = Transformer(type(model)(model.config), config)
    copy_leading(small, whole, "case.", "pooling.")
    copy_leading(small.model, model)
    return small


@torch.no_grad()
def copy_leading(module: nn.Module, source: nn.Module, *prefixes: str) -> None:
    """Copy the weights of the same name, if any only those with these prefixes, as far as both shapes reach."""
    weights = source.state_dict()
    for name, weight in module.state_dict().items():
        if name in weights and name.startswith(prefixes or ""):
            both = tuple(slice(min(sizes)) for sizes in zip(weight.shape, weights[name].shape, strict=True))
            weight[both] = weights[name][both]


def _check(shape: Any, student: StudentConfig) -> None:
    if shape.model_type not in ("bert", "roberta"):
        raise RecipeError(f"the table 'student' can cut down BERT and RoBERTa, and this is {shape.model_type}")
    layers, head = student.layers or [0], shape.hidden_size // shape.num_attention_heads
    if layers != sorted(set(layers)) or layers[-1] >= shape.num_hidden_layers:
        raise RecipeError(f"student.layers must rise, and the encoder has layers 0 to {shape.num_hidden_layers - 1}")
    if (student.feed_forward or 0) > shape.intermediate_size:
        raise RecipeError(f"student.feed_forward may be at most {shape.intermediate_size}")
    if student.width and (student.width % head or student.width > shape.hidden_size):
        raise RecipeError(f"student.width must be a multiple of {head}, and at most {shape.hidden_size}")


def _activity(transformer: Transformer, samples: Iterable[Features]) -> list[Tensor]:
    """For each layer, [positions, units]: what its feed-forward units give on the samples."""
    layers = transformer.model.encoder.layer
    seen: dict[nn.Module, list[Tensor]] = {layer.intermediate: [] for layer in layers}
    hooks = [units.register_forward_hook(lambda units, _, out: seen[units].append(out[0])) for units in seen]
    transformer.eval()
    for sample in samples:
        transformer.encode({key: torch.from_numpy(array)[None] for key, array in sample.items()}, None)
    for hook in hooks:
        hook.remove()
    return [torch.cat(outputs) for outputs in seen.values()]


def _keep_units(model: Any, count: int | None, activity: list[Tensor]) -> None:
    """Keeps the units that move the state most. The mean of what the others added goes into the bias."""
    count = model.config.intermediate_size = count or model.config.intermediate_size
    for layer, outputs in zip(model.encoder.layer, activity, strict=True):
        into, out = layer.intermediate.dense, layer.output.dense
        order = (outputs.std(0, correction=0) * out.weight.norm(dim=0)).argsort(descending=True)
        kept, dropped = order[:count], order[count:]
        out.bias += out.weight[:, dropped] @ outputs.mean(0)[dropped]
        into.weight.data, into.bias.data, out.weight.data = into.weight[kept], into.bias[kept], out.weight[:, kept]
