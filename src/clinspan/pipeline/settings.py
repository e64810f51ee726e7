"""All that decides a tagger's results, in one object that can be sent to another process."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

from clinspan.core.scheme import Scheme
from clinspan.model.bundle import Bundle
from clinspan.pipeline.rules.file import RuleFile
from clinspan.pipeline.vocabularies import Vocabularies


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is named after its flag."""

    model: Path | None = None
    """A folder or a shipped model's name. None is the default model, wherever the package is installed."""
    scheme: str | None = None
    keep_spans: bool = False
    rules: RuleFile | None = None
    vocabulary: Vocabularies | None = None

    @cached_property
    def bundle(self) -> Bundle:
        """It is pickled with the settings, so workers do not check the model's hashes again. `replace` drops it."""
        return Bundle.open(self.model)

    @property
    def chosen_scheme(self) -> Scheme:
        return self.bundle.manifest.scheme(self.scheme)

    @property
    def fingerprint(self) -> str:
        """Of all but the model, which has its own. Unset fields leave no trace, so a new one changes no stored job."""
        parts = [self.chosen_scheme.name]
        for name in (field.name for field in fields(self) if field.name not in ("model", "scheme")):
            if value := getattr(self, name):
                value = getattr(value, "fingerprint", value)
                parts.append(f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}"))
        return " ".join(parts)
