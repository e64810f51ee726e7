"""BERT's self-attention as one ONNX Runtime operator, in place of the thirty that tracing it gives."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


@contextmanager
def fused_attention(network: nn.Module) -> Iterator[None]:
    """For tracing one window, which needs no mask. Other architectures are traced as they are."""
    layers = [module for module in network.modules() if type(module).__name__ == "BertSelfAttention"]
    for layer in layers:
        layer.forward = partial(_attend, layer)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _attend(layer: Any, hidden_states: Tensor, *_: Any, **__: Any) -> tuple[Tensor, None]:
    projected = layer.query(hidden_states), layer.key(hidden_states), layer.value(hidden_states)
    return _Attention.apply(*projected, layer.num_attention_heads), None


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        """Each tensor, and the result, is [batch, pieces, width]."""
        split = (tensor.unflatten(2, (heads, -1)).transpose(1, 2) for tensor in (query, key, value))
        return functional.scaled_dot_product_attention(*split).transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        return graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads).setType(query.type())
