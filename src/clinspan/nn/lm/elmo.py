"""ELMo's bidirectional language model (Peters et al., 2018).

Both directions run at once, along a first axis of size 2. A step is then one product for the two, which halves the
calls in a loop that torch has no kernel for: its LSTM cannot clip the cell.
"""

import numpy as np
import torch
from torch import Tensor, nn

from clinspan.model.features.elmo import CHARACTERS, FILLER, ElmoOptions

State = tuple[Tensor, Tensor]


class WordEncoder(nn.Module):
    """Convolutions over a word's bytes, highway layers, and a projection."""

    def __init__(self, options: ElmoOptions) -> None:
        super().__init__()
        width = sum(count for _, count in options.filters)
        self._widest = max(options.filters)[0]
        self.characters = nn.Embedding(CHARACTERS, options.dimension)
        self.filters = nn.ModuleList(nn.Conv1d(options.dimension, count, size) for size, count in options.filters)
        self.activation = nn.ReLU() if options.activation == "relu" else nn.Tanh()
        self.transforms = nn.ModuleList(nn.Linear(width, width) for _ in range(options.highways))
        gates = [nn.Linear(width, width) for _ in range(options.highways)]
        for gate in gates:
            nn.init.constant_(gate.bias, -2.0)  # a highway starts by passing its input on
        self.gates = nn.ModuleList(gates)
        self.projection = nn.Linear(width, options.projection)

    def forward(self, spellings: Tensor) -> Tensor:
        """[..., letters] to [..., projection]. A word that recurs is read once."""
        words, places = _distinct(spellings.flatten(0, -2))
        # Once the widest filter has seen filler alone, more of it changes no maximum. Padding is all zeros.
        needed = int(((words != FILLER) & (words[:, :1] != 0)).sum(1).max()) + self._widest
        letters = self.characters(words[:, :needed]).transpose(1, 2)  # [words, dimension, letters]
        vectors = self.activation(torch.cat([convolve(letters).max(2).values for convolve in self.filters], 1))
        for transform, gate in zip(self.transforms, self.gates, strict=True):
            share = gate(vectors).sigmoid()
            vectors = share * transform(vectors).relu() + (1 - share) * vectors
        return nn.functional.embedding(places.view(spellings.shape[:-1]), self.projection(vectors))


class ProjectedLSTM(nn.Module):
    """One layer, as TensorFlow has it: the gates are input, candidate, forget and output, and forget gets 1 added."""

    def __init__(self, options: ElmoOptions) -> None:
        super().__init__()
        self.options = options
        hidden, projection = options.hidden, options.projection
        self.input = _matrices(projection, 4 * hidden)
        self.recurrent = _matrices(projection, 4 * hidden)
        self.bias = nn.Parameter(torch.zeros(2, 1, 4 * hidden))
        self.projection = _matrices(hidden, projection)

    def forward(self, inputs: Tensor, state: State | None) -> tuple[Tensor, State]:
        """[2, batch, tokens, projection] to the same shape."""
        _, batch, tokens, width = inputs.shape
        output, cell = state or (inputs.new_zeros(2, batch, width), inputs.new_zeros(2, batch, self.options.hidden))
        driven = torch.baddbmm(self.bias, inputs.flatten(1, 2), self.input).view(2, batch, tokens, -1)
        outputs = []
        for drive in driven.unbind(2):
            admit, candidate, keep, emit = torch.baddbmm(drive, output, self.recurrent).chunk(4, 2)
            cell = _clip((keep + 1).sigmoid() * cell + admit.sigmoid() * candidate.tanh(), self.options.cell_clip)
            output = _clip((emit.sigmoid() * cell.tanh()) @ self.projection, self.options.projection_clip)
            outputs.append(output)
        return torch.stack(outputs, 2), (output, cell)


class ElmoLM(nn.Module):
    def __init__(self, options: ElmoOptions, dropout: float = 0.0) -> None:
        super().__init__()
        self.options = options
        self.words = WordEncoder(options)
        self.layers = nn.ModuleList(ProjectedLSTM(options) for _ in range(options.layers))
        self.dropout = nn.Dropout(dropout)

    def forward(self, vectors: Tensor, states: list[State] | None = None) -> tuple[list[Tensor], list[State]]:
        """Each layer's outputs and last state. `vectors` is [2, batch, tokens, projection], in reading order."""
        outputs, last = [], []
        for index, layer in enumerate(self.layers):
            output, state = layer(self.dropout(vectors), states[index] if states else None)
            vectors = output + vectors if index and self.options.skip_connections else output
            outputs.append(vectors)
            last.append(state)
        return outputs, last


def _distinct(spellings: Tensor) -> tuple[Tensor, Tensor]:
    """As `unique(dim=0, return_inverse=True)`, which on a CPU takes longer than a small model's whole step."""
    rows = spellings.cpu().numpy().astype(np.int16, order="C")
    _, firsts, places = np.unique(rows.view(f"V{rows.strides[0]}")[:, 0], return_index=True, return_inverse=True)
    return spellings[torch.from_numpy(firsts)], torch.from_numpy(places).to(spellings.device)


def _matrices(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(2, rows, columns) / rows**0.5)


def _clip(values: Tensor, limit: float | None) -> Tensor:
    return values if limit is None else nn.functional.hardtanh(values, -limit, limit)
