"""Finding a recipe, overriding its values, and saying plainly what is wrong with it."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from clinspan.core.errors import RecipeError, suggest
from clinspan.core.overrides import parse_override
from clinspan.core.resources import shipped
from clinspan.model.recipe.tables import Recipe


def load_recipe(name: str | Path, overrides: Iterable[str] = (), base: Mapping[str, Any] | None = None) -> Recipe:
    """The recipe in a file, or the shipped one of that name, over the tables of `base`. Overrides are KEY=VALUE."""
    path = _find(name)
    try:
        tables = dict(base or {}) | tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise RecipeError(f"{name}: not TOML in UTF-8: {error}") from None
    for override in overrides:
        _override(tables, override)
    try:
        return Recipe.model_validate(tables)
    except ValidationError as error:
        raise RecipeError(f"{name}: " + "; ".join(map(_explain, error.errors()))) from None


def _find(name: str | Path) -> Path:
    if Path(name).is_file():
        return Path(name)
    folder = shipped("recipes")
    known = {path.relative_to(folder).with_suffix("").as_posix(): path for path in sorted(folder.rglob("*.toml"))}
    key = str(name).removesuffix(".toml").removeprefix("recipes/")
    if key not in known:
        raise RecipeError(f"{name}: no such file, and no shipped recipe of that name; {suggest(key, known)}")
    return known[key]


def _override(tables: dict[str, Any], override: str) -> None:
    key, value = parse_override(override)
    if (dotted := _expand(key, tables)) is None:
        return
    *parents, last = dotted.split(".")
    table = tables
    for parent in parents:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise RecipeError(f"--set {key}: '{parent}' is a value, not a table")
    table[last] = value


def _expand(key: str, tables: dict[str, Any]) -> str | None:
    """The dotted key. A short key that the recipe lacks is None, so that one command line serves a list of recipes."""
    if key == "epochs":
        return "training.epochs"
    if key != "transformer":
        return key
    embeddings = tables.get("embeddings")
    for name, table in embeddings.items() if isinstance(embeddings, dict) else ():
        if isinstance(table, dict) and table.get("kind", name) == "transformer":
            return f"embeddings.{name}.name"
    return None


def _explain(error: ErrorDetails) -> str:
    place = [str(part) for part in error["loc"]]
    kind = place.pop(2) if place[:1] == ["embeddings"] and len(place) > 2 else None
    key = ".".join(place)
    if error["type"] == "extra_forbidden":
        return f"unknown key '{key}'; {suggest(place[-1], _keys(place[:-1], kind))}"
    if error["type"] == "missing":
        return f"the key '{key}' is missing"
    if error["type"] == "union_tag_invalid":
        kinds = [name.strip("'") for name in error["ctx"]["expected_tags"].split(", ")]
        return f"'{key}' is of the unknown kind '{error['ctx']['tag']}'; {suggest(error['ctx']['tag'], kinds)}"
    given = "" if isinstance(error["input"], dict) else f" = {error['input']!r}"
    return f"bad value for {key or 'the recipe'}{given}: {error['msg'].removeprefix('Value error, ')}"


def _keys(place: list[str], kind: str | None) -> list[str]:
    """The keys that are valid in the table at `place`. At the top, those of the tables within are offered too."""
    if place:
        tables = _tables(Recipe.model_fields[place[0]].annotation)
        return [
            key
            for table in tables
            if kind is None or table.model_fields["kind"].default == kind
            for key in table.model_fields
        ]
    inner = [f"{name}.{key}" for name in ("training", "windows", "encoder") for key in _keys([name], None)]
    return [*Recipe.model_fields, "epochs", "transformer", *inner]


def _tables(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        return [annotation]
    return [table for argument in get_args(annotation) for table in _tables(argument)]
