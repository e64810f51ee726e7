"""The whole state of a run, in one file that is replaced at a stroke."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import nn
from torch.optim import Optimizer

from clinspan.core.errors import InputError
from clinspan.nn.lm.storage import read_tensors, write_tensors

CHECKPOINT = "checkpoint.safetensors"


@dataclass
class Progress:
    steps: int = 0
    passages: int = 0
    seconds: float = 0.0
    annealings: int = 0
    stale: int = 0
    """Measurements since the last gain or annealing."""
    checks: list[dict[str, float]] = field(default_factory=list)
    """Each with its `steps`, `tokens` and held-out `perplexity`."""

    @property
    def best(self) -> dict[str, float]:
        return min(self.checks, key=lambda check: check["perplexity"])


class Checkpoint:
    def __init__(self, folder: Path, run: dict[str, Any], model: nn.Module, optimizer: Optimizer) -> None:
        """`run` is all that must stay the same when a run is resumed."""
        self.path, self._run, self._model, self._optimizer = folder / CHECKPOINT, run, model, optimizer

    def resume(self) -> Progress:
        if not self.path.exists():
            return Progress()
        header, tensors = read_tensors(self.path)
        # A setting that an earlier release did not have has its default, which is what that release did.
        if changed := [key for key, value in header["run"].items() if self._run.get(key) != value]:
            raise InputError(
                f"{self.path.parent} holds a run that differs in: {', '.join(changed)}. "
                "Repeat that run's command to go on with it, or name another folder"
            )
        moments: dict[int, dict[str, Any]] = {}
        for key, (index, name) in header["optimizer"].items():
            moments.setdefault(index, {})[name] = tensors.pop(key)
        self._optimizer.load_state_dict(
            {"state": moments, "param_groups": self._optimizer.state_dict()["param_groups"]}
        )
        self._model.load_state_dict(tensors, strict=False)  # tied weights are saved once
        return Progress(**header["progress"])

    def save(self, progress: Progress) -> None:
        tensors: dict[str, Any] = dict(self._model.named_parameters())
        places = {}
        for index, moments in self._optimizer.state_dict()["state"].items():
            for name, moment in moments.items():
                key = f"{name}/{index}"
                tensors[key], places[key] = moment, (index, name)
        write_tensors(self.path, {"run": self._run, "progress": asdict(progress), "optimizer": places}, tensors)
