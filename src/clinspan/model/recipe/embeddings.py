"""The `[embeddings.NAME]` tables of a recipe, one class for each kind."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from clinspan.model.recipe.base import Share, Table


class TransformerConfig(Table):
    kind: Literal["transformer"] = "transformer"
    name: str
    """A hub name or a folder."""
    frozen: bool = False
    case_feature: bool = False
    """Tell an uncased encoder each word's letter case."""
    lowercase: bool | None = None
    """Overrides the tokenizer's own setting, which some cased models on the hub have wrong."""
    dropout: Share = 0.1
    pooled: bool = False
    """Read one position a word, in place of one a word piece."""


class VectorsConfig(Table):
    kind: Literal["vectors"] = "vectors"
    path: str | None = None
    """A GloVe or word2vec file. Without one, the words of the training corpus get vectors that start at random."""
    dimension: PositiveInt | None = None
    """By default the file's, or 100 without a file."""
    frozen: bool = False
    """Keep the vectors as the file has them."""
    max_words: PositiveInt | None = None
    """Keep only the file's first words, which are its most frequent, and those of the training corpus."""
    dropout: Share = 0.05
    """The chance that training reads a word as unknown, which is how the unknown word's vector is learned."""


class CharactersConfig(Table):
    kind: Literal["characters"] = "characters"
    dimension: PositiveInt = 16
    """The size of a character's vector."""
    filters: PositiveInt = 16
    """The size of a word's vector."""
    kernel: PositiveInt = 3
    dropout: Share = 0.0


class ElmoConfig(Table):
    kind: Literal["elmo"] = "elmo"
    path: str
    """A folder from `clinspan pretrain elmo`, or published weights in HDF5."""
    options: str | None = None
    """The options of published weights; by default their name with `options.json` in place of `weights.hdf5`."""
    untrained: bool = False
    """Draw the weights at random: the control that shows what pretraining adds."""


class FlairConfig(Table):
    kind: Literal["flair"] = "flair"
    path: str
    """A folder from `clinspan pretrain flair`, which holds both directions, or a published `.pt` file of one."""
    untrained: bool = False
    """Draw the weights at random: the control that shows what pretraining adds."""
    centred: bool = True
    """Take the states' mean away, and learn their scale."""


class CharacterLstmConfig(Table):
    kind: Literal["character_lstm"] = "character_lstm"
    dimension: PositiveInt = 30
    """The size of a character's vector."""
    hidden: PositiveInt = 200
    """Units in each direction."""


EmbeddingConfig = Annotated[
    TransformerConfig | VectorsConfig | CharactersConfig | CharacterLstmConfig | ElmoConfig | FlairConfig,
    Field(discriminator="kind"),
]
