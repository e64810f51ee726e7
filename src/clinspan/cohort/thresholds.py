"""Bounds on a test's value, as in "LVEF < 40 %", and whether a value that a note gives lies within them."""

import math
import re
from dataclasses import dataclass
from enum import IntEnum

from clinspan.core.errors import InputError
from clinspan.core.facts import Value
from clinspan.text.values.units import read_unit

COMPARATOR = re.compile(r"[<>=\u2264\u2265]")

_BOUND = re.compile(r"\s*(?:and\s*)?(<=|>=|<|>|=)=?\s*([-+]?(?:\d+(?:\.\d+)?|\.\d+))(?![\d,.])((?:(?!\band\b)[^<>=])*)")
_PREFIXES = {"": 1, "k": 1e3, "d": 1e-1, "c": 1e-2, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_MULTIPLES: dict[str, tuple[str, float]] = {
    **{prefix + base: (base, size) for prefix, size in _PREFIXES.items() for base in ("g", "L", "mol", "m", "s", "U")},
    **{f"{prefix}[IU]": ("U", size) for prefix, size in _PREFIXES.items()},
    **{f"10*{power}": ("", 10.0**power) for power in range(13)},
    **{"[lb_av]": ("g", 453.59237), "[oz_av]": ("g", 28.349523125), "[in_i]": ("m", 0.0254), "[ft_i]": ("m", 0.3048)},
    **{"mm3": ("L", 1e-6), "min": ("s", 60), "h": ("s", 3600), "d": ("s", 86400), "{cells}": ("", 1)},
}
_BODY_SURFACE = "/{1.73_m2}"
"""Notes often leave it off an estimated filtration rate."""

_End = tuple[float, int]
"""A number, and -1 or 1 for just below or just above it."""


class Fit(IntEnum):
    """Of several thresholds that a value is held against, the highest of these decides."""

    NO_NUMBER = 0
    OTHER_UNIT = 1
    OUTSIDE = 2
    ACROSS = 3
    WITHIN = 4


@dataclass(frozen=True)
class Threshold:
    low: _End
    high: _End
    unit: str | None
    written: str

    @classmethod
    def parse(cls, written: str) -> "Threshold":
        text = written.replace("\u2264", "<=").replace("\u2265", ">=")
        bounds = list(_BOUND.finditer(text))
        if "".join(bound[0] for bound in bounds) != text:
            raise InputError(f"'{written}' is no threshold, as are '< 40 %' and '>= 6.5 and < 9 %'")
        units = {_unit(bound[3].strip()) for bound in bounds if bound[3].strip()}
        if len(units) > 1:
            raise InputError(f"the bounds of '{written}' must have one unit")
        lows, highs = zip(*(_ends(bound[1], float(bound[2])) for bound in bounds), strict=True)
        if max(lows) > min(highs):
            raise InputError(f"no value can be '{written}'")
        return cls(max(lows), min(highs), next(iter(units), None), written)

    def fit(self, value: Value) -> Fit:
        """A range, or a value such as "> 55", is within the bounds only if all that it allows is."""
        if value.number is None:
            return Fit.NO_NUMBER
        numbers = [value.number, value.number if value.high is None else value.high]
        converted = [number for each in numbers if (number := _converted(each, value.unit, self.unit)) is not None]
        if not converted:
            return Fit.OTHER_UNIT
        low, high = _ends(value.comparator, min(converted))[0], _ends(value.comparator, max(converted))[1]
        if self.low <= low and high <= self.high:
            return Fit.WITHIN
        return Fit.OUTSIDE if high < self.low or self.high < low else Fit.ACROSS


def _unit(written: str) -> str:
    unit, rest = read_unit(written)
    if unit is None or rest:
        raise InputError(f"the unit '{written}' is not known; without one, numbers are compared as they are written")
    return unit


def _ends(comparator: str | None, number: float) -> tuple[_End, _End]:
    sign, strict = (comparator or "=")[0], comparator in ("<", ">")
    return (-math.inf, 0) if sign == "<" else (number, strict), (math.inf, 0) if sign == ">" else (number, -strict)


def _converted(number: float, unit: str | None, wanted: str | None) -> float | None:
    """Between multiples of one unit. Mass and moles, or % and mmol/mol, differ by a factor of the test's own."""
    if unit is None or wanted is None or unit == wanted:
        return number
    if {unit, wanted} == {"Cel", "[degF]"}:
        return round(number * 1.8 + 32 if unit == "Cel" else (number - 32) / 1.8, 9)
    (bases, size), (wanted_bases, wanted_size) = _measure(unit), _measure(wanted)
    # Rounded, so that a value on the threshold is not put beside it.
    return float(f"{number * size / wanted_size:.12g}") if bases == wanted_bases else None


def _measure(unit: str) -> tuple[list[str], float]:
    parts = [_MULTIPLES.get(part, (part, 1)) for part in unit.removesuffix(_BODY_SURFACE).split("/")]
    return [base for base, _ in parts], parts[0][1] / math.prod(size for _, size in parts[1:])
