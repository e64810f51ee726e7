"""Recipes: TOML files that describe a network and its training."""

from clinspan.model.recipe.loading import load_recipe
from clinspan.model.recipe.tables import Recipe

__all__ = ["Recipe", "load_recipe"]
