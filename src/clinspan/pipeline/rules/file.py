"""Reading a file of rules, and refusing a bad rule by its line."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from clinspan.core.errors import InputError, suggest
from clinspan.core.toml_file import TomlFile, explain
from clinspan.pipeline.rules.tables import KINDS, Rule

RulesPath = str | os.PathLike[str] | None

LABELS = "labels"


class BadRuleError(ValueError):
    """What is wrong with one rule, and under which of its keys."""

    def __init__(self, key: str | None, fault: str) -> None:
        super().__init__(fault)
        self.key = key


class RuleFile(TomlFile):
    """The file is read once and travels whole, so every process has the same rules, whatever happens to it later."""

    @classmethod
    def read(cls, path: RulesPath) -> RuleFile | None:
        return None if path is None else cls.open(path)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.content.encode()).hexdigest()

    def parse(self) -> tuple[list[str], Iterator[tuple[str, int, Rule]]]:
        """The labels that the file adds, and each rule with its kind and its place among those of that kind."""
        tables = self.tables()
        labels = tables.pop(LABELS, [])
        if not isinstance(labels, list) or not all(isinstance(label, str) and label for label in labels):
            raise self.refusal((LABELS,), f"'{LABELS}' must be a list of names")
        for kind, own in tables.items():
            if kind not in KINDS:
                raise self.refusal((kind,), f"'{kind}' is no kind of rule; {suggest(kind, KINDS)}")
            if not isinstance(own, list) or not all(isinstance(table, dict) for table in own):
                raise self.refusal((kind,), f"begin each rule with [[{kind}]], in double brackets")
        return labels, (
            (kind, index, self._rule(kind, index, table)) for kind in tables for index, table in enumerate(tables[kind])
        )

    def bad_rule(self, kind: str, index: int, error: BadRuleError) -> InputError:
        start = self.line((kind, index))
        keys = (kind, index, error.key) if error.key else (kind, index)
        where = f" of line {start}" if start != self.line(keys) else ""
        return self.refusal(keys, f"in the [[{kind}]]{where}: {error}")

    def _rule(self, kind: str, index: int, table: dict[str, Any]) -> Rule:
        try:
            return KINDS[kind].model_validate(table)
        except ValidationError as error:
            raise self.bad_rule(kind, index, BadRuleError(*explain(error, KINDS[kind]))) from None
