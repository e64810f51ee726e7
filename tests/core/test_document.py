import pytest

from clinspan import ClinspanError, Document, Relation, Value

SPAN = {"start": 6, "end": 11, "text": "Lasix", "label": "medication", "attributes": {}}
NOTE = {"id": "n1", "text": "PLAN: Lasix 40 mg", "meta": {}}
RELATION = {"label": "dosage", "head": [6, 11], "child": [12, 17]}


def test_facts_are_read_and_written_back_as_they_were():
    facts = {"section": "plan", "codes": [{"system": "RxNorm", "code": "4603"}], "value": {"number": 40, "unit": "mg"}}
    record = NOTE | {
        "entities": [SPAN | facts | {"source": "rule"}],
        "relations": [RELATION | {"score": 0.5, "id": "R1"}],
        "sections": [{"start": 0, "end": 17, "name": "plan", "heading": "PLAN"}],
    }
    document = Document.from_dict(record)
    (entity,) = document.entities
    assert (entity.section, entity.codes[0].code, entity.value) == ("plan", "4603", Value(number=40, unit="mg"))
    assert (document.relations[0].head, document.sections[0].name) == ((6, 11), "plan")
    assert not document.extra
    assert not entity.extra
    assert document.to_dict() == record


@pytest.mark.parametrize("own", [3, ["I10"], {"reading": 7}, [{"label": "x", "head": 1, "child": 2}], None])
def test_a_field_of_the_users_with_one_of_our_names_passes_through(own, tagger):
    span = SPAN | dict.fromkeys(("section", "codes", "value", "source"), own)
    record = NOTE | {"entities": [span], "relations": own, "sections": own}
    document = Document.from_dict(record)
    assert (document.relations, document.sections, document.entities[0].codes) == (None, None, None)
    assert document.to_dict() == record
    tagged = tagger(document, keep_spans=True).to_dict()
    assert (tagged["relations"], tagged["sections"], tagged["entities"][0]["value"]) == (own, own, own)


def test_no_relations_differs_from_relations_not_annotated():
    assert Document.from_dict(NOTE | {"relations": []}).to_dict()["relations"] == []
    assert "relations" not in Document.from_dict(NOTE).to_dict()
    assert Relation(label="dosage", head=(6, 11), child=(12, 17)).to_dict() == RELATION


@pytest.mark.parametrize(
    ("span", "fault"),
    [
        ("Lasix", "entity 2 must be an object"),
        (SPAN | {"end": 6}, "entity 2 needs whole numbers"),
        (SPAN | {"start": "Lasix"}, "entity 2 needs whole numbers"),
        (SPAN | {"label": ""}, "entity 2 needs a 'label'"),
        (SPAN | {"score": "Lasix"}, "entity 2: 'score' must be a number"),
        (SPAN | {"fragments": [[9, 7]]}, "entity 2: 'fragments' must be"),
    ],
)
def test_a_bad_span_is_named_and_not_quoted(span, fault):
    with pytest.raises(ClinspanError, match=fault) as refusal:
        Document.from_dict(NOTE | {"entities": [SPAN, span]})
    assert "Lasix" not in str(refusal.value)
