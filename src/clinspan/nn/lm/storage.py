"""Tensors with a JSON header in one file, so that one rename replaces them together."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from clinspan.core.atomic import replacing
from clinspan.core.errors import ModelError, refuse_newer

FORMAT = 1
MODEL = "language-model.safetensors"

Options = TypeVar("Options", bound=BaseModel)


def write_tensors(path: Path, header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as draft:
        draft.write_bytes(save(plain, {"clinspan": json.dumps({"format": FORMAT, **header})}))


def read_tensors(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["clinspan"])
        refuse_newer(path, header["format"], FORMAT, ModelError)
        return header, load_file(path)
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise ModelError(f"{path} is damaged, or was not written by clinspan pretrain") from None


def save_lm(folder: Path, kind: str, options: BaseModel, model: nn.Module) -> None:
    write_tensors(folder / MODEL, {"kind": kind, "options": options.model_dump()}, model.state_dict())


def read_lm(folder: Path, kind: str, options: type[Options]) -> tuple[Options, dict[str, Tensor]]:
    if not (folder / MODEL).is_file():
        raise ModelError(f"{folder} has no {MODEL}: name a folder from 'clinspan pretrain {kind}', or a published file")
    header, weights = read_tensors(folder / MODEL)
    if header.get("kind") != kind:
        raise ModelError(f"{folder} holds a language model of the kind '{header.get('kind')}', not '{kind}'")
    try:
        return options.model_validate(header.get("options")), weights
    except ValidationError:
        raise ModelError(f"{folder / MODEL} is damaged: its options are not valid") from None


def load_weights(model: nn.Module, weights: Mapping[str, Tensor], source: Path) -> None:
    """Like `load_state_dict`, but a mismatch is told in one line."""
    expected = {name: tuple(weight.shape) for name, weight in model.state_dict().items()}
    found = {name: tuple(weight.shape) for name, weight in weights.items()}
    for name in expected | found:
        if expected.get(name) != found.get(name):
            raise ModelError(
                f"{source}: the weights do not match their options: for {name} the options give "
                f"{expected.get(name, 'nothing')} and the file has {found.get(name, 'nothing')}"
            )
    model.load_state_dict(weights)
