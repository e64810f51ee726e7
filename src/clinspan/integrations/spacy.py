"""The spaCy component `clinspan`.

spaCy imports this module for every pipeline, whether it has the component or not, so the tagger is imported on use.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from clinspan.core.atomic import replacing
from clinspan.core.document import Document, Entity
from clinspan.core.errors import InputError, suggest
from clinspan.core.meanings import Meaning

if TYPE_CHECKING:
    from clinspan.pipeline.rules.file import RuleFile
    from clinspan.pipeline.tagger import Tagger
    from clinspan.pipeline.vocabularies import Vocabularies

# The flags of medspaCy's ConText, and the meanings that raise each.
_MEDSPACY = {
    "is_negated": {Meaning.NEGATED},
    "is_uncertain": {Meaning.POSSIBLE},
    "is_hypothetical": {Meaning.HYPOTHETICAL, Meaning.PROPOSED},
    "is_historical": {Meaning.HISTORICAL},
    "is_family": {Meaning.OTHER},
}
# The extension of each of an entity's fields. medspaCy has taken the name `section`.
_FACTS = {"codes": "codes", "drug_class": "drug_class", "value": "value", "section_name": "section"}
_TIES = "clinspan_ties"
"""Each relation of a span, as plain data, since spaCy can store no span in an extension."""
_CHILDREN, _HEADS = "details", "describes"
_SAVED_RULES = "rules.toml"
_SAVED_VOCABULARIES = "vocabularies"


class Component:
    def __init__(
        self,
        model: str | None,
        scheme: str | None,
        keep_spans: bool,
        spans_key: str,
        source: str | None,
        rules: str | None = None,
        vocabulary: str | list[str] | None = None,
    ):
        from clinspan.model.bundle import model_folder

        if source is not None and not keep_spans:
            raise InputError("'source' names the spans to keep: set 'keep_spans' too")
        self._scheme, self._keep_spans, self._spans_key, self._source = scheme, keep_spans, spans_key, source
        self._folder = model_folder(model).resolve()
        self._rules_path = None if rules is None else Path(rules).resolve()
        given = [vocabulary] if isinstance(vocabulary, str) else vocabulary or []
        self._vocabulary_paths = [Path(path).resolve() for path in given]
        # A saved pipeline is built from its old settings first, and only then told where its own copy of the model is.
        if self._folder.is_dir():
            self._declare_extensions()

    @cached_property
    def _rules(self) -> "RuleFile | None":
        from clinspan.pipeline.rules.file import RuleFile

        return RuleFile.read(self._rules_path)

    @cached_property
    def _vocabulary(self) -> "Vocabularies | None":
        from clinspan.pipeline.vocabularies import Vocabularies

        return Vocabularies.read(self._vocabulary_paths)

    @cached_property
    def tagger(self) -> "Tagger":
        from clinspan.pipeline.settings import Settings
        from clinspan.pipeline.tagger import Tagger

        self._declare_extensions()
        tagger = Tagger(
            Settings(
                model=self._folder,
                scheme=self._scheme,
                keep_spans=self._keep_spans,
                rules=self._rules,
                vocabulary=self._vocabulary,
            )
        )
        tagger.scheme.warn_of_unknown_values()
        return tagger

    def __call__(self, doc: Doc) -> Doc:
        text = doc.text
        if self._keep_spans:
            spans = [span for span in self._given(doc) if len(span)]
            given = [Entity(s.start_char, s.end_char, text[s.start_char : s.end_char], s.label_) for s in spans]
            document = self.tagger(Document(text, entities=given))
            placed = [(span, [entity]) for span, entity in zip(spans, document.entities, strict=True)]
        else:
            document = self.tagger(text)
            placed = _align(doc, document.entities)
            spans = [span for span, _ in placed]
            taken = {token.i for span in spans for token in span}
            earlier = [span for span in doc.ents if taken.isdisjoint(range(span.start, span.end))]
            doc.ents = filter_spans(spans) + earlier
        for span, (entity, *merged) in placed:
            self._describe(span, entity, merged)
        if self._spans_key != self._source:
            doc.spans[self._spans_key] = spans
        _tie(document, placed)
        doc.spans[f"{self._spans_key}_sections"] = _sections(doc, document)
        doc._.clinspan = {
            name: None if facts is None else [fact.to_dict() for fact in facts]
            for name, facts in (("relations", document.relations), ("sections", document.sections))
        }
        return doc

    def to_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> None:
        """The model, rules and vocabularies go with the pipeline, which then gives the same results elsewhere."""
        from clinspan.model.bundle import MANIFEST, Bundle
        from clinspan.pipeline.vocabularies import source_files

        with replacing(Path(path)) as draft:
            for name in (MANIFEST, *Bundle.open(self._folder).manifest.files):
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self._folder / name, draft / name)
            if self._rules:
                (draft / _SAVED_RULES).write_text(self._rules.content, encoding="utf-8")
            for number, source in enumerate(self._vocabulary_paths):
                for file in source_files(source):
                    copy = draft / _SAVED_VOCABULARIES / f"{number:03}" / file.relative_to(source.parent)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)

    def from_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> "Component":
        self._folder = Path(path).resolve()
        self._rules_path = saved if (saved := self._folder / _SAVED_RULES).exists() else None
        self._vocabulary_paths = sorted(self._folder.glob(f"{_SAVED_VOCABULARIES}/*/*"))
        for loaded in "tagger", "_rules", "_vocabulary":
            self.__dict__.pop(loaded, None)
        self._declare_extensions()
        return self

    def _declare_extensions(self) -> None:
        """Apart from loading the model, because the parent of `nlp.pipe`'s processes reads results but tags nothing."""
        from clinspan.model.bundle import read_manifest

        attributes = read_manifest(self._folder).scheme(self._scheme).attributes
        defaults = dict.fromkeys(["clinspan", _TIES, *_FACTS, *(a.name for a in attributes)]) | dict.fromkeys(
            _MEDSPACY, False
        )
        for name, default in defaults.items():
            if not Span.has_extension(name):
                Span.set_extension(name, default=default)
        for side in (_CHILDREN, _HEADS):
            if not Span.has_extension(side):
                Span.set_extension(side, getter=partial(_tied, side))
        if not Doc.has_extension("clinspan"):
            Doc.set_extension("clinspan", default=None)

    def _given(self, doc: Doc) -> Iterable[Span]:
        if self._source is None:
            return doc.ents
        if self._source not in doc.spans:
            raise InputError(f"the document has no span group '{self._source}'; {suggest(self._source, doc.spans)}")
        return doc.spans[self._source]

    def _describe(self, span: Span, entity: Entity, merged: list[Entity]) -> None:
        span._.clinspan = entity.to_dict() | {"present": self.tagger.scheme.is_present(entity)}
        if merged:
            span._.clinspan["merged"] = [other.to_dict() for other in merged]
        for name, field in _FACTS.items():
            if field in span._.clinspan:
                span._.set(name, span._.clinspan[field])
        for name, value in entity.attributes.items():
            span._.set(name, value)
        scheme = self.tagger.scheme
        meant = scheme.meanings_of(entity)
        judged = {m for name, values in scheme.meanings.items() if name in entity.attributes for m in values.values()}
        for flag, causes in _MEDSPACY.items():
            # A flag that this scheme knows nothing of stays as an earlier component set it.
            if causes & (judged | meant):
                span._.set(flag, bool(causes & meant))


