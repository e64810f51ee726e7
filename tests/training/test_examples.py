from collections import Counter

import pytest
from helpers import annotate

from clinspan.core.scheme import Scheme
from clinspan.model.recipe import load_recipe
from clinspan.nn.network import Network
from clinspan.training.examples import make_examples

NOTE = annotate(
    "No [fluid|problem polarity=negative] in the [pelvis|anatomy] today, some [pain|problem polarity=positive] "
    "with [cough|problem polarity=positive]\nPlan"
)
MENTIONS = {"fluid": "negative", "pain": "positive", "cough": "positive"}


@pytest.mark.parametrize(
    ("stretch", "longer"),
    [
        (0, {}),
        (2, {"fluid in the": "negative", "pain with": "positive"}),
        (9, {"fluid in the pelvis today": "negative", "pain with": "positive"}),
    ],
)
def test_a_status_is_stretched_up_to_a_mark_a_break_or_the_next_mention(tiny_transformer, stretch, longer):
    recipe = load_recipe("default", [f"transformer={tiny_transformer}", f"attributes.stretch={stretch}"])
    scheme = Scheme.of("toy", [NOTE])
    features, _ = Network.create(recipe, [scheme], Counter())
    (example,) = make_examples(NOTE, scheme, features, recipe.attributes)
    learned = {
        " ".join(example.words[start:end]): scheme.attributes[0].values[value]
        for (start, end), (value,) in zip(example.spans, example.span_values, strict=True)
        if value >= 0
    }
    assert learned == MENTIONS | longer
