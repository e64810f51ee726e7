"""ELMo as bilm-tf writes it and AllenNLP publishes it: weights in HDF5, and options in JSON."""

import json
from pathlib import Path

import torch
from pydantic import ValidationError
from torch import Tensor

from clinspan.core.errors import ModelError, needs_extra
from clinspan.model.features.elmo import CHARACTERS, ElmoOptions


def read_elmo(path: Path, options_path: Path | None) -> tuple[ElmoOptions, dict[str, Tensor]]:
    """The options, and the weights under the names of `ElmoLM`."""
    if not path.is_file():
        raise ModelError(f"{path}: no such ELMo model; name a folder from 'clinspan pretrain elmo', or an HDF5 file")
    options_path = options_path or _options_beside(path)
    options, arrays = _read_options(options_path), _read_arrays(path)
    mismatch = f"{path}: the weights do not match the options in {options_path}"

    def take(name: str, *shape: int) -> Tensor:
        if name not in arrays or arrays[name].shape != shape:
            found = tuple(arrays[name].shape) if name in arrays else "missing"
            raise ModelError(f"{mismatch}: {name} should be {shape}, but is {found}")
        return arrays.pop(name)

    width, hidden, projection = sum(count for _, count in options.filters), options.hidden, options.projection
    weights = {"words.characters.weight": take("char_embed", CHARACTERS, options.dimension)}
    for index, (size, count) in enumerate(options.filters):
        kernel = take(f"CNN/W_cnn_{index}", 1, size, options.dimension, count)
        weights[f"words.filters.{index}.weight"] = kernel[0].permute(2, 1, 0)
        weights[f"words.filters.{index}.bias"] = take(f"CNN/b_cnn_{index}", count)
    for index in range(options.highways):
        for ours, theirs in (("transforms", "transform"), ("gates", "carry")):
            weights[f"words.{ours}.{index}.weight"] = take(f"CNN_high_{index}/W_{theirs}", width, width).T
            weights[f"words.{ours}.{index}.bias"] = take(f"CNN_high_{index}/b_{theirs}", width)
    weights["words.projection.weight"] = take("CNN_proj/W_proj", width, projection).T
    weights["words.projection.bias"] = take("CNN_proj/b_proj", projection)
    for index in range(options.layers):
        layer = f"MultiRNNCell/Cell{index}/" if options.layers > 1 else ""
        cells = [f"RNN_{direction}/RNN/{layer}LSTMCell" for direction in range(2)]
        gates = torch.stack([take(f"{cell}/W_0", 2 * projection, 4 * hidden) for cell in cells])
        weights[f"layers.{index}.input"], weights[f"layers.{index}.recurrent"] = gates.chunk(2, 1)
        weights[f"layers.{index}.bias"] = torch.stack([take(f"{cell}/B", 4 * hidden) for cell in cells]).unsqueeze(1)
        weights[f"layers.{index}.projection"] = torch.stack([take(f"{c}/W_P_0", hidden, projection) for c in cells])
    if unused := [name for name in arrays if name.startswith(("CNN", "RNN"))]:
        raise ModelError(f"{mismatch}: they have no place for {unused[0]}")
    return options, weights


def _options_beside(path: Path) -> Path:
    for name in (f"{path.stem.replace('weights', 'options')}.json", "options.json"):
        if path.with_name(name).is_file():
            return path.with_name(name)
    raise ModelError(f"{path}: no options.json lies beside it; name its options with the recipe's key 'options'")


def _read_options(path: Path) -> ElmoOptions:
    try:
        fields = json.loads(path.read_bytes())
        cnn, lstm = fields["char_cnn"], fields["lstm"]
        return ElmoOptions(
            dimension=cnn["embedding"]["dim"],
            letters=cnn["max_characters_per_token"],
            filters=cnn["filters"],
            activation=cnn["activation"],
            highways=cnn["n_highway"],
            hidden=lstm["dim"],
            projection=lstm["projection_dim"],
            layers=lstm["n_layers"],
            cell_clip=lstm.get("cell_clip"),
            projection_clip=lstm.get("proj_clip"),
            skip_connections=lstm.get("use_skip_connections", False),
        )
    except KeyError as error:
        raise ModelError(f"{path}: ELMo's options lack the key {error}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise ModelError(f"{path}: bad value {fault['input']!r} among ELMo's options: {fault['msg']}") from None
    except (ValueError, TypeError):
        raise ModelError(f"{path}: not ELMo's options in JSON") from None


def _read_arrays(path: Path) -> dict[str, Tensor]:
    with needs_extra("train", "reading ELMo's weights"):
        import h5py

    try:
        with h5py.File(path, "r") as file:
            names: list[str] = []
            file.visit(names.append)
            datasets = (name for name in names if isinstance(file[name], h5py.Dataset))
            return {name: torch.tensor(file[name][()], dtype=torch.float32) for name in datasets}
    except (OSError, TypeError, ValueError, RuntimeError):
        raise ModelError(f"{path}: not ELMo's weights in HDF5, or damaged") from None
