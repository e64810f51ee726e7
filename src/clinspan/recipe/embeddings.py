"""The `[embeddings.NAME]` tables of a recipe, one class for each kind."""

from typing import Annotated, Literal

from pydantic import Field

from clinspan.recipe.base import Share, Table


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


EmbeddingConfig = Annotated[TransformerConfig, Field(discriminator="kind")]
