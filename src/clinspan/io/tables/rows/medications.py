"""One row for each drug, with how much of it is taken, how, how often and why."""

import re
from collections.abc import Iterator, Sequence

from clinspan.core.document import Document, Entity
from clinspan.core.facts import Value
from clinspan.core.roles import Role
from clinspan.core.scheme import Scheme
from clinspan.io.tables.rows.details import Details, as_written, joined
from clinspan.io.tables.rows.spans import EVIDENCE, NAMING, Cells, code_cells, span_cells
from clinspan.text.values import read_value

_COLUMNS: dict[str, type] = {
    **NAMING,
    **{"present": bool, "action": str, "dose": str, "amount": float, "unit": str, "route": str},
    **{"frequency": str, "per_day": float, "as_needed": bool, "duration": str, "reason": str},
    **EVIDENCE,
    "side": str,
}
_BRACKETS = re.compile(r"\s{0,8}[(\[][^()\[\]]{1,80}[)\]]")
_CONCENTRATION = re.compile(r"%|/.*L\b")
_AND = re.compile(r"\s*(?:,|&|and)\s*", re.I)


def columns(scheme: Scheme) -> dict[str, type]:
    return _COLUMNS


def rows(document: Document, scheme: Scheme) -> Iterator[Cells]:
    details = Details(document)
    for names in _drugs(details):
        drug = names[0]
        doses, routes, frequencies = (details.of(names, role) for role in (Role.DOSAGE, Role.ROUTE, Role.FREQUENCY))
        dose = _dose(details, doses)
        yield {
            **span_cells(document.text, drug),
            **code_cells(next((name for name in names if name.codes), drug)),
            "present": scheme.is_present(drug),
            "action": drug.attributes.get("action"),
            "dose": as_written(doses),
            "amount": dose.number,
            "unit": dose.unit,
            "route": joined(details.value(route, Role.ROUTE).route or as_written([route]) for route in routes),
            "side": joined(details.value(route, Role.ROUTE).side for route in routes),
            "frequency": as_written(frequencies),
            **_schedule(details, frequencies),
            "duration": as_written(details.of(names, Role.DURATION)),
            "reason": as_written(details.of(names, Role.REASON)),
        }


def _drugs(details: Details) -> Iterator[list[Entity]]:
    """Each drug, with its other names from the brackets after it."""
    drugs, index = details.heads(Role.MEDICATION), 0
    while index < len(drugs):
        drug, stop = drugs[index], index + 1
        brackets = _BRACKETS.match(details.text, drug.end)
        while brackets and stop < len(drugs) and drug.end <= drugs[stop].start < brackets.end():
            stop += 1
        others = drugs[index + 1 : stop]
        names = [drug, *others] if others and _are_its_names(details.text, drug, others) else [drug]
        yield names
        index += len(names)


def _are_its_names(text: str, drug: Entity, others: Sequence[Entity]) -> bool:
    """Not so in "apixaban (was on warfarin)" or "antibiotics (vancomycin, cefepime)"."""
    if text[drug.end : others[0].start].strip() not in ("(", "["):
        return False
    codes = [{code.code for code in name.codes} for name in (drug, *others) if name.codes]
    if len(codes) > 1:
        return bool(set.intersection(*codes))
    # Pharmacy systems write brands in capitals: "lisinopril (PRINIVIL, ZESTRIL)".
    return len(others) == 1 or (not drug.text.isupper() and all(other.text.isupper() for other in others))


def _dose(details: Details, doses: Sequence[Entity]) -> Value:
    """The dose that holds now: "40 mg" before the concentration "2 mg/mL", and that before the count "1 tablet"."""

    def rank(dose: Value) -> int:
        return 2 if not dose.unit or dose.unit.startswith("{") else bool(_CONCENTRATION.search(dose.unit))

    return min((details.value(dose, Role.DOSAGE) for dose in details.current_first(doses)), key=rank, default=Value())


def _schedule(details: Details, frequencies: Sequence[Entity]) -> Cells:
    values = [details.value(frequency, Role.FREQUENCY) for frequency in details.current_first(frequencies)]
    if len(frequencies) == 2 and _AND.fullmatch(details.text, frequencies[0].end, frequencies[1].start):
        # "In the morning" and "at night" make twice a day.
        values.insert(0, read_value(Role.FREQUENCY, details.text, frequencies[0].start, frequencies[1].end) or Value())
    return {
        "per_day": next((value.per_day for value in values if value.per_day is not None), None),
        "as_needed": any(value.as_needed for value in values) if values else None,
    }
