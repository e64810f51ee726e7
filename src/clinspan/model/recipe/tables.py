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

from clinspan.model.recipe.base import Share, Table
from clinspan.model.recipe.conventions import Conventions
from clinspan.model.recipe.embeddings import EmbeddingConfig
from clinspan.text.tokens import Rules


class EncoderConfig(Table):
    kind: Literal["none", "bilstm"] = "none"
    hidden: PositiveInt = 256
    """Units in each direction."""
    layers: PositiveInt = 1
    dropout: Share = 0.1
    cell: Literal["torch", "peephole"] = "torch"
    """`peephole` is NEAR's cell, with peepholes and coupled gates. It is slower, and ONNX does not express it."""


class EntityConfig(Table):
    head: Literal["crf", "conditional-softmax"] = "crf"
    weight: NonNegativeFloat = 1.0
    sum_over: PositiveInt = 1
    """Every loss is a mean over tokens. This makes the entities' a sum over so many, as NEAR's weights assume."""
    hidden: PositiveInt = 100
    """Units in the LSTM of the head `conditional-softmax`."""
    tag_dimension: PositiveInt = 50
    """The size of the previous tag's vector, in that head."""


class TagConfig(Table):
    """The tags of one attribute, where they differ from the others'."""

    prefixed: bool | None = None
    tag_default: bool | None = None


class AttributeConfig(Table):
    head: Literal["span", "softmax", "crf"] = "span"
    teacher_forcing: bool = False
    prefixed: bool = False
    """BILOU tags in place of one tag for each value."""
    tag_default: bool = True
    """False tags an attribute's default value as O, so that only the unusual values are spans."""
    pooling: Literal["mean", "leading"] = "mean"
    """Under "leading" the span head weighs a span's nth token by 1/n: a cue within a long span does not govern it."""
    stretch: NonNegativeInt = 0
    """The span head also learns each mention with up to so many of the words after it, as other tools mark spans."""
    weight: NonNegativeFloat = 1.0
    weights: dict[str, NonNegativeFloat] = {}
    """Overrides `weight` for the attributes named."""
    each: dict[str, TagConfig] = {}
    """Overrides `prefixed` and `tag_default` for the attributes named."""
    optional: list[str] = []
    """The attributes in `weights` and `each` that a corpus need not have."""

    def of(self, name: str) -> Self:
        """The settings of one attribute's head."""
        own = self.each[name].model_dump(exclude_none=True) if name in self.each else {}
        return self.model_copy(update=own | {"weight": self.weights.get(name, self.weight)})

    @model_validator(mode="after")
    def _span_head_has_no_tags(self) -> Self:
        if self.head == "span" and (self.prefixed or any(own.prefixed for own in self.each.values())):
            raise ValueError("'prefixed' needs the head 'softmax' or 'crf'")
        return self


class RelationConfig(Table):
    width: PositiveInt = 80
    """The size of a token's vector as a child, as a head, and between the two."""
    hidden: PositiveInt = 128
    weight: NonNegativeFloat = 1.0


class StudentConfig(Table):
    """What is kept of a BERT encoder when a teacher first teaches it. By default, all."""

    layers: list[NonNegativeInt] | None = Field(default=None, min_length=1)
    """Counted from 0."""
    feed_forward: PositiveInt | None = None
    """The units of each feed-forward layer; the most used are kept."""
    width: PositiveInt | None = None
    """The size of a state, which must be a whole number of attention heads."""


class TokenConfig(Table):
    rules: Rules = 1
    """The version of the rules in `clinspan.text.tokens`."""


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
    """Each is a chance: for a document in an epoch, or for `stress`, `swap`, `invent` and `terms`, for an entity."""

    recase: Share = 0.0
    stress: Share = 0.0
    """A mention in capitals. A sixth of `recase` adds to it."""
    rewrap: Share = 0.0
    join: Share = 0.0
    swap: Share = 0.0
    invent: dict[str, Share] = {}
    terms: dict[str, Share] = {}
    term_file: str | None = None
    """The terms to swap in: a label, a tab and a term on each line."""
    flatten: Share = 0.0
    restyle: Share = 0.0
    reorder: Share = 0.0

    @model_validator(mode="after")
    def _terms_have_a_file(self) -> Self:
        if self.terms and self.term_file is None:
            raise ValueError("'terms' needs a 'term_file'")
        return self


class Recipe(Table):
    embeddings: dict[str, EmbeddingConfig] = Field(min_length=1)
    encoder: EncoderConfig = Field(default_factory=EncoderConfig)
    entities: EntityConfig = Field(default_factory=EntityConfig)
    attributes: AttributeConfig = Field(default_factory=AttributeConfig)
    relations: RelationConfig | None = None
    """With this table, even an empty one, a scheme whose documents have relations learns them."""
    student: StudentConfig | None = None
    tokens: TokenConfig = Field(default_factory=TokenConfig)
    windows: WindowConfig = Field(default_factory=WindowConfig)
    training: TrainingConfig = Field(default_factory=TrainingConfig)
    augment: AugmentConfig = Field(default_factory=AugmentConfig)
    schemes: dict[str, Conventions] = {}
    decoding: Literal["cut", "exact"] = "cut"
    """`cut` takes O for certain where it leads by far, which is faster. `exact` finds the CRF's best path."""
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

    @model_validator(mode="after")
    def _decoder_has_its_own_attribute_heads(self) -> Self:
        attributes = self.attributes
        if self.entities.head == "conditional-softmax" and (attributes.head != "softmax" or attributes.teacher_forcing):
            raise ValueError(
                "entities.head 'conditional-softmax' needs attributes.head 'softmax' without attributes.teacher_forcing"
            )
        if self.entities.head == "conditional-softmax" and self.relations:
            raise ValueError("'relations' needs entities.head 'crf'")
        return self

    def conventions(self, scheme: str) -> Conventions:
        return self.schemes.get(scheme) or Conventions()
