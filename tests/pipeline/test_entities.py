from types import SimpleNamespace

import numpy as np
import pytest

from clinspan.core.resources import shipped
from clinspan.core.scheme import Scheme
from clinspan.model.backend import ENTITIES
from clinspan.model.calibration import Calibration
from clinspan.model.recipe import load_recipe
from clinspan.pipeline.context import Context, SchemeModel
from clinspan.pipeline.entities import EntityStage
from clinspan.text.tokens import tokenize

# O leads by 6 on each inner token, but the two ends gain far more from a span through them.
FIRST, INNER, LAST = [0, 20, -9, -9, -9], [6, -9, 0, -9, -9], [0, -9, -9, 20, -9]


def found(text, *overrides):
    model = SchemeModel(
        recipe=load_recipe("near/n-crf", overrides),
        features=None,
        backend=SimpleNamespace(table=lambda name: None),
        scheme=Scheme("toy", ("problem",)),
        index=0,
        calibration=Calibration(),
    )
    tokens = tokenize(text)
    scores = np.array([FIRST, *[INNER] * (len(tokens) - 2), LAST], np.float32)
    note = Context(text=text, tokens=tokens, scores={ENTITIES: scores})
    EntityStage(model)(note)
    return [entity.text for entity in note.entities]


def test_exact_decoding_finds_the_span_that_the_cut_loses():
    text = "sense of loss of balance"
    assert found(text) == [text]
    assert text not in found(text, "decoding=cut")


@pytest.mark.parametrize(("sentences", "joined"), [("true", False), ("false", True)])
def test_sentences_that_are_read_alone_are_decoded_alone(sentences, joined):
    assert (found("Pain. Fever", f"windows.sentences={sentences}") == ["Pain. Fever"]) == joined


def test_the_papers_decode_exactly_and_the_default_cuts():
    papers = [path for name in ("near", "contextual") for path in (shipped("recipes") / name).glob("*.toml")]
    assert {load_recipe(path).decoding for path in papers} == {"exact"}
    assert load_recipe("default").decoding == "cut"
