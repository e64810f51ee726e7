"""Doses, results, sites and codes in FHIR's resources."""

import pytest
from helpers import annotate, relate

from clinspan import Relation
from clinspan.core.facts import Code

UCUM = "http://unitsofmeasure.org"


def described(marked):
    """A note whose first span is the head of all the others."""
    note = annotate(marked)
    head, *children = note.entities
    note.relations = [Relation(label=e.label, head=(head.start, head.end), child=(e.start, e.end)) for e in children]
    return note


def quantity(value, unit):
    return {"value": value, "unit": unit, "system": UCUM, "code": unit}


@pytest.fixture
def dosage(resources):
    return lambda details, drug="medication": resources(described(f"[Drug|{drug}] {details}"))[0][0]["dosage"][0]


def test_a_whole_prescription(resources):
    note = described(
        "[Advil|medication] [400 mg|dosage] [PO|route] [q6h|frequency] [prn|frequency] for [5 days|duration] "
        "for [pain|problem modality=hypothetical]"
    )
    note.relations[-1] = note.relations[-1].model_copy(update={"label": "reason"})
    note.entities[0].codes = [Code(system="RxNorm", code="5640", name="ibuprofen", score=0.9)]
    note.meta = {"patient": 7}
    (statement,), notices = resources(note)
    assert statement["medicationCodeableConcept"] == {
        "coding": [{"system": "http://www.nlm.nih.gov/research/umls/rxnorm", "code": "5640", "display": "ibuprofen"}],
        "text": "Advil",
    }
    repeat = {"boundsDuration": quantity(5, "d"), "frequency": 4, "period": 1, "periodUnit": "d"}
    assert statement["dosage"] == [
        {
            "text": "400 mg PO q6h prn 5 days",
            "timing": {"repeat": repeat, "code": {"text": "q6h, prn"}},
            "asNeededBoolean": True,
            "route": {"text": "oral"},
            "doseAndRate": [{"doseQuantity": quantity(400, "mg")}],
        }
    ]
    assert statement["reasonCode"] == [{"text": "pain"}]
    assert notices == "FHIR output leaves out hypothetical mentions: 1"


@pytest.mark.parametrize(
    ("doses", "expected"),
    [
        (["40 mg", "1 tablet"], {"doseQuantity": quantity(40, "mg")}),
        (["500 mg", "2 tablets", "1,000 mg"], {"doseQuantity": quantity(2, "{tablet}")}),
        (["5/20 mg", "1 tablet"], {"doseQuantity": quantity(1, "{tablet}")}),
        (["250 mg/5 mL", "10 mL"], {"doseQuantity": quantity(10, "mL")}),
        (["15 mg/kg"], {"doseQuantity": quantity(15, "mg/kg")}),
        (["40"], {"doseQuantity": {"value": 40}}),
        (["1-2 puffs"], {"doseRange": {"low": quantity(1, "{puff}"), "high": quantity(2, "{puff}")}}),
        (["up to 4 mg"], {"doseRange": {"high": quantity(4, "mg")}}),
        (["100 mL/hr"], {"rateQuantity": quantity(100, "mL/h")}),
        (["40 mg", "20 mg"], None),
        (["500 mg", "two"], None),
        (["500 mg", "a few"], None),
        (["5/20 mg"], None),
        (["0.05%"], None),
        (["<4 mg"], None),
    ],
)
def test_a_dose_is_a_number_only_where_there_is_no_doubt(dosage, doses, expected):
    found = dosage(", ".join(f"[{dose}|dosage]" for dose in doses))
    assert (found["text"], found.get("doseAndRate", [None])) == (" ".join(doses), [expected])


@pytest.mark.parametrize("change", ["from [10 mg|dosage] to [20 mg|dosage]", "to [20 mg|dosage] from [10 mg|dosage]"])
def test_a_changed_dose_is_the_new_one(dosage, change):
    assert dosage(change, "medication action=increase")["doseAndRate"] == [{"doseQuantity": quantity(20, "mg")}]


@pytest.mark.parametrize(
    ("frequency", "expected"),
    [
        ("BID", {"frequency": 2, "period": 1, "periodUnit": "d"}),
        ("q4-6h", {"frequency": 4, "frequencyMax": 6, "period": 1, "periodUnit": "d"}),
        ("every other day", {"frequency": 1, "period": 2, "periodUnit": "d"}),
        ("every 2-3 weeks", {"frequency": 1, "period": 2, "periodMax": 3, "periodUnit": "wk"}),
        ("monthly", {"frequency": 1, "period": 1, "periodUnit": "mo"}),
        ("MWF", {"frequency": 3, "period": 1, "periodUnit": "wk"}),
        ("q36h", {"frequency": 1, "period": 36, "periodUnit": "h"}),
        ("x2", {"count": 2}),
        ("most days", None),
    ],
)
def test_a_frequency_is_in_whole_numbers(dosage, frequency, expected):
    timing = dosage(f"[{frequency}|frequency]")["timing"]
    assert (timing["code"], timing.get("repeat")) == ({"text": frequency}, expected)