def _align(doc: Doc, entities: Iterable[Entity]) -> list[tuple[Span, list[Entity]]]:
    """A span that cuts one of spaCy's tokens grows to take the whole token.

    spaCy keeps a span's extensions by its place, so entities that grow to the same place must share one span.
    """
    placed: dict[tuple[int, int], tuple[Span, list[Entity]]] = {}
    for entity in entities:
        span = doc.char_span(entity.start, entity.end, entity.label, alignment_mode="expand")
        assert span is not None
        placed.setdefault((span.start, span.end), (span, []))[1].append(entity)
    return list(placed.values())


def _tie(document: Document, placed: list[tuple[Span, list[Entity]]]) -> None:
    spans = {(entity.start, entity.end): span for span, entities in placed for entity in entities}
    for span in spans.values():
        span._.set(_TIES, [])
    for relation in document.relations or ():
        head, child = spans.get(relation.head), spans.get(relation.child)
        if head and child:
            for side, own, other in ((_CHILDREN, head, child), (_HEADS, child, head)):
                own._.get(_TIES).append([side, relation.label, other.start_char, other.end_char, other.label_])


def _tied(side: str, span: Span) -> dict[str, list[Span | None]]:
    """The spans at the other end of this one's relations, by the relation's label."""
    found = defaultdict(list)
    for own_side, relation, start, end, label in span._.get(_TIES) or ():
        if own_side == side:
            found[relation].append(span.doc.char_span(start, end, label, alignment_mode="expand"))
    return dict(found)


def _sections(doc: Doc, document: Document) -> list[Span]:
    spans = (doc.char_span(s.start, s.end, s.name or "", alignment_mode="expand") for s in document.sections or ())
    return [span for span in spans if span]


@Language.factory(
    "clinspan",
    assigns=["doc.ents", "doc.spans"],
    default_config={
        "model": None,
        "scheme": None,
        "keep_spans": False,
        "spans_key": "clinspan",
        "source": None,
        "rules": None,
        "vocabulary": None,
    },
)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    scheme: str | None,
    keep_spans: bool,
    spans_key: str,
    source: str | None,
    rules: str | None,
    vocabulary: str | list[str] | None,
) -> Component:
    return Component(model, scheme, keep_spans, spans_key, source, rules, vocabulary)
