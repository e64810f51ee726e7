"""Doing the runs of a plan that have no result yet."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from rich.console import Console

from clinspan.core.atomic import remove, replacing
from clinspan.core.errors import ClinspanError, InputError, needs_extra, suggest
from clinspan.core.version import __version__
from clinspan.experiments.corpora import DataFolder, Dataset
from clinspan.experiments.measuring import measure_model, measure_negex, processor
from clinspan.experiments.plan import Overrides, Plan, Run, dotted
from clinspan.experiments.results import Result, Results
from clinspan.experiments.tables import write_tables
from clinspan.model.bundle import MANIFEST, Bundle
from clinspan.model.recipe import Recipe, load_recipe
from clinspan.training.corpora import Splits
from clinspan.training.monitor import Monitor
from clinspan.training.run import check_attributes, train


@dataclass(frozen=True)
class _Job:
    run: Run
    dataset: Dataset
    alongside: list[Dataset]
    system: Recipe | Bundle | None
    """None is NegEx."""
    settings: dict[str, Any]
    """All that decides the result."""


@dataclass(frozen=True, kw_only=True)
class Runner:
    plan: Plan
    home: Path
    """The plan's folder, where its recipes are looked for first."""
    data: Path
    results: Results
    overrides: Sequence[str]
    keep_models: bool
    console: Console

    @property
    def _work(self) -> Path:
        """Checkpoints, models and cached vectors derive from the notes, so they lie apart from the results."""
        folder = self.results.folder.resolve()
        return folder.with_name(f"{folder.name}.partial")

    def do(self, runs: Sequence[Run]) -> None:
        """Every run is checked before the first starts, so that a slip does not end a plan after hours."""
        folder = DataFolder(self.data, self._say)
        names = dict.fromkeys(name for run in runs for name in (run.corpus, *self.plan.alongside(run)))
        datasets = {name: folder.dataset(name, self.plan.corpora[name]) for name in names}
        jobs = [self._job(run, datasets) for run in runs]
        jobs = [job for job in jobs if not self._is_finished(job)]
        self._check_dependencies(jobs)
        self._say(f"{len(runs)} runs, of which {len(runs) - len(jobs)} are finished")
        for number, job in enumerate(jobs, 1):
            self._say(f"run {number}/{len(jobs)}: {job.run}")
            self._do(job)
            write_tables(self.plan, self.results)
        if all(self.results.path(run).exists() for run in self.plan.runs()):
            remove(self._work)
        elif self._work.exists():
            self._say(f"{self._work} is kept for the plan's other runs; it derives from the notes")

    def _job(self, run: Run, datasets: Mapping[str, Dataset]) -> _Job:
        row, dataset = self.plan.systems[run.system], datasets[run.corpus]
        alongside = {name: datasets[name] for name in self.plan.alongside(run)}
        settings = _data_settings(dataset)
        if alongside:
            settings["alongside"] = {name: _data_settings(own) for name, own in alongside.items()}
        system: Recipe | Bundle | None = None
        try:
            self._check_attributes(run, dataset)
            if row.recipe is not None:
                _check_alongside(dataset, alongside)
                system = self._recipe(row.recipe, run, dataset, alongside.values())
                tables = system.model_dump(mode="json", exclude_defaults=True, exclude={"schemes"})
                settings["recipe"] = _without_folders(tables)
            elif row.model is not None:
                system = Bundle.open(None if row.model == "default" else self._expand(row.model))
                settings["model"] = {"fingerprint": system.fingerprint, "scheme": _scheme_name(system, dataset)}
            else:
                settings["baseline"] = {"name": row.baseline, "negation": dataset.plan.negation}
        except ClinspanError as error:
            raise type(error)(f"{run}: {error}") from None
        return _Job(run, dataset, [*alongside.values()], system, settings)

    def _recipe(self, name: str, run: Run, dataset: Dataset, alongside: Iterable[Dataset]) -> Recipe:
        if not dataset.train:
            raise InputError("the corpus has no 'train' data")
        untagged = {f"attributes.each.{attribute}.tag_default": False for attribute in dataset.plan.unusual_only}
        layers = self.plan.set, untagged, dataset.plan.set, self.plan.systems[run.system].set
        overrides = [*self._overrides(layers), *self.overrides, f"training.seed={run.seed}"]
        source = self.home / name if (self.home / name).is_file() else name
        schemes = {own.plan.scheme: own.conventions for own in (dataset, *alongside)}
        recipe = load_recipe(source, overrides).model_copy(update={"schemes": schemes})
        check_attributes(recipe, [dataset.scheme])
        return recipe

    def _overrides(self, layers: Iterable[Overrides]) -> Iterable[str]:
        for layer in layers:
            for key, value in dotted(layer).items():
                value = self._expand(value) if isinstance(value, str) else value
                yield f"{key}={value if key == 'transformer' else json.dumps(value, ensure_ascii=False, default=str)}"

    def _expand(self, text: str) -> str:
        return text.replace("{data}", str(self.data.resolve()))

    def _check_attributes(self, run: Run, dataset: Dataset) -> None:
        known = {attribute.name: attribute.values for attribute in dataset.scheme.attributes}
        tables = [table for table in self.plan.tables if run[:2] in self.plan.rows(table)]
        columns = [column for table in tables for column in table.columns]
        wanted = [*dataset.plan.unusual_only, *(dataset.conventions.attributes or ()), *dataset.conventions.values]
        wanted += [column.partition(":")[2] for column in columns if ":" in column]
        wanted += [name for plot in self.plan.plots if plot.corpus == run.corpus for name in plot.attributes]
        negation, _, negated = dataset.plan.negation.partition("=")
        needs_negation = "negation" in columns or self.plan.systems[run.system].baseline
        for name in [*wanted, negation] if needs_negation else wanted:
            if name not in known:
                raise InputError(f"the corpus has no attribute '{name}'; {suggest(name, known)}")
        if needs_negation and negated not in known[negation]:
            raise InputError(f"negation: '{negation}' has no value '{negated}'; {suggest(negated, known[negation])}")

    def _check_dependencies(self, jobs: Sequence[_Job]) -> None:
        if any(job.system is None for job in jobs):
            with needs_extra("experiments", "the NegEx baseline"):
                import_module("clinspan.experiments.negex")
        embeddings = [own for job in jobs if isinstance(job.system, Recipe) for own in job.system.embeddings.values()]
        for path in {getattr(own, key, None) for own in embeddings for key in ("path", "options")}:
            if path and not Path(path).expanduser().exists():
                raise InputError(f"{path}: no such file or folder, which a recipe names for an embedding")
        for config in {own.name: own for own in embeddings if own.kind == "transformer"}.values():
            import_module("clinspan.nn.embeddings.transformer").create(config, Counter())

    def _is_finished(self, job: _Job) -> bool:
        stored = self.results.read(job.run)
        settings = {"alongside": None} | job.settings
        if stored and (changed := [key for key, value in settings.items() if stored.get(key) != value]):
            raise InputError(
                f"{self.results.path(job.run)} is the result of other settings ({', '.join(changed)}): "
                "delete it to repeat the run, or name another output folder"
            )
        return stored is not None

    def _do(self, job: _Job) -> None:
        dataset, cache = job.dataset, self._work / "cache"
        self._work.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Named by its settings, a model is never taken for that of a run which has changed since.
        model = self._work / f"{job.run}.{hashlib.sha256(json.dumps(job.settings).encode()).hexdigest()[:12]}"
        result: Result = job.settings | {"clinspan": __version__, "processor": processor()}
        if job.system is None:
            result |= measure_negex(dataset, self.plan.speed_words)
        else:
            if isinstance(job.system, Recipe) and not (model / MANIFEST).exists():
                data = {
                    own.plan.scheme: Splits(own.train, own.dev, [Path(path).name for path in own.plan.train])
                    for own in (dataset, *job.alongside)
                }
                train(job.system, data, model, Monitor(self.console), cache=cache)
            bundle = job.system if isinstance(job.system, Bundle) else Bundle.open(model)
            scheme = bundle.manifest.scheme(_scheme_name(bundle, dataset))
            if bundle is not job.system:
                result["training"] = bundle.manifest.training | bundle.manifest.scores[scheme.name]
            result |= measure_model(bundle, scheme, dataset, self.plan.speed_words, cache)
        if self.keep_models and model.exists():
            with replacing(self.results.folder / f"{job.run}.model") as draft:
                model.rename(draft)
        self.results.write(job.run, result)
        remove(model)

    def _say(self, message: str) -> None:
        self.console.print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)


