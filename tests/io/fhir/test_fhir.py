import base64
import json

import pytest
from fixtures.fhir import validated
from helpers import annotate, read_jsonl

from clinspan import Document
from clinspan.core.scheme import Attribute, Scheme

META = {"subject": "Patient/p1", "encounter": "Encounter/e1", "date": "2031-06-01T10:00:00Z", "type": "Discharge"}


def attachment(text="No café.", kind="text/plain", encoding="utf-8"):
    return {"contentType": kind, "data": base64.b64encode(text.encode(encoding)).decode()}


def note(*attachments, **fields):
    return {
        "resourceType": "DocumentReference",
        "id": "d1",
        "status": "current",
        "type": {"coding": [{"display": "Discharge"}]},
        "subject": {"reference": "Patient/p1"},
        "date": META["date"],
        "context": {"encounter": [{"reference": "Encounter/e1"}]},
        "content": [{"attachment": each} for each in attachments or [attachment()]],
    } | fields


@pytest.fixture
def export(read, put):
    return lambda *lines, **options: read(put("Notes.ndjson", "\n".join(map(json.dumps, lines))), **options)


def test_a_note_comes_with_its_patient(export):
    assert export(validated(note())).documents == [Document("No café.", "d1", META)]


def test_a_bundle_and_a_single_resource(read, put):
    entries = [
        {"resource": {"resourceType": "Patient"}},
        {"resource": note()},
        {"resource": note(status="entered-in-error")},
    ]
    found = read(put("b.json", json.dumps({"resourceType": "Bundle", "entry": entries}, indent=2)))
    assert (
        found.documents
        == read(put("n.json", json.dumps(note(), indent=2))).documents
        == [Document("No café.", "d1", META)]
    )
    assert "Patient resources were passed over: 1" in found.notices
    assert "entered in error were passed over: 1" in found.notices


def bundle(*resources, **by_url):
    entries = [{"resource": each} for each in resources]
    entries += [{"fullUrl": url, "resource": each} for url, each in by_url.items()]
    return {"resourceType": "Bundle", "entry": entries}


def report(**fields):
    context = {"subject": {"reference": "Patient/p1"}, "encounter": {"reference": "Encounter/e1"}}
    kind = {"code": {"text": "Discharge"}, "effectiveDateTime": META["date"]}
    return {"resourceType": "DiagnosticReport", "id": "r1", "status": "final"} | context | kind | fields


def test_a_report_gives_its_whole_text_or_else_its_conclusion(export):
    found = export(
        validated(report(presentedForm=[attachment("Whole.")], conclusion="Short.")),
        report(presentedForm=[attachment("%PDF", "application/pdf")], conclusion="Short."),
        report(conclusion="Only."),
        report(),
    )
    assert [document.text for document in found.documents] == ["Whole.", "Short.", "Only."]
    assert found.documents[0].meta == META | {"resource_type": "DiagnosticReport"}
    assert "give their conclusion only: 1" in found.notices
    assert "nor a conclusion were passed over: 1" in found.notices


def test_a_reports_mentions_refer_to_the_report(export, resources):
    (document,) = export(report(conclusion="Gout")).documents
    document.entities = annotate("[Gout|problem]").entities
    (condition,), _ = resources(document)
    assert condition["extension"][0]["extension"][0]["valueReference"] == {"reference": "DiagnosticReport/r1"}


def test_bundles_within_bundles_are_read_in_order(export):
    outer = bundle(note(id="a"), bundle(bundle(note(id="b")), note(id="c")), note(id="d"))
    outer["entry"].append({"response": {"status": "404"}})
    found = export(outer)
    assert ([document.id for document in found.documents], found.errors) == (list("abcd"), [])
    assert "only a request or a response were passed over: 1" in found.notices


@pytest.mark.parametrize("url", ["Binary/b1", "Binary/b1/_history/2", "https://a.test/Binary/b1", "#b1"])
def test_an_attachment_is_found_in_a_binary_that_came_along(export, url):
    binary = {"resourceType": "Binary", "id": "b1"} | attachment()
    linked = note({"url": url}, contained=[binary])
    found = export(linked if url == "#b1" else bundle(linked, **{"https://a.test/Binary/b1": binary}))
    assert found.documents == [Document("No café.", "d1", META)]


def test_references_that_hold_only_within_a_bundle_are_resolved(export):
    linked = note(subject={"reference": "urn:uuid:1"}, context={"encounter": [{"reference": "urn:uuid:2"}]})
    patient, encounter = {"resourceType": "Patient", "id": "p1"}, {"resourceType": "Encounter", "id": "e1"}
    assert export(bundle(linked, **{"urn:uuid:1": patient, "urn:uuid:2": encounter})).documents[0].meta == META


@pytest.mark.parametrize("options", [{}, {"format": "fhir"}])
def test_a_bulk_exports_log_and_manifest_are_passed_over(read, put, options):
    put("export/log.ndjson", json.dumps({"exportId": "x", "eventId": "kickoff", "eventDetail": {}}))
    put("export/manifest.json", json.dumps({"transactionTime": "2031", "output": []}, indent=1))
    found = read(put("export/DocumentReference.000.ndjson", json.dumps(note())).parent, **options)
    assert ([document.id for document in found.documents], found.errors) == (["d1"], [])
    assert "log or manifest were passed over: 2" in found.notices


def test_html_is_read_where_there_is_no_plain_text(export):
    html = attachment("<p>No café.</p>", "text/html")
    found = export(note(html), note(html, attachment()))
    assert [document.text for document in found.documents] == ["<p>No café.</p>", "No café."]


