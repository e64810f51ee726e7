"""What runs a network, and the names of its outputs."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from clinspan.core.scheme import Scheme
from clinspan.model.features import Features

ENTITIES = "entities"
RELATIONS = "relations"

Outputs = dict[str, NDArray[np.float32]]
"""[tokens, width] under each of `output_names`."""


class Backend(Protocol):
    def outputs(self, features: Features, scheme: int) -> Outputs:
        """What the heads of a scheme give for one window."""

    def table(self, name: str) -> NDArray[np.float32] | None:
        """A weight that decoding reads, or None if this network has none of that name."""


def attribute_output(attribute: str) -> str:
    return f"attributes.{attribute}"


def output_names(scheme: Scheme) -> list[str]:
    """In the order of the scheme's heads, by which a graph numbers them."""
    names = [ENTITIES, *(attribute_output(attribute.name) for attribute in scheme.attributes)]
    return [*names, RELATIONS] if scheme.relations else names