def _data_settings(dataset: Dataset) -> dict[str, Any]:
    return {"data": dataset.census(), "conventions": dataset.conventions.model_dump(exclude_defaults=True)}


def _check_alongside(dataset: Dataset, alongside: Mapping[str, Dataset]) -> None:
    """Corpora are split each by itself, so one may train on what another tests."""
    scored = {document.text for document in dataset.test}
    for name, other in alongside.items():
        if not other.train:
            raise InputError(f"alongside: the corpus '{name}' has no 'train' data")
        if shared := [document.id for document in other.train if document.text in scored]:
            raise InputError(f"alongside: '{name}' trains on {len(shared)} of the test documents, such as {shared[0]}")


def _scheme_name(bundle: Bundle, dataset: Dataset) -> str:
    """The corpus's scheme if the plan names one, and otherwise the model's default."""
    return bundle.manifest.scheme(dataset.plan.scheme if "scheme" in dataset.plan.model_fields_set else None).name


def _without_folders(value: Any) -> Any:
    """A recipe's values with each path cut to its last name, so that a result reads the same on any machine."""
    if isinstance(value, dict):
        return {key: Path(own).name if _is_path(key, own) else _without_folders(own) for key, own in value.items()}
    return value


def _is_path(key: str, value: Any) -> bool:
    # A transformer's name is a path only if it is not a hub name.
    return isinstance(value, str) and (key in ("path", "options") or (key == "name" and Path(value).is_dir()))
