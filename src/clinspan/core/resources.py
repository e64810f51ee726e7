"""Where the files that ship with the package lie."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]

MODELS = {name: _PACKAGE / "models" / name for name in ("default", "fast")}


def shipped(folder: str) -> Path:
    """A top-level folder of the repository that the wheel carries inside the package."""
    installed = _PACKAGE / folder
    return installed if installed.is_dir() else _PACKAGE.parents[1] / folder
