"""A drug's dose, route, frequency and duration as a Dosage.

Its `text` has all their words. A number is given only where the words leave no doubt of it.
"""

import math
from collections.abc import Sequence

from clinspan.core.document import Entity
from clinspan.core.facts import Value
from clinspan.core.roles import Role
from clinspan.io.fhir.bundles import Resource
from clinspan.io.fhir.datatypes import amount, filled, string, words
from clinspan.io.tables.rows.details import Details
from clinspan.text.values.units import TIMES

ROLES = (Role.DOSAGE, Role.ROUTE, Role.FREQUENCY, Role.DURATION)

_DAYS = {"a": 365, "mo": 30, "wk": 7, "d": 1, "h": 1 / 24, "min": 1 / 1440}
_PER_PATIENT = ("kg", "m2", "{dose}")
_LARGEST_INTEGER = 2**31 - 1


def dosage(drug: Entity, details: Details, *, changed: bool) -> Resource:
    """`changed` says that the dose was raised or lowered, so that of two the later replaces the earlier."""
    spans = {role: details.of([drug], role) for role in ROLES}
    doses, routes, schedules, durations = (
        [details.value(span, role) for span in details.current_first(spans[role])] for role in ROLES
    )
    rates = [value for value in schedules if value.per_day]
    counts = [value.number for value in schedules if value.number]
    lengths = [value for value in durations if value.unit in TIMES.values()]
    repeat = (
        (amount(lengths[0], "bounds", single="Duration") if len(durations) == len(lengths) == 1 else {})
        | filled(count=_whole(counts[0]) if len(counts) == 1 else None)
        | (_repeat(rates[0]) if len(rates) == 1 or (rates and changed) else {})
    )
    names = {value.route for value in routes}
    route = names.pop() if len(names) == 1 else None
    return filled(
        text=words(sorted((span for own in spans.values() for span in own), key=lambda span: span.start), " "),
        timing=filled(repeat=repeat, code=filled(text=words(spans[Role.FREQUENCY]))),
        asNeededBoolean=any(value.as_needed for value in schedules) or None,
        site=filled(text=words(span for span in spans[Role.ROUTE] if details.value(span, Role.ROUTE).side)),
        route=filled(text=string(route) if route else words(spans[Role.ROUTE])),
        doseAndRate=[taken] if (taken := _dose_and_rate(doses, changed)) else None,
    )


def _dose_and_rate(values: Sequence[Value], changed: bool) -> Resource:
    """What is taken at a time, which in "500 mg, take 2 tablets" is not 500 mg."""
    if any(value.number is None and not value.parts for value in values):
        return {}
    counts, measures, rates = (
        [value for value in dict.fromkeys(values) if _kind(value) == kind][: 1 if changed else None]
        for kind in ("count", "measure", "rate")
    )
    one_piece = all(count.number == 1 and count.high is None for count in counts)
    doses = measures if one_piece and len(measures) == 1 else counts or measures
    if len(doses) != 1 or (measures and doses[0].unit is None):
        doses = []
    return (amount(doses[0], "dose") if doses else {}) | (amount(rates[0], "rate") if len(rates) == 1 else {})


def _kind(dose: Value) -> str:
    above, *below = (dose.unit or "{}").split("/")
    if below and below[-1] in TIMES.values():
        return "rate"
    if dose.parts or above == "%" or any(unit not in _PER_PATIENT for unit in below):
        return "strength"
    return "count" if above.startswith("{") or above == "[drp]" else "measure"


def _repeat(schedule: Value) -> Resource:
    """In the plainest terms that are whole numbers: 3 a day, one every 2 weeks, 2 a week, one every 36 hours."""
    low, high = schedule.per_day or 0, schedule.per_day_high or schedule.per_day or 0
    if not 0 < low <= high:
        return {}

    def times_in(unit: str) -> Resource:
        least, most = _whole(low * _DAYS[unit]), _whole(high * _DAYS[unit])
        fields = filled(frequency=least, frequencyMax=None if most == least else most, period=1, periodUnit=unit)
        return fields if least and most else {}

    def once_every(unit: str) -> Resource:
        least, most = _whole(1 / high / _DAYS[unit]), _whole(1 / low / _DAYS[unit])
        fields = filled(frequency=1, period=least, periodMax=None if most == least else most, periodUnit=unit)
        return fields if least and most else {}

    choices = [times_in("d"), *map(once_every, ("a", "mo", "wk", "d")), times_in("wk"), *map(once_every, ("h", "min"))]
    return next(filter(None, choices), {})


def _whole(number: float) -> int | None:
    """Times a day are stored to four figures."""
    if not 0.5 < number < _LARGEST_INTEGER:
        return None
    return round(number) if math.isclose(number, round(number), rel_tol=1e-3) else None
