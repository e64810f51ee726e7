"""The stage that ties each dose, value and site to what it describes."""

import numpy as np

from clinspan.core.errors import ModelError
from clinspan.core.facts import Relation
from clinspan.model.calibration import DIGITS
from clinspan.model.decoding import Floats
from clinspan.model.relations import Pairing, Pairs
from clinspan.pipeline.context import Context, SchemeModel


class RelationStage:
    """A pair is judged within one window, since vectors from two would not know how far apart they are."""

    def __init__(self, model: SchemeModel) -> None:
        self._names = [relation.name for relation in model.scheme.relations]
        self._pairing, self._calibration = Pairing(model.scheme), model.calibration

        def table(name: str) -> Floats:
            if (weights := model.backend.table(f"heads.{model.index}.relations.{name}")) is None:
                raise ModelError(f"the model is damaged: it lacks the weights of its relations ({name})")
            return weights

        self._cues = table("cues.weight")
        self._hidden, self._output = ((table(f"{name}.weight"), table(f"{name}.bias")) for name in ("hidden", "output"))

    def __call__(self, note: Context) -> None:
        note.relations = []
        if len(note.entities) < 2 or not note.tokens:
            return
        placed = sorted(zip(note.entity_tokens(), note.entities, strict=True), key=lambda pair: pair[0].start)
        offsets = [(entity.start, entity.end) for _, entity in placed]
        table = self._pairing.table([tokens for tokens, _ in placed], [entity.label for _, entity in placed])
        found = {}  # given spans may share their offsets, and a relation names only those
        for window, vectors in note.relation_vectors:
            pairs = self._pairing(note.tokens.words, table, window)
            logits = self._logits(vectors, pairs)
            for pair, kind in np.argwhere(pairs.allowed & (logits > 0)).tolist():
                head, child = pairs.spans[pair].tolist()
                found[offsets[child], offsets[head], self._names[kind]] = float(logits[pair, kind])
        for (child, head, label), logit in sorted(found.items()):
            score = round(self._calibration.relation_score(logit), DIGITS)
            note.relations.append(Relation(label=label, head=head, child=child, score=score))

    def _logits(self, vectors: Floats, pairs: Pairs) -> Floats:
        """[pairs, relations]. vectors: [tokens, 3 * width]"""
        sums = np.zeros((len(vectors) + 1, 3, vectors.shape[1] // 3), np.float32)
        np.cumsum(vectors.reshape(len(vectors), 3, -1), 0, np.float32, sums[1:])
        start, end, role = pairs.bounds[..., 0], pairs.bounds[..., 1], np.arange(3)
        means = (sums[end, role] - sums[start, role]) / (end - start).clip(1).astype(np.float32)[..., None]
        child, head, between = means.transpose(1, 0, 2)
        hidden = np.hstack([child, head, between, child * head]) @ self._hidden[0].T + self._hidden[1]
        return np.maximum(hidden + self._cues[pairs.cues.T].sum(0), 0) @ self._output[0].T + self._output[1]
