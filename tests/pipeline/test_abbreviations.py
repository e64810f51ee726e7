import pytest
from helpers import annotate

from clinspan.pipeline.abbreviations import label_abbreviations
from clinspan.pipeline.context import Context
from clinspan.text.tokens import tokenize


def labelled(marked, **settings):
    document = annotate(marked)
    note = Context(text=document.text, tokens=tokenize(document.text), entities=document.entities, **settings)
    label_abbreviations(note)
    return [(entity.start, entity.end, entity.label) for entity in note.entities]


@pytest.mark.parametrize(
    ("found", "wanted"),
    [
        (
            "[Wilson disease|d] (WD). WD and [WD|x], not WDR.",
            "[Wilson disease|d] ([WD|d]). [WD|d] and [WD|d], not WDR.",
        ),
        ("A-T ([ataxia telangiectasia|d]): A-T, A-G", "[A-T|d] ([ataxia telangiectasia|d]): [A-T|d], A-G"),
        ("[Wilson disease|d] (WD): [mild WD|x]", "[Wilson disease|d] ([WD|d]): [mild WD|x]"),
        ("Creatine kinase ([CK|d]) rose. [CK|d] fell.", "Creatine kinase (CK) rose. CK fell."),
        ("[Breast cancer|d] gene (BCG): [BCG|d], BCG", "[Breast cancer|d] gene (BCG): [BCG|d], BCG"),
        ("", ""),
    ],
)
def test_an_abbreviation_follows_its_long_form(found, wanted):
    assert labelled(found) == [(entity.start, entity.end, entity.label) for entity in annotate(wanted).entities]


def test_given_spans_stay():
    assert labelled("[Wilson disease|d] (WD)", keep_spans=True) == [(0, 14, "d")]
