"""The state of an unfinished run, saved so that a kill at any moment leaves the last one usable."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from clinspan.core.atomic import remove, replacing
from clinspan.core.errors import InputError

FORMAT = 1


@dataclass
class Progress:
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
    """`last` holds the run's whole state; `best` the weights that scored best on dev."""

    def __init__(self, folder: Path, fingerprint: str, network: nn.Module) -> None:
        self._folder, self._fingerprint, self._network = folder, fingerprint, network
        self._last, self._best = folder / "last.safetensors", folder / "best.safetensors"

    def resume(self, optimizer: Optimizer) -> Progress:
        """Put the network and optimizer in their saved state, if there is one."""
        if not self._last.exists():
            return Progress()
        try:
            with safe_open(self._last, "pt") as file:
                header = json.loads(file.metadata()["run"])
            tensors = load_file(self._last)
        except (SafetensorError, KeyError, TypeError, ValueError):
            raise InputError(f"{self._last} is damaged; delete {self._folder} to start again") from None
        if header["format"] > FORMAT:
            raise InputError(f"{self._folder} is of format {header['format']}, from a newer clinspan: upgrade")
        if header["fingerprint"] != self._fingerprint:
            raise InputError(
                f"{self._folder} holds an unfinished run with another recipe or other data; "
                "repeat that run's command to finish it, or delete the folder to start again"
            )
        state: dict[int, dict[str, Tensor]] = {}
        for key in [key for key in tensors if key.startswith("optimizer/")]:
            _, index, name = key.split("/")
            state.setdefault(int(index), {})[name] = tensors.pop(key)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        self._network.load_state_dict(tensors, strict=False)
        return Progress(**header["progress"])

    def save(self, optimizer: Optimizer, progress: Progress) -> None:
        tensors = self._learned()
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value for name, value in state.items() if value is not None}
        header = {"format": FORMAT, "fingerprint": self._fingerprint, "progress": asdict(progress)}
        self._write(tensors, self._last, {"run": json.dumps(header)})

    def save_best(self) -> None:
        self._write(self._learned(), self._best, None)

    def load_best(self) -> None:
        self._network.load_state_dict(load_file(self._best), strict=False)

    def remove(self) -> None:
        remove(self._folder)

    def _learned(self) -> dict[str, Tensor]:
        """Frozen weights are left out: a resumed run loads them from where the first one did."""
        return {name: weight.detach() for name, weight in self._network.named_parameters() if weight.requires_grad}

    def _write(self, tensors: dict[str, Tensor], path: Path, metadata: dict[str, str] | None) -> None:
        with replacing(path) as draft:
            save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, draft, metadata)
