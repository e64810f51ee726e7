"""Label Studio and doccano."""

import json
from xml.etree import ElementTree

import pytest
from helpers import annotate, read_jsonl, relate

from clinspan.core.facts import Code, Relation, Value
from clinspan.core.scheme import Attribute, RelationType, Scheme

TEXT = "\U0001f600 No fever or\ncough."
FEVER, FEVER_IN_UTF_16 = (5, 10), (6, 11)


def region(place=FEVER, text="fever", id="r1", **value):
    value = {"start": place[0], "end": place[1], "text": text} | (value or {"labels": ["problem"]})
    kind = "choices" if "choices" in value else "labels"
    return {"id": id, "from_name": "polarity" if kind == "choices" else "ner", "type": kind, "value": value}


def annotated(*results, **fields):
    return {"id": 9, "data": {"text": TEXT}, "annotations": [{"result": list(results)}]} | fields


@pytest.fixture
def tasks(read, put):
    return lambda *tasks, **options: read(put("export.json", json.dumps(tasks, indent=1)), **options)


def test_label_studio_gets_a_models_spans_as_predictions(read, write):
    document = annotate("\U0001f600 No [fever|problem polarity=negative].")
    document.meta = {"ward": 3}
    document.entities[0].score, document.entities[0].attribute_scores = 0.9, {"polarity": 0.8}
    path, _ = write([document], "tasks.json", format="label-studio")
    (task,) = json.loads(path.read_text())
    span, choice = task["predictions"][0]["result"]
    assert "annotations" not in task
    assert span["value"] == {"start": 5, "end": 10, "text": "fever", "labels": ["problem"]}
    assert (choice["id"], choice["from_name"], choice["value"]["choices"]) == (span["id"], "polarity", ["negative"])
    found = read(path)
    assert found.documents == [document]
    assert "nobody annotated give their predictions: 1" in found.notices


def test_label_studio_gets_gold_as_annotations_and_bare_notes_as_open_tasks(read, write):
    documents = [annotate("No [fever|problem polarity=negative].", 7), annotate("Well.", "007")]
    path, _ = write(documents, "tasks.label-studio.json")
    assert [sorted(task) for task in json.loads(path.read_text())] == [["annotations", "data"], ["data"]]
    assert read(path).documents == documents


@pytest.mark.parametrize(
    "address", ["s3://bucket/notes/1.txt", "/data/upload/3/ab-note 1.txt", "/data/local-files/?d=1", "https://a.test/1"]
)
@pytest.mark.parametrize("annotations", [True, False])
def test_the_address_of_a_note_is_not_taken_for_the_note(tasks, address, annotations):
    note = "https://a.test/1 was shown. No fever."
    found = tasks(annotated(data={"text": address}), annotated(data={"text": note}), annotations=annotations)
    assert [document.text for document in found.documents] == [note]
    assert "item 1 (id 9): the task holds the address of its note" in found.errors[0]


def test_the_config_has_a_control_for_every_result_and_the_whole_scheme(write):
    documents = [annotate("No [fever|problem polarity=negative text=x] after [tea|drink].")]
    scheme = Scheme("s", ("problem", 'a "<b>"'), (Attribute("polarity", ("positive", "negative"), ("problem",)),))
    config = ElementTree.parse(write(documents, "c.xml", format="label-studio-config", scheme=scheme)[0])
    controls = {tag.get("name"): [each.get("value") for each in tag] for tag in config.iter() if tag.get("toName")}
    assert controls == {
        "label": ["problem", 'a "<b>"', "drink"],
        "polarity": ["positive", "negative"],
        "attribute_text": ["x"],
    }
    (task,) = json.loads(write(documents, "t.json", format="label-studio")[0].read_text())
    for result in task["annotations"][0]["result"]:
        assert result["value"][result["type"]][0] in controls[result["from_name"]]
        assert result["to_name"] == config.find("Text").get("name")


@pytest.mark.parametrize("place", [FEVER, FEVER_IN_UTF_16, ("5", 10.0)])
def test_label_studio_offsets_in_either_unit(tasks, place):
    (document,) = tasks(annotated(region(place, choices=["negative"]), region(place))).documents
    (entity,) = document.entities
    assert (document.id, entity.start, entity.end, entity.attributes) == ("9", *FEVER, {"polarity": "negative"})


def test_label_studio_choices_go_to_their_own_region(tasks):
    second = region(id="r2", labels=["finding"])
    (document,) = tasks(annotated(region(), second, region(id="r2", choices=["negative"]))).documents
    assert [entity.attributes for entity in document.entities] == [{}, {"polarity": "negative"}]


def test_label_studio_takes_the_annotation_that_counts(tasks):
    def by(label, **fields):
        return {"result": [region(labels=[label])]} | fields

    found = tasks(
        annotated(annotations=[by("old"), by("latest"), by("skipped", was_cancelled=True)], predictions=[by("model")]),
        annotated(annotations=[by("truth", ground_truth=True), by("later")]),
        {"data": {"report": TEXT}, "completions": [by("early export")]},
        annotated(annotations=[], predictions=[12]),
    )
    assert [label for _, label in found.spans] == ["latest", "truth", "early export"]
    assert "ground truth or their latest: 2" in found.notices
    assert "nobody annotated have no spans: 1" in found.notices


def test_label_studio_regions_without_text_and_other_results(tasks):
    others = {"type": "relation", "from_id": "r1"}, {"type": "choices", "id": "d", "value": {"choices": ["urgent"]}}
    found = tasks(annotated(region(text=None), region((11, 19), "or\\ncough", "r2"), *others))
    assert found.spans == [("fever", "problem"), ("or\ncough", "problem")]
    assert "counted in code points: 1" in found.notices
    assert "do not join two spans are not read: 1" in found.notices
    assert "their choices and relations are not read: 1" in found.notices


