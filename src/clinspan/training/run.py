"""One training run, from annotated documents to a model folder."""

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from clinspan.core.atomic import check_writable
from clinspan.core.errors import InputError, RecipeError, suggest
from clinspan.core.scheme import Scheme
from clinspan.model.bundle import MANIFEST, Bundle, Manifest
from clinspan.model.features import FeatureStack
from clinspan.model.recipe import Recipe
from clinspan.nn.cache import caching
from clinspan.nn.network import Network
from clinspan.training.checkpoint import Checkpoints, as_begun
from clinspan.training.corpora import Splits, prepare_corpus, word_counts
from clinspan.training.distilling.course import enrol
from clinspan.training.distilling.student import student_recipe
from clinspan.training.finetune import extend
from clinspan.training.finishing import dev_scores, find_corrections, finish
from clinspan.training.loop import fit
from clinspan.training.monitor import Monitor
from clinspan.training.tasks import Corpus, Supervised, Task
from clinspan.training.warm_start import warm_start


def train(
    recipe: Recipe,
    data: Mapping[str, Splits],
    output: Path,
    monitor: Monitor,
    base: Bundle | None = None,
    cache: Path | None = None,
    start: Bundle | None = None,
    teacher: Bundle | None = None,
) -> Manifest:
    """Train a model, from scratch or from the weights of `start`, or fine-tune `base`.

    With a `teacher`, the model is its student. The first scheme in `data` becomes the default.

    The run's state lies in `OUTPUT.partial` until it ends, and the same call resumes it. So do the vectors of frozen
    embeddings, unless `cache` names a folder for them, which runs may share and the caller must remove.
    """
    output = output.resolve()
    sources = [bundle for bundle in (base or start, teacher) if bundle]
    _check_output(output, sources)
    if teacher:
        recipe = student_recipe(recipe, teacher.manifest)
    elif recipe.student and not sources:
        raise RecipeError("the recipe's table 'student' needs --teacher")
    partial = output.with_name(f"{output.name}.partial")
    asked, recipe = recipe, as_begun(recipe, partial)
    device = _device(recipe.training.device)
    known = [scheme.name for scheme in base.manifest.schemes] if base else []
    corpora = [
        prepare_corpus(name, own.train, own.dev, recipe, monitor.say, known=name in known)
        for name, own in data.items()
        if own.train or not teacher
    ]
    if not teacher:
        check_attributes(recipe, [corpus.scheme for corpus in corpora])
    torch.manual_seed(recipe.training.seed)
    tasks: list[Task]
    if teacher:
        features, network, corpora, tasks = enrol(teacher, start, data, corpora, recipe, device, monitor.say)
        schemes = [corpus.scheme for corpus in corpora]
    elif base is None:
        schemes = [corpus.scheme for corpus in corpora]
        features, network = warm_start(start, recipe, schemes) if start else _create(recipe, corpora)
        tasks = [Supervised(corpus, index, network, features, recipe) for index, corpus in enumerate(corpora)]
    else:
        features, network, schemes, corpora, tasks = extend(base, corpora, recipe, monitor.say)
    corrections = find_corrections(base, corpora) if base else None
    calibration = original.manifest.calibration if (original := base or teacher) else {}
    manifest = Manifest(
        recipe=recipe,
        schemes=schemes,
        default_scheme=corpora[0].scheme.name,
        calibration={scheme.name: calibration[scheme.name] for scheme in schemes if scheme.name in calibration},
        data={corpus.scheme.name: _census(corpus, data[corpus.scheme.name]) for corpus in corpora},
    )

    def score_dev() -> dict[str, float]:
        scores = dev_scores(network, features, manifest, corpora, corrections)
        return {f"{name} {measure}": value for name, own in scores.items() for measure, value in own.items()}

    checkpoints = Checkpoints(partial, _fingerprint(asked, corpora, data, base or start, teacher), network.to(device))
    resumed = any(partial.glob("*.safetensors"))
    with monitor, caching(network, recipe, cache or partial) as cached:
        started = time.process_time()
        progress = fit(network, tasks, recipe, score_dev, checkpoints, monitor)
        cpu_seconds = time.process_time() - started
    embedding_seconds = sum(own.cpu_seconds for own in cached)
    manifest.training = {
        "epochs": progress.epoch,
        "best_epoch": progress.best_epoch,
        "seconds": round(progress.seconds),
        # These two cover the time since the run last resumed.
        "cpu_seconds": round(cpu_seconds - embedding_seconds, 1),
        "frozen_embedding_cpu_seconds": round(embedding_seconds, 1),
        "resumed": resumed,
    }
    if origin := base or start:
        manifest.training["base"] = origin.fingerprint
    if teacher:
        manifest.training["teacher"] = teacher.fingerprint
    manifest = finish(network, features, manifest, corpora, output, monitor.say, corrections)
    checkpoints.remove()
    return manifest


