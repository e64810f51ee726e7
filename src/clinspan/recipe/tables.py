"""A recipe: everything about a model and its training except the data. docs/training.md explains the keys."""

from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from clinspan.recipe.base import Share, Table
from clinspan.recipe.conventions import Conventions
from clinspan.recipe.embeddings import EmbeddingConfig


class EncoderConfig(Table):
    kind: Literal["none", "bilstm"] = "none"
    hidden: PositiveInt = 256
    """Units in each direction."""
    layers: PositiveInt = 1
    dropout: Share = 0.1


class EntityConfig(Table):
    head: Literal["crf"] = "crf"
    weight: NonNegativeFloat = 1.0


class AttributeConfig(Table):
    head: Literal["span", "softmax", "crf"] = "span"
    teacher_forcing: bool = False
    prefixed: bool = False
    """BILOU tags in place of one tag for each value."""
    tag_default: bool = True
    """False tags an attribute's default value as O, so that only the unusual values are spans."""
    weight: NonNegativeFloat = 1.0
    weights: dict[str, NonNegativeFloat] = {}
    """Overrides `weight` for the attributes named."""

    @model_validator(mode="after")
    def _span_head_has_no_tags(self) -> Self:
        if self.head == "span" and self.prefixed:
            raise ValueError("'prefixed' needs the head 'softmax' or 'crf'")
        return self


class WindowConfig(Table):
    size: int = Field(default=256, ge=32)
    """In word pieces where a transformer is stacked, else in tokens."""
    context: NonNegativeInt = 40
    sentences: bool = False

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if 4 * self.context > self.size:
            raise ValueError("'context' may be at most a quarter of 'size'")
        return self


class TrainingConfig(Table):
    epochs: PositiveInt = 8
    seed: NonNegativeInt = 0
    batch_size: PositiveInt = 1024
    """Positions in a batch, padding included."""
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 1e-3
    transformer_learning_rate: PositiveFloat = 2.5e-4
    weight_decay: NonNegativeFloat = 0.01
    warmup: Share = 0.06
    """The share of the run, at its start, over which the learning rate rises from zero."""
    decay: Share = 0.9
    """The share, at its end, over which it falls to zero."""
    clip: PositiveFloat = 1.0
    patience: PositiveInt | None = None
    """Stop after this many epochs without a better dev score."""
    device: str = "auto"


class AugmentConfig(Table):
    """Each is a chance: for a document in an epoch, or for `swap` and `invent`, for an entity."""

    recase: Share = 0.0
    rewrap: Share = 0.0
    join: Share = 0.0
    swap: Share = 0.0
    invent: dict[str, Share] = {}


class Recipe(Table):
    embeddings: dict[str, EmbeddingConfig] = Field(min_length=1)
    encoder: EncoderConfig = Field(default_factory=EncoderConfig)
    entities: EntityConfig = Field(default_factory=EntityConfig)
    attributes: AttributeConfig = Field(default_factory=AttributeConfig)
    windows: WindowConfig = Field(default_factory=WindowConfig)
    training: TrainingConfig = Field(default_factory=TrainingConfig)
    augment: AugmentConfig = Field(default_factory=AugmentConfig)
    schemes: dict[str, Conventions] = {}
    export: Literal["int8", "float", "torch"] = "float"
    """The ONNX weights to write. A network that ONNX cannot express is always saved for torch."""

    @field_validator("embeddings", mode="before")
    @classmethod
    def _kind_defaults_to_name(cls, tables: Any) -> Any:
        if not isinstance(tables, dict):
            return tables
        for name in tables:
            if not name.isidentifier():
                raise ValueError(f"the name '{name}' may hold only letters, digits and '_'")
        return {name: {"kind": name} | table if isinstance(table, dict) else table for name, table in tables.items()}

    def conventions(self, scheme: str) -> Conventions:
        return self.schemes.get(scheme) or Conventions()
