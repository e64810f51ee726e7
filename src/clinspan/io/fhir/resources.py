"""Mentions as FHIR R4 resources, marked as found by NLP with the extensions that SMART's Cumulus uses."""

import hashlib
import re
import uuid
from collections import Counter
from collections.abc import Iterator

from clinspan.core.document import Document, Entity
from clinspan.core.meanings import STATUS_ATTRIBUTES, Meaning
from clinspan.core.scheme import Scheme
from clinspan.core.version import __version__
from clinspan.io.fhir.bundles import Resource
from clinspan.io.fhir.notes import NOTE, REPORT, RESOURCE_TYPE

_CONDITION, _MEDICATION, _PROCEDURE, _FAMILY = "Condition", "MedicationStatement", "Procedure", "FamilyMemberHistory"
_RESOURCE_OF_LABEL = {
    **dict.fromkeys(("problem", "disease", "disease_disorder", "sign_symptom"), _CONDITION),
    **dict.fromkeys(("specificdisease", "diseaseclass", "compositemention"), _CONDITION),
    **dict.fromkeys(("medication", "drug"), _MEDICATION),
    **dict.fromkeys(("procedure", "therapeutic_procedure"), _PROCEDURE),
}
_FIELD_NAMES = {
    _CONDITION: ("subject", "encounter", "recordedDate"),
    _MEDICATION: ("subject", "context", "dateAsserted"),
    _PROCEDURE: ("subject", "encounter", None),
    _FAMILY: ("patient", None, "date"),
}
"""What each resource calls the patient, the encounter and the note's date."""

_HL7 = "http://hl7.org/fhir/StructureDefinition/"
_SMART = "http://fhir-registry.smarthealthit.org/StructureDefinition/"
_CODE_SYSTEMS = "http://terminology.hl7.org/CodeSystem/"
_UNKNOWN_PATIENT = {"extension": [{"url": f"{_HL7}data-absent-reason", "valueCode": "unknown"}]}

_PATIENT_FIELDS = ("subject", "patient", "patientid", "personid", "subjectid")
_ENCOUNTER_FIELDS = ("encounter", "encounterid")
_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")
_REFERENCE = re.compile(r"(?:https?://\S+/)?[A-Z][A-Za-z]+/[A-Za-z0-9.-]{1,64}(?:/_history/\S+)?")
_URN = re.compile(r"urn:(?:uuid|oid):\S+")
_DATE_TIME = re.compile(
    r"[12]\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?:T\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d))?"
)
_NOT_TEXT = re.compile(r"[\s\x00-\x1f\ud800-\udfff]+")


def resources(document: Document, scheme: Scheme, left_out: Counter[str]) -> Iterator[Resource]:
    fields = {_key(name): value for name, value in (document.extra | document.meta).items()}
    patient, encounter = (
        next((_reference(kind, fields[name]) for name in names if _is_id(fields.get(name))), None)
        for kind, names in (("Patient", _PATIENT_FIELDS), ("Encounter", _ENCOUNTER_FIELDS))
    )
    date = fields["date"] if _DATE_TIME.fullmatch(str(fields.get("date"))) else None
    used = (*_PATIENT_FIELDS, *_ENCOUNTER_FIELDS, _key(RESOURCE_TYPE), *["date"] * bool(date))
    left_out["FHIR output keeps only the patient, encounter and date of the metadata; notes that have more"] += any(
        _key(name) not in used for name in document.meta
    )
    note = hashlib.sha256(f"{patient}\n{document.id}\n{document.text}".encode(errors="replace")).hexdigest()
    written = set()
    for entity in document.entities:
        kind, status = _RESOURCE_OF_LABEL.get(entity.label.lower()), scheme.meanings_of(entity)
        if kind is None:
            left_out[f"FHIR output has no resource for the label '{entity.label}'; left out"] += 1
        elif reason := _reason_to_leave_out(kind, entity, scheme):
            left_out[f"FHIR output leaves out {reason}"] += 1
        elif (key := f"{note} {entity.start} {entity.end} {entity.label}") in written:
            left_out["FHIR output leaves out repeats of a mention"] += 1
        else:
            written.add(key)
            kind = _FAMILY if Meaning.OTHER in status else kind
            context = zip(_FIELD_NAMES[kind], (patient or _UNKNOWN_PATIENT, encounter, date), strict=True)
            # The same mention always gets the same id, so that loading a second run updates the first.
            yield (
                {"resourceType": kind, "id": str(uuid.uuid5(uuid.NAMESPACE_OID, key))}
                | _extensions(document, entity, status)
                | _statement(kind, entity, status, scheme)
                | {name: value for name, value in context if name and value}
            )
    left_out["the patient is marked unknown in notes with no field subject, patient_id or person_id"] += bool(
        written and not patient
    )


