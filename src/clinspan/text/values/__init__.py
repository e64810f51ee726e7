"""What the words of a dose, result, size, duration, frequency, route or site come to."""

from collections.abc import Callable

from clinspan.core.facts import Value
from clinspan.core.roles import Role
from clinspan.text.values.quantities import read_dose, read_duration, read_result, read_size
from clinspan.text.values.routes import read_route
from clinspan.text.values.schedules import read_schedule
from clinspan.text.values.sides import read_site

LONGEST = 120
"""No value takes more characters to write, and given spans may be of any length."""

_READERS: dict[Role | None, Callable[[str], Value | None]] = {
    Role.DOSAGE: read_dose,
    Role.DURATION: read_duration,
    Role.SIZE: read_size,
    Role.FREQUENCY: read_schedule,
    Role.ROUTE: read_route,
    Role.ANATOMY: read_site,
}


def read_value(role: Role | None, text: str, start: int = 0, end: int | None = None) -> Value | None:
    """The value of a span of the text, or None where it cannot be read."""
    end = len(text) if end is None else end
    if end - start > LONGEST:
        return None
    if role is Role.RESULT:
        return read_result(text[start:end], text[max(start - LONGEST, 0) : start], text[end : end + LONGEST])
    return reader(text[start:end]) if (reader := _READERS.get(role)) else None
