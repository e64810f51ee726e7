"""What the stages share: the model that they are built from, and all that is known so far of one note."""

from dataclasses import dataclass, field
from typing import Protocol

from clinspan.core.document import Entity
from clinspan.core.facts import Relation, Section
from clinspan.core.scheme import Scheme
from clinspan.model.backend import Backend
from clinspan.model.calibration import Calibration
from clinspan.model.decoding import Floats
from clinspan.model.features import FeatureStack
from clinspan.model.recipe import Recipe
from clinspan.text.alignment import token_range
from clinspan.text.tokens import Tokens
from clinspan.text.windows import Window


@dataclass(frozen=True, kw_only=True)
class SchemeModel:
    """A network, seen through one of its schemes."""

    recipe: Recipe
    features: FeatureStack
    backend: Backend
    scheme: Scheme
    index: int
    """The scheme's place among the network's heads."""
    calibration: Calibration


@dataclass(kw_only=True)
class Context:
    """One note on its way through the stages."""

    text: str
    tokens: Tokens
    keep_spans: bool = False
    """Whether `entities` were given, and so are to be described but not changed."""
    scores: dict[str, Floats] = field(default_factory=dict)
    """[tokens, tags] for the entities and each attribute, by the names of the network's outputs."""
    relation_vectors: list[tuple[Window, Floats]] = field(default_factory=list)
    """Each window, with [its tokens, width] from the relation head."""
    entities: list[Entity] = field(default_factory=list)
    ruled_attributes: list[tuple[Entity, str, str]] = field(default_factory=list)
    """The attributes and values that the user's rules give. Of two for one span and attribute, the later holds."""
    attribute_logits: dict[str, Floats] = field(default_factory=dict)
    """[entities, values] for each attribute, before calibration."""
    relations: list[Relation] | None = None
    sections: list[Section] | None = None

    def entity_tokens(self) -> list[range]:
        """The tokens of each entity, in a note that has tokens. A span of white space gets the nearest one."""
        ranges = []
        for entity in self.entities:
            covered = token_range(self.tokens, entity.start, entity.end)
            nearest = min(covered.start, len(self.tokens) - 1)
            ranges.append(covered or range(nearest, nearest + 1))
        return ranges


class Stage(Protocol):
    def __call__(self, note: Context) -> None:
        """Add to what is known of the note. A stage keeps nothing between notes, so threads may share it."""
