"""Flair's character language models (Akbik, Blythe and Vollgraf, 2018): one for each direction, sharing nothing."""

from torch import Tensor, nn

from clinspan.model.features.flair import FlairOptions

State = tuple[Tensor, Tensor]

# As in the flair package. torch's own rows, drawn from the unit normal, are 17 times as long.
_TABLE_RANGE = 0.1


class CharacterLSTM(nn.Module):
    """The parts bear the names that they have in Flair's files."""

    def __init__(self, options: FlairOptions, dropout: float) -> None:
        super().__init__()
        self.encoder = nn.Embedding(options.characters, options.dimension)
        nn.init.uniform_(self.encoder.weight, -_TABLE_RANGE, _TABLE_RANGE)
        self.rnn = nn.LSTM(options.dimension, options.hidden, options.layers, batch_first=True)
        self.proj = nn.Linear(options.hidden, options.projection) if options.projection else nn.Identity()
        self.dropout = nn.Dropout(dropout)

    def forward(self, characters: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """[batch, characters] to [batch, characters, width]"""
        states, last = self.rnn(self.dropout(self.encoder(characters)), state)
        return self.dropout(self.proj(states)), last


class FlairLM(nn.Module):
    def __init__(self, options: FlairOptions, dropout: float = 0.0) -> None:
        super().__init__()
        self.options = options
        self.width = options.projection or options.hidden
        self.readers = nn.ModuleList(CharacterLSTM(options, dropout) for _ in options.directions)
