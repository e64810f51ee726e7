"""A language model as the flair package saves it."""

from pathlib import Path

from torch import Tensor

from clinspan.core.errors import ModelError
from clinspan.model.features.flair import FlairOptions
from clinspan.nn.published.torch_pickle import read_torch_pickle


def read_flair(path: Path) -> tuple[FlairOptions, dict[str, Tensor]]:
    """The options, and the weights under the names of `FlairLM`."""
    if not path.is_file():
        raise ModelError(f"{path}: no such Flair model; name a folder from 'clinspan pretrain flair', or a .pt file")
    saved = read_torch_pickle(path, inert={"flair.data.Dictionary"})
    try:
        if (cell := saved.get("recurrent_type", "LSTM")).upper() != "LSTM":
            raise ModelError(f"{path}: the model is a {cell}, and only an LSTM can be read")
        options = FlairOptions(
            alphabet={item.decode(): row for item, row in saved["dictionary"].item2idx.items()},
            directions=("forward" if saved["is_forward_lm"] else "backward",),
            start=saved.get("document_delimiter", "\n"),
            dimension=saved["embedding_size"],
            hidden=saved["hidden_size"],
            layers=saved["nlayers"],
            projection=saved["nout"],
        )
        weights = {name: stored.tensor() for name, stored in saved["state_dict"].items()}
    except (KeyError, AttributeError, TypeError, ValueError, RuntimeError):
        raise ModelError(f"{path}: not a Flair language model, or damaged") from None
    return options, {f"readers.0.{name}": weight for name, weight in weights.items() if not name.startswith("decoder.")}