def test_the_plain_rendering_is_read_in_its_charset(export):
    plain = attachment(kind='Text/Plain; charset="ISO-8859-1"', encoding="latin-1")
    assert export(note(attachment("%PDF", "application/pdf"), plain)).documents[0].text == "No café."


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (note(attachment(kind="application/pdf")), "plain text, HTML or RTF, only application/pdf"),
        (note({"contentType": "text/plain", "url": "Binary/1"}), "never fetched"),
        (note({"contentType": "text/plain", "data": "No fever."}), "not base64"),
        (note(attachment(encoding="cp1252")), "--encoding"),
        (note(attachment(kind="text/plain; charset=none")), "as its contentType says"),
        (note(content="x"), "list of objects"),
        ({"text": "No fever."}, "not a FHIR resource"),
    ],
)
def test_a_bad_note_fails_alone(export, bad, fault):
    found = export(note(), bad, note())
    assert len(found.documents) == 2
    assert "Notes.ndjson, line 2" in found.errors[0]
    assert fault in found.errors[0]


@pytest.mark.parametrize(
    ("mention", "expected"),
    [
        ("problem polarity=positive temporality=historical", ("Condition", "unconfirmed")),
        ("problem modality=conditional", ("Condition", "unconfirmed")),
        ("problem modality=possible", ("Condition", "provisional")),
        ("problem polarity=negative", ("Condition", "refuted")),
        ("problem experiencer=other", ("FamilyMemberHistory", "partial")),
        ("medication polarity=positive", ("MedicationStatement", "unknown")),
        ("medication polarity=negative", ("MedicationStatement", "not-taken")),
        ("medication modality=proposed", ("MedicationStatement", "intended")),
        ("procedure", ("Procedure", "unknown")),
        ("procedure polarity=negative", ("Procedure", "not-done")),
        ("procedure modality=proposed", ("Procedure", "preparation")),
        ("problem polarity=absent", ("Condition", "refuted")),
        ("problem polarity=associated_with_someone_else", ("FamilyMemberHistory", "partial")),
        ("Sign_symptom POLARITY=NEG", ("Condition", "refuted")),
    ],
)
def test_status_is_mapped(resources, mention, expected):
    document = annotate(f"[It|{mention}]")
    document.meta = META
    (resource,), _ = resources(document)
    status = resource.get("status") or resource["verificationStatus"]["coding"][0]["code"]
    assert (resource["resourceType"], status) == expected
    assert resource.get("subject", resource.get("patient")) == {"reference": "Patient/p1"}
    assert resource["modifierExtension"][1]["valueBoolean"] == (status not in ("refuted", "not-taken", "not-done"))


@pytest.mark.parametrize(
    ("mention", "reason"),
    [
        ("problem modality=hypothetical", "hypothetical mentions"),
        ("problem experiencer=other polarity=negative", "negated family history"),
        ("medication experiencer=other", "other people's medications and procedures"),
        ("problem polarity=doubted", "no counterpart"),
        ("problem certainty=ruled_out", "no counterpart"),
        ("dosage", "label 'dosage'; left out"),
    ],
)
def test_what_would_mislead_is_left_out_and_counted(resources, mention, reason):
    certainty = Attribute("certainty", ("sure", "ruled_out"), ("problem",))
    scheme = Scheme("own", ("problem",), (certainty,), {"certainty": ("ruled_out",)})
    found, notices = resources(annotate(f"[It|{mention}]"), scheme=scheme)
    assert not found
    assert f"{reason}: 1" in notices


def test_a_resource_points_at_its_place_even_at_offset_zero(resources):
    (resource,), notices = resources(annotate("[Chest\npain|problem]", "d1"))
    assert resource["code"] == {"text": "Chest pain"}
    assert resource["extension"][0]["extension"] == [
        {"url": "reference", "valueReference": {"reference": "DocumentReference/d1"}},
        {"url": "offset", "valueInteger": 0},
        {"url": "length", "valueInteger": 10},
    ]
    assert resource["subject"]["extension"][0]["valueCode"] == "unknown"
    assert "patient is marked unknown" in notices


@pytest.mark.parametrize(
    ("meta", "subject"),
    [
        ({"Person_ID": 7, "date": "1/6/31"}, {"reference": "Patient/7"}),
        (
            {"subject": "urn:uuid:1"},
            {"type": "Patient", "identifier": {"system": "urn:ietf:rfc:3986", "value": "urn:uuid:1"}},
        ),
        ({"patient_id": "A 7"}, {"type": "Patient", "identifier": {"value": "A 7"}}),
    ],
)
def test_the_patient_comes_from_a_tables_column(resources, meta, subject):
    document = annotate("[Gout|problem]", "ward/1")
    document.meta = meta
    (resource,), notices = resources(document)
    assert resource["subject"] == subject
    assert ("notes that have more: 1" in notices) == ("date" in meta)


def test_ids_are_stable_and_distinct(resources):
    documents = [annotate("[Gout|problem] and [gout|problem]"), annotate("[Rash|problem]")]
    ids = [resource["id"] for resource in resources(*documents)[0]]
    assert len(set(ids)) == 3
    assert [resource["id"] for resource in resources(documents[1])[0]] == ids[2:]


def test_the_validator_does_reject():
    with pytest.raises(ValueError, match="subject"):
        validated({"resourceType": "Condition"})


def test_notes_are_tagged_from_fhir_to_fhir(cli, put, tmp_path):
    notes = put("DocumentReference.ndjson", json.dumps(note(attachment("No chest pain."))))
    assert cli("tag", notes, "-o", tmp_path / "out.ndjson", "--to", "fhir", "--workers", 1).status == 0
    (condition,) = map(validated, read_jsonl((tmp_path / "out.ndjson").read_text()))
    assert (condition["code"]["text"], condition["subject"]["reference"]) == ("chest pain", "Patient/p1")
    assert condition["verificationStatus"]["coding"][0]["code"] == "refuted"
