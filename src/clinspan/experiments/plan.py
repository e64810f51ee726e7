"""A plan: the corpora, the systems to compare on them, and the tables and plots to make."""
# ruff: noqa: RUF012 (pydantic copies a mutable default)

from __future__ import annotations

import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, ValidationError, model_validator
from pydantic_core import ErrorDetails

from clinspan.core.errors import InputError, refuse_newer, suggest
from clinspan.model.recipe.base import Table
from clinspan.model.recipe.conventions import Conventions

FORMAT = 1
COLUMNS = ("entities", "labels", "negation", "cost", "attribute:NAME")

Name = Annotated[str, Field(pattern=r"^\w[\w.+-]*$")]
"""It becomes a file's name."""
Paths = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Overrides = dict[str, Any]
"""Recipe values, in tables or by dotted keys."""


class CorpusPlan(Table):
    title: str = ""
    train: Paths = []
    dev: Paths = []
    test: Paths = Field(min_length=1)
    format: str | None = None
    scheme: str = "custom"
    conventions: Conventions = Field(default_factory=Conventions)
    conventions_from: str | None = None
    """A recipe whose conventions for `scheme` apply, under those given here."""
    max_train: PositiveInt | None = None
    max_dev: PositiveInt | None = None
    negation: str = Field(default="polarity=negative", pattern=r"^[^=]+=.+$")
    unusual_only: list[str] = []
    """The attributes whose default value is neither tagged nor scored, as in NEAR's "negation only"."""
    set: Overrides = {}


class SystemPlan(Table):
    title: str = ""
    recipe: str | None = None
    model: str | None = None
    baseline: Literal["negex"] | None = None
    corpora: list[str] | None = None
    """The only corpora to run it on."""
    alongside: list[str] = []
    """Corpora that it learns at the same time, each with heads of its own."""
    set: Overrides = {}

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(kind is not None for kind in (self.recipe, self.model, self.baseline)) != 1:
            raise ValueError("give just one of 'recipe', 'model' and 'baseline'")
        for key in ("set", "alongside"):
            if getattr(self, key) and self.recipe is None:
                raise ValueError(f"'{key}' needs a 'recipe'")
        return self


class TablePlan(Table):
    title: str
    corpora: list[str] = []
    systems: list[str] = []
    """Here and in `corpora`, none means all."""
    columns: list[str] = Field(default=["entities", "cost"], min_length=1)


class PlotPlan(Table):
    name: Name
    title: str
    corpus: str
    axis: str
    systems: dict[str, float] = Field(min_length=1)
    """Each system's place on the axis."""
    logarithmic: bool = False
    attributes: list[str] = []


class Run(NamedTuple):
    corpus: str
    system: str
    seed: int

    def __str__(self) -> str:
        return f"{self.corpus}/{self.system}.{self.seed}"


class Plan(Table):
    format: int = FORMAT
    title: str = "Results"
    note: str = ""
    seeds: list[NonNegativeInt] = Field(default=[0], min_length=1)
    speed_words: PositiveInt = 5000
    set: Overrides = {}
    corpora: dict[Name, CorpusPlan] = Field(min_length=1)
    systems: dict[Name, SystemPlan] = Field(min_length=1)
    tables: list[TablePlan] = Field(default_factory=lambda: [TablePlan(title="Entities")])
    plots: list[PlotPlan] = []

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        for table in self.tables:
            _require("corpus", table.corpora, self.corpora)
            _require("system", table.systems, self.systems)
            _require("column", [name for name in table.columns if not name.startswith("attribute:")], COLUMNS)
        for plot in self.plots:
            _require("corpus", [plot.corpus], self.corpora)
            _require("system", plot.systems, self.systems)
        for system in self.systems.values():
            _require("corpus", [*(system.corpora or ()), *system.alongside], self.corpora)
        for run in self.runs():
            names = [run.corpus, *self.alongside(run)]
            if len({self.corpora[name].scheme for name in names}) < len(names):
                raise ValueError(f"{run.system} learns {', '.join(names)} together: give each a 'scheme' of its own")
        return self

    def alongside(self, run: Run) -> list[str]:
        """The other corpora that a run learns."""
        return [name for name in self.systems[run.system].alongside if name != run.corpus]

    def rows(self, table: TablePlan) -> Iterator[tuple[str, str]]:
        """The corpus and system of each row."""
        for corpus in table.corpora or self.corpora:
            for name in table.systems or self.systems:
                if corpus in (self.systems[name].corpora or (corpus,)):
                    yield corpus, name

    def repeats(self, corpus: str, system: str) -> list[Run]:
        """A run for each seed, or just one where nothing is trained."""
        return [Run(corpus, system, seed) for seed in (self.seeds if self.systems[system].recipe else [0])]

    def runs(self) -> list[Run]:
        """What the tables and plots need, in their order. Every row has its first seed before any has its second."""
        rows = [row for table in self.tables for row in self.rows(table)]
        rows += [(plot.corpus, system) for plot in self.plots for system in plot.systems]
        turns = {run: turn for row in rows for turn, run in enumerate(self.repeats(*row))}
        return sorted(turns, key=turns.__getitem__)


