"""A plan's corpus, read from the data folder."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from clinspan.core.document import Document
from clinspan.core.errors import InputError, RecordError, suggest
from clinspan.core.scheme import Scheme
from clinspan.experiments.plan import CorpusPlan
from clinspan.io.base import ReadOptions
from clinspan.io.reading import read_documents
from clinspan.model.recipe import load_recipe
from clinspan.model.recipe.conventions import Conventions


@dataclass(frozen=True)
class Dataset:
    plan: CorpusPlan
    conventions: Conventions
    train: list[Document]
    dev: list[Document]
    """These two are as they were read, since training applies the conventions itself."""
    test: list[Document]
    scheme: Scheme

    def census(self) -> dict[str, Any]:
        """Counts, and a hash that changes with any document."""
        splits = {"train": self.train, "dev": self.dev, "test": self.test}
        digest = hashlib.sha256()
        for name, documents in splits.items():
            for document in documents:
                spans = [(e.start, e.end, e.label, sorted(e.attributes.items())) for e in document.entities]
                digest.update(json.dumps([name, document.text, spans]).encode())
        counts = {name: {"documents": len(own), "words": words(own)} for name, own in splits.items()}
        return counts | {"sha256": digest.hexdigest()}


def words(documents: Sequence[Document]) -> int:
    return sum(len(document.text.split()) for document in documents)


class DataFolder:
    """Reads each file once, however many of a plan's corpora name it."""

    def __init__(self, folder: Path, notice: Callable[[str], None]) -> None:
        self._folder, self._notice = folder, notice
        self._read: dict[tuple[str, str | None], list[Document]] = {}

    def dataset(self, name: str, plan: CorpusPlan) -> Dataset:
        conventions = plan.conventions
        if plan.conventions_from:
            schemes = load_recipe(plan.conventions_from).schemes
            if plan.scheme not in schemes:
                raise InputError(
                    f"corpora.{name}: {plan.conventions_from} has no scheme '{plan.scheme}'; "
                    + suggest(plan.scheme, schemes)
                )
            conventions = schemes[plan.scheme].model_copy(update=conventions.model_dump(exclude_unset=True))
        train = _sample(self._documents(plan.train, plan.format), plan.max_train)
        dev = _sample(self._documents(plan.dev, plan.format), plan.max_dev)
        test = [conventions.apply(document) for document in self._documents(plan.test, plan.format)]
        for document in test:
            try:
                document.check_length()
                document.check_offsets()
            except RecordError as error:
                raise InputError(f"corpora.{name}: test document {document.id}: {error}") from None
        if not any(document.entities for document in test):
            raise InputError(f"corpora.{name}: the test data has no annotated spans to score against")
        scheme = conventions.scheme(plan.scheme, [*map(conventions.apply, train)] or test)
        return Dataset(plan, conventions, train, dev, test, scheme)

    def _documents(self, paths: Sequence[str], format_name: str | None) -> list[Document]:
        for path in paths:
            if (path, format_name) not in self._read:
                options = ReadOptions(format=format_name, notice=self._notice)
                self._read[path, format_name] = list(read_documents([self._folder / path], options))
        return [document for path in paths for document in self._read[path, format_name]]


def _sample(documents: list[Document], limit: int | None) -> list[Document]:
    """The same for every system and seed. A smaller sample lies within a larger one."""
    if limit is None or limit >= len(documents):
        return documents
    return Random(0).sample(documents, len(documents))[:limit]
