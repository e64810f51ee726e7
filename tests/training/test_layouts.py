from random import Random

import pytest
from helpers import annotate, relate

from clinspan.core.errors import RecipeError
from clinspan.core.scheme import Scheme
from clinspan.model.recipe.tables import AugmentConfig
from clinspan.training.augment import Augmenter

NOTE = relate(
    annotate(
        "Visit\n\nROS:\n\u2610 [chest\npain|problem polarity=negative]\n"
        "No [fever|problem polarity=negative], [rash|problem polarity=negative]\n\n"
        "PLAN:\n- [aspirin|medication]\t[81 mg|dosage]\n- [metformin|medication] [500 mg|dosage]"
    ),
    ("dosage", "aspirin", "81 mg"),
    ("dosage", "metformin", "500 mg"),
)


def vary(**config):
    return Augmenter([NOTE], Scheme.of("s", [NOTE]), AugmentConfig(**config))([NOTE] * 40, Random(0))


def test_stress_puts_mentions_in_capitals_and_leaves_the_rest():
    varied = vary(stress=1)[0]
    assert varied.text != NOTE.text
    assert varied.text.lower() == NOTE.text.lower()
    assert all(map(varied.holds, varied.entities))
    assert any(entity.text.isupper() for entity in varied.entities)
    assert not varied.text.isupper()


def facts(document):
    def words(start, end):
        return " ".join(document.text[start:end].split())

    spans = sorted((words(e.start, e.end), e.label, *e.attributes.values()) for e in document.entities)
    return spans, sorted((words(*r.head), words(*r.child)) for r in document.relations)


@pytest.mark.parametrize(
    ("change", "signs"),
    [
        ("flatten", ["PLAN:  - aspirin"]),
        ("restyle", ["\u2022 aspirin", "fever/rash", "[ ] chest", "aspirin    81"]),
        ("reorder", ["500 mg\nROS:"]),
    ],
)
def test_another_layout_keeps_spans_and_relations_on_their_words(change, signs):
    varied = vary(**{change: 1.0})
    assert all(any(sign in document.text for document in varied) for sign in signs)
    assert all(facts(document) == facts(NOTE) for document in varied)


def test_terms_take_the_place_of_mentions_and_of_their_relations(tmp_path):
    (tmp_path / "terms.tsv").write_text("medication\tvibegron\nproblem\ttyphlitis\n")
    varied, *_ = vary(terms={"medication": 1.0}, term_file=str(tmp_path / "terms.tsv"))
    assert facts(varied)[1] == [("vibegron", "500 mg"), ("vibegron", "81 mg")]
    with pytest.raises(RecipeError, match="has the label 'test'"):
        vary(terms={"test": 1.0}, term_file=str(tmp_path / "terms.tsv"))
