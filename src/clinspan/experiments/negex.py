"""The NegEx baseline (Chapman and others, 2001) through negspacy, with its clinical terms, on given spans."""

from dataclasses import replace

import spacy
from negspacy.negation import Negex
from negspacy.termsets import termset

from clinspan.core.document import MAX_CHARACTERS, Document
from clinspan.text.tokens import tokenize
from clinspan.text.windows import sentence_starts

_SPANS = "given"


class NegEx:
    def __init__(self, attribute: str, negated: str, affirmed: str) -> None:
        self._attribute, self._values = attribute, {True: negated, False: affirmed}
        self._language = spacy.blank("en")
        self._language.max_length = MAX_CHARACTERS
        self._negex = Negex(self._language, "negex", termset("en_clinical").get_patterns(), span_keys=[_SPANS])

    def __call__(self, document: Document) -> Document:
        """The document with the attribute on each of its spans."""
        parsed = self._language.make_doc(document.text)
        # The sentences are those that the networks read, so a line's end closes a negation, and a hard wrap does not.
        tokens = tokenize(document.text)
        starts = {tokens.starts[index] for index in sentence_starts(tokens)}
        for token in parsed:
            token.is_sent_start = token.i == 0 or token.idx in starts
        spans = [parsed.char_span(e.start, e.end, alignment_mode="expand") for e in document.entities]
        parsed.spans[_SPANS] = [span for span in spans if span]
        self._negex(parsed)
        entities = [
            replace(entity, attributes={self._attribute: self._values[bool(span and span._.negex)]})
            for entity, span in zip(document.entities, spans, strict=True)
        ]
        return replace(document, entities=entities)