def test_drops_keep_their_eye(dosage):
    assert dosage("[OS|route]") == {"text": "OS", "site": {"text": "OS"}, "route": {"text": "ophthalmic"}}


def test_two_schedules_stay_in_words(dosage):
    assert "repeat" not in dosage("[daily|frequency], then [weekly|frequency]")["timing"]


@pytest.mark.parametrize(
    ("attributes", "status"),
    [
        ("action=stop polarity=negative", "stopped"),
        ("action=hold polarity=negative", "on-hold"),
        ("action=stop modality=proposed", "unknown"),
        ("action=start modality=proposed", "intended"),
        ("action=start polarity=negative", "not-taken"),
        ("action=increase", "unknown"),
    ],
)
def test_an_action_bears_on_the_status(resources, attributes, status):
    (statement,), _ = resources(annotate(f"[Drug|medication {attributes}]"))
    assert statement["status"] == status
    assert attributes.split()[0].replace("=", ": ") in statement["note"][0]["text"]


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("<0.01 ng/mL", {"valueQuantity": quantity(0.01, "ng/mL") | {"comparator": "<"}}),
        ("0", {"valueQuantity": {"value": 0}}),
        ("35-40%", {"valueRange": {"low": quantity(35, "%"), "high": quantity(40, "%")}}),
        ("negative", {"valueString": "negative"}),
        ("1:160", {"valueString": "1:160"}),
    ],
)
def test_a_result_is_an_observation(resources, result, expected):
    (observation,), _ = resources(described(f"[Level|test] [{result}|result]"))
    assert {name: value for name, value in observation.items() if name.startswith("value")} == expected


def test_each_value_goes_to_its_own_test(resources):
    note = annotate("[BP|test] [120/80 mmHg|result]; [BUN|test] and [Cr|test] [9/0.5|result], [0.7|result]; [CT|test]")
    pairs = [("BP", "120/80 mmHg"), ("BUN", "9/0.5"), ("Cr", "9/0.5"), ("Cr", "0.7")]
    (pressure, *others), notices = resources(relate(note, *(("result", *pair) for pair in pairs)))
    assert [(part["code"]["coding"][0]["code"], part["valueQuantity"]) for part in pressure["component"]] == [
        ("8480-6", quantity(120, "mm[Hg]")),
        ("8462-4", quantity(80, "mm[Hg]")),
    ]
    assert [(o["code"]["text"], o["valueQuantity"]["value"]) for o in others] == [("BUN", 9), ("Cr", 0.5), ("Cr", 0.7)]
    assert len({observation["id"] for observation in others}) == 3
    assert "tests with no result: 1" in notices


def test_a_problems_details(resources):
    (condition,), _ = resources(described("[Ulcer|problem], [deep|severity], [2 cm|size], of the [left heel|anatomy]"))
    assert (condition["severity"], condition["bodySite"]) == ({"text": "deep"}, [{"text": "left heel"}])
    assert condition["note"] == [{"text": "size: 2 cm"}]


def test_an_allergy_with_its_reaction(resources):
    note = relate(annotate("[Latex|allergen]: [hives|problem]. No [nut|allergen polarity=negative]"))
    (latex, _, nut), _ = resources(relate(note, ("reaction", "Latex", "hives")))
    assert latex["reaction"] == [{"manifestation": [{"text": "hives"}]}]
    assert [each["verificationStatus"]["coding"][0]["code"] for each in (latex, nut)] == ["unconfirmed", "refuted"]


def test_the_details_of_what_is_left_out_are_counted(resources):
    found, notices = resources(described("[Level|test modality=proposed] [5|result]"))
    assert not found
    assert notices.splitlines() == [
        "FHIR output leaves out tests that were not done: 1",
        "FHIR output has no resource for the label 'result'; left out: 1",
        "FHIR output leaves out relations that have no resource or field: 1",
    ]


@pytest.mark.parametrize(
    ("system", "url"),
    [
        ("ICD10CM", "http://hl7.org/fhir/sid/icd-10-cm"),
        ("SNOMED CT", "http://snomed.info/sct"),
        ("urn:oid:1.2", "urn:oid:1.2"),
        ("our list", None),
    ],
)
def test_a_system_is_named_by_its_url(resources, system, url):
    note = annotate("[Gout|problem]")
    note.entities[0].codes = [Code(system=system, code="1")]
    (condition,), notices = resources(note)
    assert condition["code"]["coding"][0].get("system") == url
    assert ("no URL is known for the system 'our list'" in notices) == (url is None)
