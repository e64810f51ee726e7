"""Scores from torch, for a network in training or one that ONNX cannot express."""

import numpy as np
import torch
from numpy.typing import NDArray

from clinspan.model.features import Features
from clinspan.nn.network import Network


class TorchBackend:
    def __init__(self, network: Network) -> None:
        self._network = network.eval()

    def scores(self, features: Features, scheme: int) -> list[NDArray[np.float32]]:
        device = self._network.device
        with torch.no_grad():
            states = self._network({key: torch.from_numpy(array)[None].to(device) for key, array in features.items()})
            return [scores[0].cpu().numpy() for scores in self._network.scheme_heads[scheme](states)]

    def table(self, name: str) -> NDArray[np.float32] | None:
        weights = self._network.state_dict().get(name)
        return None if weights is None else weights.cpu().numpy().copy()