def _create(recipe: Recipe, corpora: Sequence[Corpus]) -> tuple[FeatureStack, Network]:
    words = word_counts((document for corpus in corpora for document in corpus.train), recipe.tokens.rules)
    return Network.create(recipe, [corpus.scheme for corpus in corpora], words)


def _check_output(output: Path, sources: Sequence[Bundle]) -> None:
    if any(output == source.folder.resolve() for source in sources):
        raise InputError(
            f"{output} is the model that training starts from, which is never overwritten: name another output"
        )
    check_writable(output)
    if not output.exists():
        return
    files = {path.relative_to(output).as_posix() for path in output.rglob("*") if not path.is_dir()}
    try:
        own = {MANIFEST, *json.loads((output / MANIFEST).read_bytes())["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        own = set()
    if not output.is_dir() or files - own:
        raise InputError(f"{output} holds files that are no part of a model: name a new folder")


def check_attributes(recipe: Recipe, schemes: Sequence[Scheme]) -> None:
    known = [attribute.name for scheme in schemes for attribute in scheme.attributes]
    for key, names in (("weights", recipe.attributes.weights), ("each", recipe.attributes.each)):
        for name in names:
            if name not in known and name not in recipe.attributes.optional:
                raise RecipeError(f"attributes.{key}: the corpus has no attribute '{name}'; {suggest(name, known)}")


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError):
        raise RecipeError(f"training.device: there is no device '{name}' here") from None


def _census(corpus: Corpus, splits: Splits) -> dict[str, object]:
    spans = sum(len(document.entities) for document in corpus.train)
    labelled = {"documents": len(corpus.train), "spans": spans} if splits.train else {}
    text = {"text_documents": len(splits.text)} if splits.text else {}
    return {"sources": splits.sources, **labelled, **text, "dev_documents": len(corpus.dev)}


def _fingerprint(
    recipe: Recipe, corpora: Sequence[Corpus], data: Mapping[str, Splits], base: Bundle | None, teacher: Bundle | None
) -> str:
    """Of all that decides a run's course. Defaults are left out, so that a later release's new keys change nothing."""
    unlearned: dict[str, Any] = {"training": {"device"}, "decoding": True, "export": True}
    settings = recipe.model_dump(mode="json", exclude_defaults=True, exclude=unlearned)
    digest = hashlib.sha256(json.dumps([settings, base and base.fingerprint], sort_keys=True).encode())
    for corpus in corpora:
        for document in (*corpus.train, *corpus.dev):
            spans = [(entity.start, entity.end, entity.label, entity.attributes) for entity in document.entities]
            digest.update(json.dumps([corpus.scheme.name, document.text, spans]).encode())
            if recipe.relations or document.unannotated:
                relations = [(relation.label, relation.head, relation.child) for relation in document.relations or ()]
                digest.update(json.dumps([document.relations is None, relations, document.unannotated]).encode())
    for name, splits in data.items() if teacher else ():
        digest.update(json.dumps([name, teacher and teacher.fingerprint]).encode())
        for document in splits.text:
            digest.update(json.dumps([document.text, [(own.start, own.end) for own in document.entities]]).encode())
    return digest.hexdigest()
