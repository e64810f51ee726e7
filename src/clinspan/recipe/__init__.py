"""Recipes: TOML files that describe a network and its training."""

from clinspan.recipe.loading import load_recipe
from clinspan.recipe.tables import Recipe

__all__ = ["Recipe", "load_recipe"]
