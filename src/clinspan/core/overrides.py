"""The argument of `--set`."""

import tomllib
from typing import Any

from clinspan.core.errors import RecipeError


def parse_override(override: str) -> tuple[str, Any]:
    """The key and value of KEY=VALUE. The value is TOML, except that a string needs no quotes."""
    key, equals, text = (part.strip() for part in override.partition("="))
    if not equals:
        raise RecipeError(f"--set {override}: expected KEY=VALUE")
    if key == "transformer":
        return key, text  # a folder may be called 2024
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key, text
