"""The layer between the embeddings and the heads."""

from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from clinspan.recipe.tables import EncoderConfig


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
        inputs = self.dropout(inputs)
        if mask is None:
            return self.lstm(inputs)[0]
        packed = pack_padded_sequence(inputs, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0]


def build_encoder(inputs: int, config: EncoderConfig) -> Encoder:
    return BiLSTM(inputs, config) if config.kind == "bilstm" else Encoder(inputs)
