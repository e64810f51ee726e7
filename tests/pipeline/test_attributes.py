from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import annotate

from clinspan.core.scheme import Attribute, Scheme
from clinspan.model.backend import attribute_output
from clinspan.model.calibration import Calibration
from clinspan.model.recipe import load_recipe
from clinspan.nn.heads import AttributeHead
from clinspan.pipeline.attributes import AttributeStage
from clinspan.pipeline.context import Context, SchemeModel
from clinspan.text.tokens import tokenize

POLARITY = Attribute("polarity", ("positive", "negative"), ("problem",))


@pytest.mark.parametrize(("pooling", "value"), [("mean", "negative"), ("leading", "positive")])
def test_tagging_pools_a_span_as_training_does(pooling, value):
    recipe = load_recipe("default", [f"attributes.pooling={pooling}"])
    head = AttributeHead(1, 5, POLARITY, recipe.attributes)
    scores = np.zeros((5, head.linear.out_features), np.float32)
    scores[:, head.value_tags[1]] = 50, -4, -3, 9, 50
    given = annotate("The [neck supple nontender|problem] today")
    note = Context(
        text=given.text,
        tokens=tokenize(given.text),
        entities=given.entities,
        scores={attribute_output("polarity"): scores},
    )
    model = SchemeModel(
        recipe=recipe,
        features=None,
        backend=SimpleNamespace(table=lambda name: None),
        scheme=Scheme("toy", ("problem",), (POLARITY,)),
        index=0,
        calibration=Calibration(),
    )
    AttributeStage(model)(note)
    (entity,) = note.entities
    targets = SimpleNamespace(
        attribute_tags=torch.zeros(1, 5, 1),
        spans=torch.tensor([[0, 1, 4]]),
        span_values=torch.tensor([[POLARITY.values.index(value)]]),
    )
    loss = head.loss(torch.from_numpy(scores)[None], targets, 0, torch.ones(1, 5, dtype=torch.bool))
    assert entity.attributes["polarity"] == value
    assert entity.attribute_scores["polarity"] == pytest.approx((-loss).exp().item(), abs=1e-3)
