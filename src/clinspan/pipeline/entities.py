"""The stage that finds the entities."""

import numpy as np

from clinspan.core.document import Entity
from clinspan.model.backend import ENTITIES
from clinspan.model.calibration import DIGITS
from clinspan.model.decoding import Decoder
from clinspan.model.tags import INSIDE, tag_count, to_spans
from clinspan.pipeline.context import Context, SchemeModel
from clinspan.text.tokens import BREAKS
from clinspan.text.windows import sentence_starts

_NEVER = -1e4


class EntityStage:
    def __init__(self, model: SchemeModel) -> None:
        self._labels, self._calibration = model.scheme.labels, model.calibration
        self._exact, self._by_sentence = model.recipe.decoding == "exact", model.recipe.windows.sentences
        tags = tag_count(len(self._labels))
        transitions = model.backend.table(f"heads.{model.index}.crf.transitions")
        self._decoder = Decoder(np.zeros((tags, tags)) if transitions is None else transitions)
        self._span_edges = [tag for tag in range(1, tags) if (tag - 1) % 4 != INSIDE]

    def __call__(self, note: Context) -> None:
        if note.keep_spans or not note.tokens:
            return
        tokens, emissions = note.tokens, note.scores[ENTITIES]
        breaks = [index for index, word in enumerate(tokens.words) if word in BREAKS]
        emissions[np.ix_(breaks, self._span_edges)] = _NEVER
        if self._exact:
            path = self._decoder.decode_exactly(emissions, sentence_starts(tokens) if self._by_sentence else [0])
        else:
            path = self._decoder.decode(emissions)
        for first, stop, kind in to_spans(path.tags.tolist()):
            start, end = tokens.starts[first], tokens.ends[stop - 1]
            score = round(self._calibration.span_score(path.probability(first, stop)), DIGITS)
            note.entities.append(Entity(start, end, note.text[start:end], self._labels[kind], score))