def _reason_to_leave_out(kind: str, entity: Entity, scheme: Scheme) -> str | None:
    status = scheme.meanings_of(entity)
    if Meaning.ABSENT in status or any(
        name.lower() in STATUS_ATTRIBUTES and scheme.meaning(name, value) is Meaning.UNKNOWN
        for name, value in entity.attributes.items()
    ):
        return "mentions whose status has no counterpart"
    if Meaning.HYPOTHETICAL in status or (Meaning.PROPOSED in status and kind == _CONDITION):
        return "hypothetical mentions"
    if Meaning.OTHER in status and kind != _CONDITION:
        return "other people's medications and procedures"
    return "negated family history" if {Meaning.OTHER, Meaning.NEGATED} <= status else None


def _statement(kind: str, entity: Entity, status: set[Meaning], scheme: Scheme) -> Resource:
    concept = {"text": _string(entity.text)}
    # FHIR's statuses are coarser than the attributes, which therefore go along in words.
    attributes = scheme.status(entity)
    remark = _string(", ".join(f"{name}: {value}" for name, value in attributes.items()))
    note = {"note": [{"text": remark}]} if attributes else {}
    if kind == _FAMILY:
        relative = _coded("v3-RoleCode", "FAMMEMB")
        return {"status": "partial", "relationship": relative, "condition": [{"code": concept} | note]}
    if kind == _CONDITION:
        code = (
            "refuted" if Meaning.NEGATED in status else "provisional" if Meaning.POSSIBLE in status else "unconfirmed"
        )
        return {"verificationStatus": _coded("condition-ver-status", code), "code": concept} | note
    negated, proposed = ("not-taken", "intended") if kind == _MEDICATION else ("not-done", "preparation")
    code = negated if Meaning.NEGATED in status else proposed if Meaning.PROPOSED in status else "unknown"
    return {"status": code, "medicationCodeableConcept" if kind == _MEDICATION else "code": concept} | note


def _extensions(document: Document, entity: Entity, status: set[Meaning]) -> Resource:
    source = [{"url": "algorithm", "valueString": "clinspan"}, {"url": "version", "valueString": __version__}]
    kind = REPORT if document.meta.get(RESOURCE_TYPE) == REPORT else NOTE
    place = [
        {"url": "reference", "valueReference": _reference(kind, document.id)},
        {"url": "offset", "valueInteger": entity.start},
        {"url": "length", "valueInteger": entity.end - entity.start},
    ]
    return {
        "extension": [{"url": f"{_HL7}derivation-reference", "extension": place}],
        "modifierExtension": [
            {"url": f"{_SMART}nlp-source", "extension": source},
            {"url": f"{_SMART}nlp-polarity", "valueBoolean": Meaning.NEGATED not in status},
        ],
    }


def _reference(kind: str, identifier: str | int) -> Resource:
    """An id that FHIR cannot spell is given as an identifier, and so is a `urn:`, which needs a Bundle around it."""
    name = _string(str(identifier))
    if _ID.fullmatch(name):
        return {"reference": f"{kind}/{name}"}
    if kind not in (NOTE, REPORT) and _REFERENCE.fullmatch(name):
        return {"reference": name}
    system = {"system": "urn:ietf:rfc:3986"} if _URN.fullmatch(name) else {}
    return {"type": kind, "identifier": system | {"value": name}}


def _key(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def _is_id(value: object) -> bool:
    return type(value) in (str, int) and bool(str(value).strip())


def _coded(system: str, code: str) -> Resource:
    return {"coding": [{"system": _CODE_SYSTEMS + system, "code": code}]}


def _string(text: str) -> str:
    """FHIR's strings are never empty and have no control characters."""
    return _NOT_TEXT.sub(" ", text).strip() or "?"
