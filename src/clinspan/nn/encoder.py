"""The layer between the embeddings and the heads."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from clinspan.model.recipe.tables import EncoderConfig


class Encoder(nn.Module):
    """No encoder: the heads read the embeddings. [batch, tokens, inputs] to [batch, tokens, width]"""

    exportable = True

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, inputs: Tensor, mask: Tensor | None) -> Tensor:
        return inputs


class BiLSTM(Encoder):
    def __init__(self, inputs: int, config: EncoderConfig) -> None:
        super().__init__(2 * config.hidden)
        self.dropout = nn.Dropout(config.dropout)
        between = config.dropout if config.layers > 1 else 0.0
        self.lstm = nn.LSTM(inputs, config.hidden, config.layers, batch_first=True, bidirectional=True, dropout=between)

    def forward(self, inputs: Tensor, mask: Tensor | None) -> Tensor:
        if mask is None:
            return self.lstm(self.dropout(inputs))[0]
        if inputs.device.type != "cpu":
            packed = pack_padded_sequence(self.dropout(inputs), mask.sum(1).cpu(), True, enforce_sorted=False)
            return pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0]
        # On a CPU a packed batch misses the fused kernel, so each direction runs alone with its padding last.
        weights = list(self.lstm.parameters())  # four for each layer and direction
        for first in range(0, len(weights), 8):
            inputs = self.dropout(inputs)
            ahead = self._run(inputs, weights[first : first + 4])
            back = self._run(reverse(inputs, mask), weights[first + 4 : first + 8])
            inputs = torch.cat([ahead, reverse(back, mask)], 2)
        return inputs

    def _run(self, inputs: Tensor, weights: list[nn.Parameter]) -> Tensor:
        zeros = inputs.new_zeros(1, len(inputs), self.lstm.hidden_size)
        return torch.lstm(
            inputs,
            (zeros, zeros),
            tuple(weights),
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=self.training,
            bidirectional=False,
            batch_first=True,
        )[0]


class PeepholeLayer(nn.Module):
    """Both directions of one layer with the NEAR paper's cell, where `*` is the product of elements:

        i = sigmoid(W_xi x + W_hi h + w_ci * c + b_i)
        c = (1 - i) * c + i * tanh(W_xc x + W_hc h + b_c)
        o = sigmoid(W_xo x + W_ho h + w_co * c + b_o)
        h = o * tanh(c)

    The paper also writes out a forget gate, which its cell never reads: 1 - i takes that place.
    """

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()

        def weight(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(shape).uniform_(-(hidden**-0.5), hidden**-0.5))

        # The first axis is the direction, and the last holds i, c and o in turn.
        self.from_input = weight(2, inputs, 3 * hidden)
        self.from_hidden = weight(2, hidden, 3 * hidden)
        self.bias = weight(2, 1, 3 * hidden)
        self.input_peephole = weight(2, 1, hidden)
        self.output_peephole = weight(2, 1, hidden)

    def forward(self, inputs: Tensor, mask: Tensor | None) -> Tensor:
        both = torch.stack([inputs, reverse(inputs, mask)])  # [2, batch, tokens, inputs]
        driven = torch.baddbmm(self.bias, both.flatten(1, 2), self.from_input).unflatten(1, inputs.shape[:2])
        hidden = cell = inputs.new_zeros(2, len(inputs), self.from_hidden.shape[1])
        outputs = []
        for step in driven.unbind(2):
            input_gate, candidate, output_gate = torch.baddbmm(step, hidden, self.from_hidden).chunk(3, 2)
            input_gate = (input_gate + self.input_peephole * cell).sigmoid()
            cell = (1 - input_gate) * cell + input_gate * candidate.tanh()
            hidden = (output_gate + self.output_peephole * cell).sigmoid() * cell.tanh()
            outputs.append(hidden)
        ahead, back = torch.stack(outputs, 2)
        return torch.cat([ahead, reverse(back, mask)], 2)


class PeepholeBiLSTM(Encoder):
    exportable = False

    def __init__(self, inputs: int, config: EncoderConfig) -> None:
        super().__init__(2 * config.hidden)
        self.dropout = nn.Dropout(config.dropout)
        widths = [inputs, *[self.width] * (config.layers - 1)]
        self.layers = nn.ModuleList(PeepholeLayer(width, config.hidden) for width in widths)

    def forward(self, inputs: Tensor, mask: Tensor | None) -> Tensor:
        for layer in self.layers:
            inputs = layer(self.dropout(inputs), mask)
        return inputs


def reverse(vectors: Tensor, mask: Tensor | None) -> Tensor:
    """Each row's tokens in reverse order, with the padding still last. vectors: [batch, tokens, width]"""
    if mask is None:
        return vectors.flip(1)
    rows, tokens = mask.shape
    places = torch.arange(tokens, device=mask.device)
    order = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)
    order += tokens * torch.arange(rows, device=mask.device).unsqueeze(1)
    return vectors.flatten(0, 1).index_select(0, order.flatten()).view_as(vectors)


def build_encoder(inputs: int, config: EncoderConfig) -> Encoder:
    if config.kind == "none":
        return Encoder(inputs)
    return BiLSTM(inputs, config) if config.cell == "torch" else PeepholeBiLSTM(inputs, config)
