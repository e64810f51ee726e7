import pytest

from clinspan.core.facts import Value
from clinspan.views.facts import spell_value


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"number": 0}, "0"),
        ({"number": 0.01, "comparator": "<", "unit": "ng/mL"}, "<0.01 ng/mL"),
        ({"number": 1.0, "high": 2}, "1\u20132"),
        ({"parts": (120, 80), "unit": "mm[Hg]"}, "120/80 mm[Hg]"),
        ({"number": 2.1, "parts": (2.1, 1.4), "unit": "cm"}, "2.1 \u00d7 1.4 cm"),
        ({"per_day": 4, "per_day_high": 6, "as_needed": True}, "4\u20136 a day, as needed"),
        ({"route": "oral"}, "oral"),
        ({"side": "left"}, "left"),
    ],
)
def test_a_value_in_words(fields, words):
    assert spell_value(Value(**fields)) == words
