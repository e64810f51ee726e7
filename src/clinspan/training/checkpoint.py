"""The state of an unfinished run, saved so that a kill at any moment leaves the last one usable."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from clinspan.core.atomic import remove, replacing
from clinspan.core.errors import InputError, refuse_newer
from clinspan.model.recipe import Recipe

FORMAT = 1
_TAGGER_RUN = "its recipe or its data"
_LAST = "last.safetensors"


class Checkpoint:
    """The whole state of a run, of a tagger or a language model, in one file that is replaced at a stroke."""

    def __init__(self, path: Path, run: dict[str, Any], model: nn.Module, optimizer: Optimizer) -> None:
        """`run` is all that must stay the same when a run is resumed."""
        self.path, self._run, self._model, self._optimizer = path, run, model, optimizer

    def load(self) -> dict[str, Any]:
        """Put the model and optimizer in their saved state, and give the progress; if none is saved, it is empty."""
        if not self.path.exists():
            return {}
        folder = self.path.parent
        try:
            with safe_open(self.path, "pt") as file:
                metadata = file.metadata()
            tensors = load_file(self.path)
            header = json.loads(metadata["clinspan"]) if "clinspan" in metadata else _first_layout(metadata, tensors)
            refuse_newer(self.path, header["format"], FORMAT)
        except (SafetensorError, KeyError, TypeError, ValueError):
            raise InputError(f"{self.path} is damaged; delete {folder} to start again") from None
        # A setting that an earlier release did not have has its default, which is what that release did.
        if changed := [key for key, value in header["run"].items() if self._run.get(key) != value]:
            raise InputError(
                f"{folder} holds a run that differs in: {', '.join(changed)}. "
                "Repeat that run's command to go on with it, or delete the folder to start again"
            )
        moments: dict[int, dict[str, Tensor]] = {}
        for key, (index, name) in header["optimizer"].items():
            # The optimizer keeps the very tensor, which maps the file, and Windows replaces no file that is mapped.
            moments.setdefault(index, {})[name] = tensors.pop(key).clone()
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
        self._model.load_state_dict(tensors, strict=False)
        return dict(header["progress"])

    def save(self, progress: dict[str, Any]) -> None:
        tensors, places = _learned(self._model), {}
        for index, moments in self._optimizer.state_dict()["state"].items():
            for name, moment in moments.items():
                if moment is not None:
                    key = f"{name}/{index}"
                    tensors[key], places[key] = moment, (index, name)
        header = {"format": FORMAT, "run": self._run, "progress": progress, "optimizer": places}
        _write(tensors, self.path, {"clinspan": json.dumps(header)})


@dataclass
class Progress:
    """Of a tagger's training."""

    epoch: int = 0
    step: int = 0
    """Steps done in this epoch."""
    seconds: float = 0.0
    dev_scores: list[float] = field(default_factory=list)
    """One for each finished epoch."""

    @property
    def best_epoch(self) -> int:
        """Counted from 1. The later of equal epochs, as that has trained longer."""
        return max(enumerate(self.dev_scores, 1), key=lambda pair: (pair[1], pair[0]), default=(0, 0))[0]


class Checkpoints:
    """A tagger's unfinished run. `last` holds its whole state, and `best` the weights that scored best on dev."""

    def __init__(self, folder: Path, fingerprint: str, network: nn.Module) -> None:
        self._folder, self._run, self._network = folder, {_TAGGER_RUN: fingerprint}, network
        self._last, self._best = folder / _LAST, folder / "best.safetensors"

    def resume(self, optimizer: Optimizer) -> Progress:
        """Put the network and optimizer in their saved state, if there is one."""
        return Progress(**Checkpoint(self._last, self._run, self._network, optimizer).load())

    def save(self, optimizer: Optimizer, progress: Progress) -> None:
        Checkpoint(self._last, self._run, self._network, optimizer).save(asdict(progress))

    def save_best(self) -> None:
        _write(_learned(self._network), self._best, None)

    def load_best(self) -> None:
        self._network.load_state_dict(load_file(self._best), strict=False)

    def remove(self) -> None:
        remove(self._folder)


def as_begun(recipe: Recipe, folder: Path) -> Recipe:
    """The recipe for going on with the run in `folder`. A Flair that the first release began stays uncentred."""
    try:
        with safe_open(folder / _LAST, "pt") as file:
            saved = set(file.keys())
    except (OSError, SafetensorError):  # no run, or damage that loading it reports
        return recipe
    embeddings = dict(recipe.embeddings)
    for name, own in recipe.embeddings.items():
        if own.kind == "flair" and own.centred and f"embeddings.{name}.scale" not in saved:
            if own.untrained:  # its weights are in no file, and the seed now draws others
                raise InputError(f"{folder} holds a run without this untrained Flair: delete it to start again")
            embeddings[name] = own.model_copy(update={"centred": False})
    return recipe.model_copy(update={"embeddings": embeddings})


def _learned(model: nn.Module) -> dict[str, Tensor]:
    """Tied weights come once. Frozen ones are left out: a resumed run loads them from where the first one did."""
    return {name: weight.detach() for name, weight in model.named_parameters() if weight.requires_grad}


def _write(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str] | None) -> None:
    with replacing(path) as draft:
        save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, draft, metadata)


def _first_layout(metadata: dict[str, str], tensors: dict[str, Tensor]) -> dict[str, Any]:
    """The header of a tagger's checkpoint as the first release wrote it, in today's layout."""
    header = json.loads(metadata["run"])
    keys = {key: key.split("/") for key in tensors if key.startswith("optimizer/")}
    places = {key: (int(index), name) for key, (_, index, name) in keys.items()}
    return {**header, "run": {_TAGGER_RUN: header["fingerprint"]}, "optimizer": places}
