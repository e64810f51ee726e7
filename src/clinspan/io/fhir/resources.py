"""Mentions as FHIR R4 resources, marked as found by NLP with the extensions that SMART's Cumulus uses."""

import hashlib
import re
import uuid
from collections import Counter
from collections.abc import Iterator

from clinspan.core.document import Document, Entity
from clinspan.core.meanings import STATUS_ATTRIBUTES, Meaning
from clinspan.core.roles import Role, role_of
from clinspan.core.scheme import Scheme
from clinspan.core.version import __version__
from clinspan.io.fhir.bundles import Resource
from clinspan.io.fhir.datatypes import string
from clinspan.io.fhir.notes import NOTE, REPORT, RESOURCE_TYPE
from clinspan.io.fhir.statements import ALLERGY, CONDITION, FAMILY, MEDICATION, OBSERVATION, PROCEDURE, Statements, Tie

_RESOURCE_OF_LABEL = {
    **dict.fromkeys(("problem", "disease", "disease_disorder", "sign_symptom"), CONDITION),
    **dict.fromkeys(("specificdisease", "diseaseclass", "compositemention"), CONDITION),
    **dict.fromkeys(("medication", "drug"), MEDICATION),
    **dict.fromkeys(("procedure", "therapeutic_procedure"), PROCEDURE),
    "allergen": ALLERGY,
}
_FIELD_NAMES = {
    CONDITION: ("subject", "encounter", "recordedDate"),
    MEDICATION: ("subject", "context", "dateAsserted"),
    PROCEDURE: ("subject", "encounter", None),
    OBSERVATION: ("subject", "encounter", None),
    ALLERGY: ("patient", "encounter", "recordedDate"),
    FAMILY: ("patient", None, "date"),
}
"""What each resource calls the patient, the encounter and the note's date."""

_HL7 = "http://hl7.org/fhir/StructureDefinition/"
_SMART = "http://fhir-registry.smarthealthit.org/StructureDefinition/"
_UNKNOWN_PATIENT = {"extension": [{"url": f"{_HL7}data-absent-reason", "valueCode": "unknown"}]}

_PATIENT_FIELDS = ("subject", "patient", "patientid", "personid", "subjectid")
_ENCOUNTER_FIELDS = ("encounter", "encounterid")
_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")
_REFERENCE = re.compile(r"(?:https?://\S+/)?[A-Z][A-Za-z]+/[A-Za-z0-9.-]{1,64}(?:/_history/\S+)?")
_URN = re.compile(r"urn:(?:uuid|oid):\S+")
_DATE_TIME = re.compile(
    r"[12]\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?:T\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d))?"
)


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
    statements = Statements(document, scheme, left_out)
    met, written = set(), False
    for entity in document.entities:
        if (kind := _kind(entity)) is None:
            continue
        status = scheme.meanings_of(entity)
        if reason := _reason_to_leave_out(kind, entity, scheme):
            left_out[f"FHIR output leaves out {reason}"] += 1
        elif (key := f"{note} {entity.start} {entity.end} {entity.label}") in met:
            left_out["FHIR output leaves out repeats of a mention"] += 1
        else:
            met.add(key)
            kind = FAMILY if Meaning.OTHER in status else kind
            context = list(zip(_FIELD_NAMES[kind], (patient or _UNKNOWN_PATIENT, encounter, date), strict=True))
            stated = dict(statements.of(kind, entity))
            left_out["FHIR output leaves out tests with no result"] += not stated
            for part, statement in stated.items():
                written = True
                # The same mention always gets the same id, so that loading a second run updates the first.
                yield (
                    {"resourceType": kind, "id": str(uuid.uuid5(uuid.NAMESPACE_OID, key + part))}
                    | _extensions(document, entity, status)
                    | statement
                    | {name: value for name, value in context if name and value}
                )
    _count_untold(document, statements.ties, left_out)
    left_out["the patient is marked unknown in notes with no field subject, patient_id or person_id"] += bool(
        written and not patient
    )


def _kind(entity: Entity) -> str | None:
    return OBSERVATION if role_of(entity.label) is Role.TEST else _RESOURCE_OF_LABEL.get(entity.label.lower())


def _count_untold(document: Document, ties: set[Tie], left_out: Counter[str]) -> None:
    children = {child for _, child in ties}
    for entity in document.entities:
        if _kind(entity) is None and (entity.start, entity.end) not in children:
            left_out[f"FHIR output has no resource for the label '{entity.label}'; left out"] += 1
    left_out["FHIR output leaves out relations that have no resource or field"] += sum(
        (relation.head, relation.child) not in ties for relation in document.relations or ()
    )


def _reason_to_leave_out(kind: str, entity: Entity, scheme: Scheme) -> str | None:
    status = scheme.meanings_of(entity)
    if Meaning.ABSENT in status or any(
        name.lower() in STATUS_ATTRIBUTES and scheme.meaning(name, value) is Meaning.UNKNOWN
        for name, value in entity.attributes.items()
    ):
        return "mentions whose status has no counterpart"
    if Meaning.HYPOTHETICAL in status or (Meaning.PROPOSED in status and kind in (CONDITION, ALLERGY)):
        return "hypothetical mentions"
    if Meaning.OTHER in status and kind != CONDITION:
        things = "medications and procedures" if kind in (MEDICATION, PROCEDURE) else "tests and allergies"
        return f"other people's {things}"
    if kind == OBSERVATION and not scheme.is_present(entity):
        return "tests that were not done"
    return "negated family history" if {Meaning.OTHER, Meaning.NEGATED} <= status else None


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
    name = string(str(identifier))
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
