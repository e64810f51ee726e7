"""A model folder: a manifest, each embedding's files, and weights in ONNX and safetensors. Nothing is pickled."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError, field_validator

from clinspan.core.errors import ModelError, refuse_newer, suggest
from clinspan.core.resources import MODELS
from clinspan.core.scheme import Scheme
from clinspan.core.version import __version__
from clinspan.model.calibration import Calibration
from clinspan.model.recipe import Recipe

FORMAT = 2
"""2 adds relations, tokenizer rules and further recipe keys. A folder of format 1 is read as it is."""
MANIFEST = "manifest.json"
GRAPH = "model.onnx"
WEIGHTS = "weights.safetensors"
"""Every weight that the graph does not hold, and so all of them where there is no graph."""

ModelPath = str | os.PathLike[str] | None


class Manifest(BaseModel):
    format: int = FORMAT
    clinspan: str = __version__
    recipe: Recipe
    schemes: list[Scheme] = Field(min_length=1)
    """In the order of the network's heads."""
    default_scheme: str
    calibration: dict[str, Calibration] = {}
    data: dict[str, Any] = {}
    scores: dict[str, Any] = {}
    training: dict[str, Any] = {}
    files: dict[str, str] = {}
    """The SHA-256 of each file."""

    @field_validator("recipe", mode="before")
    @classmethod
    def _flair_stays_as_trained(cls, recipe: Any) -> Any:
        """A manifest spells out every key, so one without `centred` is from a release that did not centre."""
        embeddings = recipe.get("embeddings") if isinstance(recipe, dict) else None
        for table in embeddings.values() if isinstance(embeddings, dict) else ():
            if isinstance(table, dict) and table.get("kind") == "flair":
                table.setdefault("centred", False)
        return recipe

    def scheme(self, name: str | None = None) -> Scheme:
        schemes = {scheme.name: scheme for scheme in self.schemes}
        name = name or self.default_scheme
        if name not in schemes:
            raise ModelError(f"the model has no scheme '{name}'; {suggest(name, schemes)}")
        return schemes[name]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: ModelPath = None) -> Bundle:
        """A model folder or a shipped model's name, with every file checked against the manifest."""
        folder = model_folder(path)
        manifest = read_manifest(folder)
        if WEIGHTS not in manifest.files:
            raise ModelError(f"{folder / MANIFEST} is damaged: it lists no weights")
        for name, expected in manifest.files.items():
            if not (folder / name).is_file():
                raise ModelError(f"{folder / name} is missing: the model folder is damaged")
            if _digest(folder / name) != expected:
                raise ModelError(f"{folder / name} is damaged: its hash is not the one in the manifest")
        return cls(folder, manifest)

    @classmethod
    def seal(cls, folder: Path, manifest: Manifest) -> Bundle:
        """Write the manifest of a folder whose other files are all in place."""
        paths = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
        files = {path.relative_to(folder).as_posix(): _digest(path) for path in paths}
        manifest = manifest.model_copy(update={"files": files, "format": FORMAT})
        (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
        return cls(folder, manifest)

    @property
    def fingerprint(self) -> str:
        """Changes whenever the model does, and not with the release that reads it."""
        return _digest(self.folder / MANIFEST)


def shipped_name(model: ModelPath) -> str | None:
    """Which of the package's models is meant, if any. The user's own model in a folder of that name comes first."""
    if model is None:
        return "default"
    name = os.fspath(model)
    return name if name in MODELS and not Path(name, MANIFEST).exists() else None


def model_folder(model: ModelPath) -> Path:
    name = shipped_name(model)
    return MODELS[name] if name else Path(model or "")


def read_manifest(model: ModelPath = None) -> Manifest:
    folder = model_folder(model)
    path = folder / MANIFEST
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "no such folder"
        raise ModelError(f"{folder}: not a model folder ({cause}); the shipped models are {' and '.join(MODELS)}")
    try:
        fields = json.loads(path.read_bytes())
        refuse_newer(path, fields["format"], FORMAT, ModelError)
        return Manifest.model_validate(fields)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise ModelError(f"{path} is damaged, or from a newer clinspan: see its key '{place}'") from None
    except (ValueError, KeyError, TypeError):
        raise ModelError(f"{path} is damaged: it is not JSON with a format number") from None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
