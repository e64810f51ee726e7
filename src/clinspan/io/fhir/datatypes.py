"""Words, codes and values as FHIR's data types."""

import re
from collections import Counter
from collections.abc import Iterable

from clinspan.core.document import Entity
from clinspan.core.facts import Code, Value
from clinspan.io.fhir.bundles import Resource

_UCUM = "http://unitsofmeasure.org"
_SYSTEMS = {
    "icd10cm": "http://hl7.org/fhir/sid/icd-10-cm",
    "rxnorm": "http://www.nlm.nih.gov/research/umls/rxnorm",
    "loinc": "http://loinc.org",
    "mesh": "https://www.nlm.nih.gov/mesh",
    # These come with users' own vocabularies, under Athena's names or their usual ones.
    **dict.fromkeys(("snomed", "snomedct"), "http://snomed.info/sct"),
    **dict.fromkeys(("cpt", "cpt4"), "http://www.ama-assn.org/go/cpt"),
    "icd10": "http://hl7.org/fhir/sid/icd-10",
    "icd9cm": "http://hl7.org/fhir/sid/icd-9-cm",
    "icd10pcs": "http://www.cms.gov/Medicare/Coding/ICD10",
    "ndc": "http://hl7.org/fhir/sid/ndc",
    "cvx": "http://hl7.org/fhir/sid/cvx",
    "atc": "http://www.whocc.no/atc",
}
_URI = re.compile(r"(?:https?://|urn:)\S+")
_NOT_TEXT = re.compile(r"[\s\x00-\x1f\ud800-\udfff]+")
_COMPARATORS = ("<", "<=", ">=", ">")


def string(text: str) -> str:
    """FHIR's strings are never empty and have no control characters."""
    return _NOT_TEXT.sub(" ", text).strip() or "?"


def filled(**fields: object) -> Resource:
    """Nor is any other element empty."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def words(entities: Iterable[Entity], separator: str = ", ") -> str:
    return separator.join(string(entity.text) for entity in entities)


def concept(entity: Entity, left_out: Counter[str]) -> Resource:
    codings = [coding(code) for code in entity.codes or ()]
    for code, written in zip(entity.codes or (), codings, strict=True):
        left_out[f"no URL is known for the system '{code.system}', so these codings name none"] += (
            "system" not in written
        )
    return filled(coding=codings, text=string(entity.text))


def coding(code: Code) -> Resource:
    system = code.system if _URI.fullmatch(code.system) else _SYSTEMS.get(re.sub(r"[\s_-]", "", code.system.lower()))
    return filled(system=system, code=string(code.code), display=code.name and string(code.name))


def quantity(number: float | None, unit: str | None) -> Resource:
    if number is None:
        return {}
    return {"value": number} | ({"unit": string(unit), "system": _UCUM, "code": string(unit)} if unit else {})


def amount(value: Value, field: str, *, single: str = "Quantity", comparator: bool = False) -> Resource:
    """The value as `fieldQuantity` or `fieldRange`, or nothing if it is not one number or range.

    Where FHIR allows no comparator, "up to 4 mg" is a range with one end. Its ends are inclusive, so "< 4 mg" is not.
    """
    if value.number is None or value.parts or value.comparator not in (None, *_COMPARATORS):
        return {}
    number = quantity(value.number, value.unit)
    if value.high is not None:
        return {} if value.comparator else {f"{field}Range": {"low": number, "high": quantity(value.high, value.unit)}}
    if comparator or not value.comparator:
        return {field + single: number | filled(comparator=value.comparator)}
    end = {"<=": "high", ">=": "low"}.get(value.comparator)
    return {f"{field}Range": {end: number}} if end else {}
