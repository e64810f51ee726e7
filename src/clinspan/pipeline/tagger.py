"""Loading a model and tagging with it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from clinspan.core.document import Document
from clinspan.core.scheme import Scheme
from clinspan.model.bundle import ModelPath
from clinspan.pipeline.rules.checking import Rules
from clinspan.pipeline.rules.file import RuleFile, RulesPath
from clinspan.pipeline.settings import Settings
from clinspan.pipeline.stages import load_pipelines
from clinspan.pipeline.vocabularies import Vocabularies, VocabularyPaths, terminology_of


def load(
    model: ModelPath = None,
    *,
    scheme: str | None = None,
    rules: RulesPath = None,
    vocabulary: VocabularyPaths = None,
    threads: int = 1,
) -> Tagger:
    """The tagger in a model folder, or one that ships with clinspan: the default, or `"fast"`.

    `rules` is a TOML file of your own terms, headings and cues, which overrule the model.
    `vocabulary` is your own table of codes and names or a folder from OHDSI's Athena, or a list of them.
    `threads` speeds up one note at some cost in CPU time; for many notes, more processes do better.
    """
    settings = Settings(
        model=None if model is None else Path(model),
        scheme=scheme,
        rules=RuleFile.read(rules),
        vocabulary=Vocabularies.read(vocabulary),
    )
    return Tagger(settings, threads=threads)


class Tagger:
    """Made by `load`. Threads may share one, and it can be sent to another process on the same machine."""

    def __init__(self, settings: Settings, *, threads: int = 1) -> None:
        self._settings, self._threads = settings, threads
        self._scheme = settings.chosen_scheme
        terminology = terminology_of(settings.vocabulary)
        rules = Rules(settings.rules, self._scheme, terminology) if settings.rules else None
        self._pipelines = load_pipelines(settings.bundle, threads, rules=rules, terminology=terminology)

    @property
    def scheme(self) -> Scheme:
        """The scheme that is used where a call names none."""
        return self._scheme

    @property
    def schemes(self) -> dict[str, Scheme]:
        return {name: pipeline.model.scheme for name, pipeline in self._pipelines.items()}

    def __call__(self, note: str | Document, *, scheme: str | None = None, keep_spans: bool = False) -> Document:
        """A new document with the note's entities.

        With `keep_spans` the document's own spans and labels stay, and all else is predicted for them.
        """
        document = Document(note) if isinstance(note, str) else note
        if not isinstance(document, Document):
            raise TypeError(f"expected a string or a Document, got {type(note).__name__}")
        pipeline = self._pipelines[self._settings.bundle.manifest.scheme(scheme or self._scheme.name).name]
        document.check_length()
        if keep_spans := keep_spans or self._settings.keep_spans:
            document.check_offsets()
        return pipeline(document, keep_spans=keep_spans)

    def pipe(
        self, notes: Iterable[str | Document], *, scheme: str | None = None, keep_spans: bool = False
    ) -> Iterator[Document]:
        """Tag notes lazily and in order."""
        if isinstance(notes, str):
            raise TypeError("pipe takes many notes; for one, call the tagger itself")
        return (self(note, scheme=scheme, keep_spans=keep_spans) for note in notes)

    def __reduce__(self) -> tuple[Any, ...]:
        folder = self._settings.model and self._settings.bundle.folder.resolve()
        return partial(Tagger, threads=self._threads), (replace(self._settings, model=folder),)
