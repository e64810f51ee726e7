"""Scores from torch, for a network in training or one that ONNX cannot express."""

import numpy as np
import torch
from numpy.typing import NDArray

from clinspan.model.backend import Outputs
from clinspan.model.features import Features
from clinspan.nn.network import Network


class TorchBackend:
    def __init__(self, network: Network) -> None:
        self._network = network.eval()

    def outputs(self, features: Features, scheme: int) -> Outputs:
        device, heads = self._network.device, self._network.scheme_heads[scheme]
        with torch.no_grad():
            states = self._network({key: torch.from_numpy(array)[None].to(device) for key, array in features.items()})
            return {name: batch[0].cpu().numpy() for name, batch in zip(heads.names, heads(states), strict=True)}

    def table(self, name: str) -> NDArray[np.float32] | None:
        weights = self._network.state_dict().get(name)
        return None if weights is None else weights.cpu().numpy().copy()
