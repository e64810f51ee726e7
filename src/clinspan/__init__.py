"""Find clinical entities in text, with whether each is negated, possible, hypothetical, past or someone else's."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clinspan.core.document import Document, Entity
from clinspan.core.errors import ClinspanError
from clinspan.core.facts import Code, Relation, Section, Value
from clinspan.core.version import __version__
from clinspan.views import hooks as _hooks

if TYPE_CHECKING:
    from clinspan.integrations.frames import tag_frame
    from clinspan.pipeline.tagger import Tagger, load

__all__ = [
    "ClinspanError",
    "Code",
    "Document",
    "Entity",
    "Relation",
    "Section",
    "Tagger",
    "Value",
    "__version__",
    "load",
    "tag_frame",
]

_hooks.install()

# Imported on first use, so that a command such as `clinspan --help` does not wait for the libraries behind them.
_LAZY = {
    "Tagger": "clinspan.pipeline.tagger",
    "load": "clinspan.pipeline.tagger",
    "tag_frame": "clinspan.integrations.frames",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'clinspan' has no attribute '{name}'")
    return getattr(import_module(_LAZY[name]), name)
