"""The stage that runs the network."""

import numpy as np

from clinspan.model.backend import RELATIONS
from clinspan.pipeline.context import Context, SchemeModel


class NetworkStage:
    """Joins the windows' scores before any is decoded, so that no entity meets a window's edge."""

    def __init__(self, model: SchemeModel) -> None:
        self._model = model

    def __call__(self, note: Context) -> None:
        if note.keep_spans and not note.entities:
            return
        model, tokens = self._model, note.tokens
        for window in model.features.windows(tokens):
            outputs = model.backend.outputs(model.features([tokens.words[i] for i in window.indices]), model.index)
            for name, scores in outputs.items():
                if name == RELATIONS:  # most of a long note's memory, hence the half precision
                    note.relation_vectors.append((window, scores.astype(np.float16)))
                    continue
                if name not in note.scores:
                    note.scores[name] = np.empty((len(tokens), scores.shape[1]), np.float32)
                note.scores[name][window.core.start : window.core.stop] = scores[window.core_slice]
