"""Loading a model and tagging with it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from clinspan.core.document import Document
from clinspan.core.errors import needs_extra
from clinspan.core.resources import DEFAULT_MODEL
from clinspan.core.scheme import Scheme
from clinspan.model.bundle import GRAPH, Bundle, ModelPath
from clinspan.model.features import FeatureStack
from clinspan.model.onnx_backend import OnnxBackend
from clinspan.pipeline.annotator import Annotator, Backend


def load(model: ModelPath = None, *, scheme: str | None = None, threads: int = 1) -> Tagger:
    """The tagger in a model folder, by default the one that ships with clinspan.

    `threads` speeds up one note at some cost in CPU time; for many notes, more processes do better.
    """
    return Tagger(Bundle.open(model), scheme=scheme, threads=threads)


class Tagger:
    """Made by `load`. Threads may share one, and it can be sent to another process on the same machine."""

    def __init__(self, bundle: Bundle, *, scheme: str | None = None, threads: int = 1) -> None:
        manifest = bundle.manifest
        self._bundle, self._threads = bundle, threads
        self._scheme = manifest.scheme(scheme)
        self._annotators = load_annotators(bundle, threads)

    @property
    def scheme(self) -> Scheme:
        """The scheme that is used where a call names none."""
        return self._scheme

    @property
    def schemes(self) -> dict[str, Scheme]:
        return {name: annotator.scheme for name, annotator in self._annotators.items()}

    def __call__(self, note: str | Document, *, scheme: str | None = None, keep_spans: bool = False) -> Document:
        """A new document with the note's entities.

        With `keep_spans` the document's own spans and labels stay, and only their attributes are predicted.
        """
        document = Document(note) if isinstance(note, str) else note
        if not isinstance(document, Document):
            raise TypeError(f"expected a string or a Document, got {type(note).__name__}")
        annotator = self._annotators[self._bundle.manifest.scheme(scheme or self._scheme.name).name]
        document.check_length()
        if keep_spans:
            document.check_offsets()
        entities = annotator.describe(document.text, document.entities) if keep_spans else annotator.find(document.text)
        return replace(document, entities=entities, meta=dict(document.meta), extra=dict(document.extra))

    def pipe(
        self, notes: Iterable[str | Document], *, scheme: str | None = None, keep_spans: bool = False
    ) -> Iterator[Document]:
        """Tag notes lazily and in order."""
        if isinstance(notes, str):
            raise TypeError("pipe takes many notes; for one, call the tagger itself")
        return (self(note, scheme=scheme, keep_spans=keep_spans) for note in notes)

    def __reduce__(self) -> tuple[Any, ...]:
        folder = None if self._bundle.folder == DEFAULT_MODEL else self._bundle.folder.resolve()
        return partial(load, scheme=self._scheme.name, threads=self._threads), (folder,)


def load_annotators(bundle: Bundle, threads: int = 1) -> dict[str, Annotator]:
    """One for each scheme, over one shared back end."""
    manifest = bundle.manifest
    features = FeatureStack.load(manifest.recipe, bundle.folder)
    backend: Backend
    if GRAPH in manifest.files:
        backend = OnnxBackend(bundle, threads)
    else:
        with needs_extra("train", f"the model in {bundle.folder}, which runs on torch,"):
            from clinspan.nn.backend import TorchBackend
            from clinspan.nn.storage import load_network

            backend = TorchBackend(load_network(bundle, features))
    return {
        scheme.name: Annotator(
            features, backend, scheme, index, manifest.recipe.attributes, manifest.calibration.get(scheme.name)
        )
        for index, scheme in enumerate(manifest.schemes)
    }
