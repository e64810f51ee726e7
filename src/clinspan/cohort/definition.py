"""A cohort's definition, from a TOML file and from --has and --lacks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, StrictStr, ValidationError

from clinspan.cohort.criteria import PRESENT, Criterion
from clinspan.cohort.logic import NAME, OPERATORS, Logic
from clinspan.cohort.mentions import Status
from clinspan.cohort.terms import Term, WordedTerm, resolve
from clinspan.cohort.thresholds import Threshold
from clinspan.core.errors import InputError, suggest
from clinspan.core.toml_file import Keys, TomlFile, explain
from clinspan.terms.terminology import Terminology

SHIPPED = Path(__file__).parent / "definitions"

_LONGEST_NAME = 48
"""With its longest suffix, a column's name stays within the 63 characters that PostgreSQL keeps."""
_IN_WORDS = {"<=": " le ", "\u2264": " le ", ">=": " ge ", "\u2265": " ge ", "<": " lt ", ">": " gt ", "=": " eq "}


def _day(value: Any) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("write a date as 2024-01-31") from None


_Day = Annotated[date, BeforeValidator(_day)]
_Several = Annotated[
    tuple[StrictStr, ...], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]


class _Limits(BaseModel):
    """At the top of a file, they hold for each criterion that has none of its own."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    since: _Day | None = None
    until: _Day | None = None
    skip_sections: _Several | None = None


class _Top(_Limits):
    title: StrictStr | None = None
    cohort: StrictStr | None = None
    criteria: dict[str, Any] = {}


class _Table(_Limits):
    terms: _Several = ()
    exceptions: _Several = Field((), alias="except")
    pattern: StrictStr | None = None
    labels: _Several = ()
    threshold: StrictStr | None = None
    status: _Several = ()
    min_notes: int = Field(1, ge=1, strict=True)
    latest: StrictBool = False
    sections: _Several | None = None
    rule: StrictStr | None = None


_Model = TypeVar("_Model", bound=BaseModel)


@dataclass
class Definition:
    title: str | None = None
    criteria: list[Criterion] = field(default_factory=list)
    rules: dict[str, Logic] = field(default_factory=dict)
    """Criteria that are made of others, each after those that it needs."""
    steps: list[Logic] = field(default_factory=list)
    """A patient is in the cohort if all hold."""

    @property
    def names(self) -> list[str]:
        return [*(criterion.name for criterion in self.criteria), *self.rules]

    def describe(self, terminology: Terminology) -> dict[str, list[str]]:
        """What each criterion has come to mean, in a few lines."""
        meanings = {criterion.name: criterion.describe(terminology) for criterion in self.criteria}
        return meanings | {name: [str(rule)] for name, rule in self.rules.items()}


def define(
    file: str | None,
    has: Sequence[str] = (),
    lacks: Sequence[str] = (),
    *,
    terminology: Terminology,
    labels: Sequence[str],
    sections: Sequence[str],
) -> Definition:
    """`file` is a path or the name of a shipped definition. `labels` and `sections` are those that it may name."""
    if not (file or has or lacks):
        raise InputError(
            f"say who is in the cohort with --has, --lacks or --define, which can be: {', '.join(shipped())}"
        )
    definition = _Reader(_open(file), terminology, labels, sections).read() if file else Definition()
    for flag, terms in (("has", has), ("lacks", lacks)):
        for written in dict.fromkeys(terms):
            try:
                resolved = resolve(written, terminology)
            except InputError as error:
                raise InputError(f"--{flag}: {error}") from None
            name = _free_name(f"{flag} {written}", definition.names)
            definition.criteria.append(Criterion(name=name, terms=resolved, lacking=flag == "lacks"))
            definition.steps.append(Logic(name))
    return definition


def shipped() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def _open(name: str) -> TomlFile:
    if Path(name).exists() and not Path(name).is_dir():
        return TomlFile.open(name)
    if (stem := re.sub(r"[\s_]", "-", name.lower().removesuffix(".toml"))) in shipped():
        return TomlFile.open(SHIPPED / f"{stem}.toml")
    raise InputError(f"{name}: no such file, nor a definition that comes with clinspan ({', '.join(shipped())})")


def _free_name(words: str, taken: Iterable[str]) -> str:
    words = re.sub("|".join(_IN_WORDS), lambda sign: _IN_WORDS[sign[0]], words)
    stem = "_".join(re.findall(r"[^\W_]+", words.lower()))[: _LONGEST_NAME - 3]
    names = {name.lower() for name in taken}
    return next(name for name in (stem, *(f"{stem}_{n + 2}" for n in range(len(names)))) if name not in names)


@dataclass
class _Reader:
    file: TomlFile
    terminology: Terminology
    labels: Sequence[str]
    sections: Sequence[str]

    def read(self) -> Definition:
        top = self._validated(_Top, self.file.tables(), ())
        self._sections(top.skip_sections, ("skip_sections",))
        if not top.criteria:
            raise self.file.refusal((), "it has no criteria; each begins with a line such as [criteria.diabetes]")
        definition, rules = Definition(top.title), {}
        for name, fields in top.criteria.items():
            keys = ("criteria", name)
            if not NAME.fullmatch(name) or name.lower() in OPERATORS or len(name) > _LONGEST_NAME:
                fault = f"a name has up to {_LONGEST_NAME} letters, digits, _ and -, and is not and, or or not"
                raise self._refusal(keys, fault)
            if not isinstance(fields, dict):
                raise self._refusal(keys, f"a criterion is a table, which begins with [criteria.{name}]")
            table = self._validated(_Table, fields, keys)
            if table.rule is None:
                definition.criteria.append(self._criterion(name, table, top))
            elif other := next((key for key in fields if key != "rule"), None):
                raise self._refusal((*keys, other), f"beside 'rule' there can be no '{other}'")
            else:
                rules[name] = self._logic(table.rule, top, (*keys, "rule"))
        definition.rules = self._ordered(rules)
        if top.cohort is not None:
            definition.steps = self._logic(top.cohort, top, ("cohort",)).conjuncts()
        else:
            parts = {name for rule in rules.values() for name in rule.names}
            definition.steps = [Logic(name) for name in top.criteria if name not in parts]
        return definition

    def _criterion(self, name: str, table: _Table, top: _Top) -> Criterion:
        keys = ("criteria", name)
        if not (table.terms or table.pattern):
            raise self._refusal(keys, "it needs 'terms', 'pattern' or 'rule'")
        if not table.pattern and (key := "labels" if table.labels else table.threshold and "threshold"):
            fault = f"'{key}' goes with a 'pattern'; a term has its own, as in 'test:LVEF < 40 %'"
            raise self._refusal((*keys, key), fault)
        since, until = table.since or top.since, table.until or top.until
        if since and until and since > until:
            raise self._refusal((*keys, "since"), "'since' is after 'until'")
        exceptions = self._terms(table.exceptions, (*keys, "except"))
        if any(term.threshold for term in exceptions):
            raise self._refusal((*keys, "except"), "a threshold belongs under 'terms'")
        statuses = self._chosen(table.status, ["present", *Status], "status", (*keys, "status")) or ["present"]
        skipped = top.skip_sections if table.skip_sections is None else table.skip_sections
        return Criterion(
            name=name,
            terms=self._terms(table.terms, (*keys, "terms")) + self._worded(table, keys),
            exceptions=exceptions,
            statuses=frozenset().union(*(PRESENT if each == "present" else [Status(each)] for each in statuses)),
            min_notes=table.min_notes,
            latest=table.latest,
            since=since,
            until=until,
            sections=self._sections(table.sections or None, (*keys, "sections")),
            skip_sections=self._sections(skipped, (*keys, "skip_sections")),
        )

    def _terms(self, written: Iterable[str], keys: Keys) -> tuple[Term, ...]:
        try:
            return tuple(term for each in written for term in resolve(each, self.terminology))
        except InputError as error:
            raise self._refusal(keys, str(error)) from None

    def _worded(self, table: _Table, keys: Keys) -> tuple[Term, ...]:
        if not table.pattern:
            return ()
        try:
            threshold = Threshold.parse(table.threshold.strip()) if table.threshold else None
        except InputError as error:
            raise self._refusal((*keys, "threshold"), str(error)) from None
        labels = self._chosen(table.labels, self.labels, "label", (*keys, "labels"))
        term = WordedTerm(
            meaning=f"any {' or '.join(labels) or 'mention'} whose words match {table.pattern}",
            pattern=self._pattern(table.pattern, (*keys, "pattern")),
            labels=frozenset(map(str.casefold, labels)),
            threshold=threshold,
        )
        return (term,)

    def _pattern(self, written: str, keys: Keys) -> re.Pattern[str]:
        if "\b" in written:
            raise self._refusal(keys, r"within double quotes \b is a backspace; put the pattern in single quotes")
        try:
            return re.compile(written, re.IGNORECASE)
        except (re.error, OverflowError, RecursionError) as error:
            raise self._refusal(keys, f"the pattern is no regular expression: {error}") from None

    def _sections(self, written: Sequence[str] | None, keys: Keys) -> tuple[str, ...] | None:
        return None if written is None else tuple(self._chosen(written, self.sections, "section", keys))

    def _chosen(self, written: Iterable[str], choices: Sequence[str], kind: str, keys: Keys) -> list[str]:
        def key(name: str) -> str:
            return re.sub(r"[\s_-]+", "_", name.strip().casefold())

        known = {key(choice): str(choice) for choice in choices}
        for name in written:
            if key(name) not in known:
                raise self._refusal(keys, f"there is no {kind} '{name}'; {suggest(key(name), known.values())}")
        return [known[key(name)] for name in written]

    def _logic(self, written: str, top: _Top, keys: Keys) -> Logic:
        try:
            return Logic.parse(written, top.criteria)
        except InputError as error:
            raise self._refusal(keys, f"bad value for '{keys[-1]}': {error}") from None

    def _ordered(self, rules: dict[str, Logic]) -> dict[str, Logic]:
        try:
            order = TopologicalSorter({name: sorted(rule.names & rules.keys()) for name, rule in rules.items()})
            return {name: rules[name] for name in order.static_order()}
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise self._refusal(("criteria", cycle[0], "rule"), f"rules form a cycle: {' > '.join(cycle)}") from None

    def _validated(self, model: type[_Model], fields: dict[str, Any], keys: Keys) -> _Model:
        try:
            return model.model_validate(fields)
        except ValidationError as error:
            key, fault = explain(error, model)
            if keys and key in _Top.model_fields.keys() - _Limits.model_fields.keys():
                fault = f"'{key}' belongs at the top of the file, before the first criterion"
            elif key == "criteria":
                fault = "each criterion begins with its name in single brackets, as in [criteria.diabetes]"
            raise self._refusal((*keys, key or ""), fault) from None

    def _refusal(self, keys: Keys, fault: str) -> InputError:
        is_within = len(keys) > 1 and keys[0] == "criteria"
        return self.file.refusal(keys, f"criterion '{keys[1]}': {fault}" if is_within else fault)