def test_label_studio_keeps_relations_and_codes_and_says_what_it_cannot(read, write):
    document = annotate("[Lasix|medication] [40 mg|dosage]")
    drug, dose = document.entities
    drug.score, drug.codes = 0.9, [Code(system="RxNorm", code="4603", name="furosemide (oral)", score=0.8)]
    document.relations = [Relation(label="dosage", head=(0, 5), child=(6, 11), score=0.7)]
    documents = [document, relate(annotate("[Gout|problem]")), annotate("[Gout|problem]")]
    dose.value, dose.section = Value(number=40), "plan"
    path, notices = write(documents, "tasks.label-studio.json")
    dose.value = dose.section = None
    assert read(path).documents == documents
    assert "cannot hold the values of entities: 1" in notices
    assert "cannot hold the sections of entities: 1" in notices

    scheme = Scheme("s", (), relations=(RelationType("route", ()),))
    config = ElementTree.parse(write(documents, "c.xml", format="label-studio-config", scheme=scheme)[0])
    assert [each.get("value") for each in config.find("Relations")] == ["route", "dosage"]
    _, codes, _, arrow = json.loads(path.read_text())[0]["predictions"][0]["result"]
    assert codes["from_name"] == config.find("TextArea").get("name")
    assert (arrow["from_id"], arrow["to_id"]) == ("e2", "e1")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"direction": "right", "labels": ["a", "b"]}, [("a", "cough", "fever"), ("b", "cough", "fever")]),
        ({"direction": "left", "labels": ["a"]}, [("a", "fever", "cough")]),
        ({"direction": "bi", "labels": ["a"]}, [("a", "cough", "fever"), ("a", "fever", "cough")]),
        ({}, [("related", "cough", "fever")]),
    ],
)
def test_label_studio_arrows_point_at_the_head(tasks, fields, expected):
    arrow = {"type": "relation", "from_id": "r1", "to_id": "r2"} | fields
    found = tasks(annotated(arrow, region(), region((14, 19), "cough", "r2")))
    assert found.documents[0].relations == relate(annotate(TEXT), *expected).relations
    assert ("with no label" in found.notices) == (not fields)


def test_label_studio_codes_as_an_annotator_types_them(tasks):
    typed = region(text=["ICD10CM: R50.9 ", "fever"]) | {"type": "textarea", "from_name": "span_codes"}
    found = tasks(annotated(region(), typed))
    assert found.documents[0].entities[0].codes == [Code(system="ICD10CM", code="R50.9")]
    assert found.notices == "codes that are not written as SYSTEM:CODE are not read: 1"


@pytest.mark.parametrize(
    ("task", "fault"),
    [
        (annotated(region((0, 3))), "region 1 miss its text"),
        (annotated(region(("5", None))), "region 1 needs whole numbers"),
        (annotated(region(labels="problem")), "list of names"),
        (annotated(annotations="none"), "list of objects"),
        ({"data": {"a": "x", "b": "y"}}, "--text-column"),
        ({"text": TEXT, "annotator": 1, "annotation_id": 1}, "not JSON-MIN"),
    ],
)
def test_a_bad_task_fails_alone(tasks, task, fault):
    found = tasks(task, annotated(region()))
    assert found.spans == [("fever", "problem")]
    assert "export.json, item 1" in found.errors[0]
    assert fault in found.errors[0]


@pytest.mark.parametrize(("name", "place"), [("doccano", FEVER_IN_UTF_16), ("doccano-code-points", FEVER)])
def test_doccano_counts_in_the_unit_that_is_named(read, write, name, place):
    document = annotate("\U0001f600 No [fever|problem] or\ncough.")
    document.meta = {"ward": 3}
    path, _ = write([document], "a.jsonl", format=name)
    assert read_jsonl(path.read_text())[0]["label"] == [[*place, "problem"]]
    assert read(path, format=name).documents == [document]


def test_doccano_says_where_the_unit_matters(read, put):
    lines = [
        {"text": TEXT, "label": [[*FEVER_IN_UTF_16, "x"]]},
        {"text": "No fever \U0001f600", "label": [[3, 8, "x"]]},
    ]
    found = read(put("all.jsonl", "\n".join(map(json.dumps, lines))))
    assert found.spans == [("fever", "x")] * 2
    assert found.notices.endswith("(the format 'doccano-code-points') in notes: 1")


def test_doccano_export_with_relations(read, put):
    span = {"id": 1, "label": "problem", "start_offset": 3, "end_offset": 8}
    record = {"id": 4, "text": "No fever.", "entities": [span], "relations": [{"id": 1}], "Comments": []}
    found = read(put("all.jsonl", json.dumps(record)))
    assert found.documents == [annotate("No [fever|problem].", 4)]
    assert found.notices == "doccano's relations are not read: 1"


@pytest.mark.parametrize(
    ("label", "fault"),
    [([[1, 4, "x"]], "--from doccano-code-points"), ([[3, 99, "x"]], "span 1"), (["urgent"], "sequence labelling")],
)
def test_a_bad_doccano_line_fails_alone(read, put, label, fault):
    lines = [{"text": "ab", "label": [[0, 1, "x"]]}, {"text": TEXT, "label": label}]
    found = read(put("all.jsonl", "\n".join(map(json.dumps, lines))))
    assert found.spans == [("a", "x")]
    assert "all.jsonl, line 2" in found.errors[0]
    assert fault in found.errors[0]