_GROUPS: dict[str, type[Table]] = {"corpora": CorpusPlan, "systems": SystemPlan, "tables": TablePlan, "plots": PlotPlan}


def load_plan(path: Path) -> Plan:
    tables = _read(path, ())
    try:
        for group in ("corpora", "systems"):
            if isinstance(tables.get(group), dict):
                tables[group] = _inherit(tables[group])
        return Plan.model_validate(tables)
    except ValidationError as error:
        raise InputError(f"{path}: " + "; ".join(map(_explain, error.errors()))) from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def dotted(overrides: Overrides) -> Overrides:
    """Tables within tables, as one table of dotted keys."""
    flat: Overrides = {}
    for key, value in overrides.items():
        nested = isinstance(value, dict) and value
        flat |= {f"{key}.{inner}": own for inner, own in dotted(value).items()} if nested else {key: value}
    return flat


def _read(path: Path, extending: tuple[Path, ...]) -> dict[str, Any]:
    """A file's tables. A plan of the first release may lay them over those of another, which it `extends`."""
    if path.resolve() in extending:
        raise InputError(f"{path}: the plan extends itself")
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{path}: not TOML in UTF-8: {error}") from None
    if isinstance(version := tables.get("format"), int):
        refuse_newer(path, version, FORMAT)
    if "extends" not in tables:
        return tables
    return _merge(_read(path.parent / str(tables.pop("extends")), (*extending, path.resolve())), tables)


def _merge(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merge(under.get(key), value) for key, value in over.items()}


def _inherit(entries: dict[str, Any]) -> dict[str, Any]:
    """An entry with `like` takes the keys that it lacks from that earlier entry, and adds its `set` to that one's."""
    whole: dict[str, Any] = {}
    for name, entry in entries.items():
        if isinstance(entry, dict) and "like" in entry:
            like = str(entry.pop("like"))
            _require("earlier entry", [like], [key for key, value in whole.items() if isinstance(value, dict)])
            sets = [own.get("set", {}) for own in (whole[like], entry)]
            entry = whole[like] | {"title": ""} | entry
            if all(isinstance(own, dict) for own in sets):
                entry["set"] = dotted(sets[0]) | dotted(sets[1])
        whole[name] = entry
    return whole


def _require(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"there is no {kind} '{name}'; {suggest(name, known)}")


def _explain(error: ErrorDetails) -> str:
    place = [str(part) for part in error["loc"]]
    key = ".".join(place)
    if error["type"] == "extra_forbidden":
        table = Plan if len(place) == 1 else _GROUPS[place[0]] if len(place) == 3 else Conventions
        return f"unknown key '{key}'; {suggest(place[-1], table.model_fields)}"
    if error["type"] == "missing":
        return f"the key '{key}' is missing"
    return (f"bad value for {key}: " if key else "") + error["msg"].removeprefix("Value error, ")
