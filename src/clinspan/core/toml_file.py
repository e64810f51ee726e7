"""A TOML file that a user wrote, and whose faults are told by their line."""

import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from clinspan.core.errors import InputError, suggest

_KEY = r"""(?:[\w-]+|"[^"]*"|'[^']*')"""
_OPENING = re.compile(rf"\s*(\[*)\s*({_KEY}(?:\s*\.\s*{_KEY})*)\s*[\]=]")
_PLACE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")

Keys = tuple[str | int, ...]
"""The way from the top of a file to a value. A number counts the tables of an array."""


@dataclass(frozen=True)
class TomlFile:
    name: str
    content: str

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls(str(path), Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: not UTF-8; save the file in that encoding") from None

    def tables(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.content)
        except tomllib.TOMLDecodeError as error:
            place = _PLACE.search(str(error))
            line = (place and place[1]) or len(self.content.splitlines())
            advice = "; put a pattern in single quotes" if "Unescaped" in str(error) else ""
            raise InputError(f"{self.name}, line {line}: not TOML: {_PLACE.sub('', str(error))}{advice}") from None
        except RecursionError:
            raise InputError(f"{self.name}: its values are nested too deeply") from None

    def line(self, keys: Keys) -> int | None:
        """Where the value stands, or else the nearest table around it. tomllib keeps no places, so they are sought."""
        places = list(self._places())
        starts = (keys[:length] for length in range(len(keys), 0, -1))
        return next((line for start in starts for found, line in places if found[: len(start)] == start), None)

    def refusal(self, keys: Keys, fault: str) -> InputError:
        line = self.line(keys)
        return InputError(f"{self.name}, line {line}: {fault}" if line else f"{self.name}: {fault}")

    def _places(self) -> Iterator[tuple[Keys, int]]:
        table: Keys = ()
        arrays: dict[Keys, int] = {}
        for number, line in enumerate(self.content.split("\n"), 1):
            if found := _OPENING.match(line):
                keys: Keys = tuple(key.strip("\"'") for key in re.findall(_KEY, found[2]))
                if found[1] == "[[":
                    arrays[keys] = arrays.get(keys, -1) + 1
                    keys = (*keys, arrays[keys])
                if found[1]:
                    table, keys = keys, ()
                yield table + keys, number


def explain(error: ValidationError, model: type[BaseModel]) -> tuple[str | None, str]:
    """The key of a table that is at fault, if one is, and what is wrong."""
    # A misspelt key is the cause of the missing one.
    first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = str(first["loc"][0]) if first["loc"] else None
    if first["type"] == "extra_forbidden":
        known = (field.alias or name for name, field in model.model_fields.items())
        return key, f"unknown key '{key}'; {suggest(str(key), known)}"
    if first["type"] == "missing":
        return None, f"the key '{key}' is missing"
    fault = "put it in quotes" if first["type"] == "string_type" else first["msg"].removeprefix("Value error, ")
    return key, f"bad value for '{key}': {fault}" if key else fault
