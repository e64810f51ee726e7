"""Doses, results, sizes and durations: numbers with a unit."""

import re
from dataclasses import dataclass, replace

from clinspan.core.facts import Value
from clinspan.text.values.numbers import NUMBER, in_digits, tidy, to_number, with_fractions
from clinspan.text.values.units import TIMES, read_unit

_COMPARATORS = {
    "<=": r"<=|=<|</=|< or =|up to|at most|no more than|max(?:imum)?|less than or equal to",
    ">=": r">=|=>|>/=|> or =|at least|no less than|(?:greater|more) than or equal to",
    "<": r"<|(?:less|fewer|lower|smaller) than|under|below",
    ">": r">|(?:greater|more|higher|larger) than|over|above",
}
_COMPARATOR = re.compile("|".join(f"({words})" for words in _COMPARATORS.values()), re.I)
_LEAD_IN = re.compile(
    r"""(?: [~(\s] | =(?![<>]) | x(?=\s?\d) | [tz](?:[ -]score)?(?=[ =])
          | (?: about|approx(?:imately|\.)?|around|roughly|nearly|almost|between|for|the|past|last|another|only
              | (?:low|high|elevated|normal|stable)\ at | (?:down|decreased|increased)\ to
              | grade|class|category|score )\b )*""",
    re.I | re.X,
)

_RANGE = re.compile(rf"([-+]?{NUMBER}) ?([^\d ]*?) ?(?:-|\bto\b|\bor\b|\band\b) ?([-+]?{NUMBER})(?!/?\d)(.*)", re.I)
_SINGLE = re.compile(rf"([-+]?{NUMBER})(?![\d,.:]?\d)[ -]?(.*)")
_ASIDE = re.compile(r"\(s\)| ?\([^()]*\)?$| (?:on|at|@) .*", re.I)
_CODE = re.compile(r"[A-GIJKN-Za-ln-z]|,[XY]+.*")
_TEMPERATURES: dict[str | None, tuple[int, int]] = {"Cel": (20, 46), "[degF]": (68, 115)}
"""Outside these a lone C or F is no temperature, but perhaps a capsule or a catheter's size."""
_MIXED = re.compile(rf"({NUMBER}) ?([^\d ,]+),? ?(?:and )?({NUMBER}) ?(\D*)", re.I)
_SMALLER = {("[ft_i]", "[in_i]"): 12, ("[lb_av]", "[oz_av]"): 16, ("h", "min"): 60, ("min", "s"): 60, ("wk", "d"): 7}
_MILLIMETRES = {"um": 0.001, "mm": 1, "cm": 10, "m": 1000, "[in_i]": 25.4}
_ONE = re.compile(r"^(?:an?(?: whole| full)?|whole|full) (?!few|couple|little|lot|bit|small|large|number)", re.I)


@dataclass(frozen=True)
class _Quantity:
    numbers: tuple[int | float, ...]
    unit: str | None = None
    high: int | float | None = None

    def value(self, comparator: str | None = None) -> Value:
        if len(self.numbers) > 1:
            return Value(parts=self.numbers, unit=self.unit, comparator=comparator)
        return Value(number=self.numbers[0], high=self.high, unit=self.unit, comparator=comparator)


_ROMAN = re.compile(r"^i{1,3}\b", re.I)
_HYPHEN = re.compile(r" ?- ?(?=[\d.])")
_SLASH = re.compile(r" ?[-/] ?(?=[\d.])")
_RELATIVE = re.compile(r"\b(?:strength|maintenance|fewer|less|more|extra)\b", re.I)


def read_dose(text: str) -> Value | None:
    comparator, text = _opening(with_fractions(_ONE.sub("1 ", in_digits(text))))
    text = _ROMAN.sub(lambda match: str(len(match[0])), text).lstrip("-")
    if _RELATIVE.search(text) or ":" in text:
        return None
    dose = _range(text)
    if dose and _is_combination(text, dose):
        dose = None
    dose = dose or _parts(text, _HYPHEN) or _single(text) or _parts(text, _SLASH)
    return dose.value(comparator) if dose else None


def _is_combination(text: str, dose: _Quantity) -> bool:
    """A range of strengths at most triples, as "25-75 mg" does, and has its unit once. Not so "5-325 mg"."""
    if re.search(" (to|or|and) ", text, re.I) or not re.match(r"[mu]?g\b", dose.unit or "g"):
        return False
    return (dose.high or 0) > 3 * dose.numbers[0] > 0 or bool(re.search(r"[a-z] ?-", text, re.I))


_DIMENSIONS = re.compile(r" ?(?:x|by|\*) ?(?=[\d.])", re.I)


def read_size(text: str) -> Value | None:
    """`number` is the largest dimension."""
    comparator, text = _opening(with_fractions(_ONE.sub("1 ", in_digits(text))))
    if size := _parts(text, _DIMENSIONS):
        return Value(number=max(size.numbers), parts=size.numbers, unit=size.unit, comparator=comparator)
    size = _range(text) or _single(text)
    return size.value(comparator) if size else None


def in_millimetres(size: Value) -> int | float | None:
    """The upper end of a range, since a finding is followed up by its largest measure."""
    if size.number is None or size.unit not in _MILLIMETRES:
        return None
    return tidy((size.high or size.number) * _MILLIMETRES[size.unit])


_SHORTHAND = re.compile(r"(?<=\d)/(7|52|12|24)$")
_SHORTHAND_UNITS = {"7": " d", "52": " wk", "12": " mo", "24": " h"}
_PERIODS = {"fortnight": (2, "wk"), "decade": (10, "a")}


def read_duration(text: str) -> Value | None:
    text = _SHORTHAND.sub(lambda match: _SHORTHAND_UNITS[match[1]], in_digits(text))
    comparator, text = _opening(with_fractions(re.sub(r"(?i) (?:more|full|additional|further)(?= )", "", text)))
    text = re.sub(r"(?i)^(?:an? )?(?=(?:minute|hour|day|week|fortnight|month|year|decade)\b)", "1 ", text)
    text = re.sub(r"(?i)^(\d+) (\w+) and 0(\.\d+)$", r"\1\3 \2", text)
    if re.match(r"\d+\+", text):
        comparator, text = ">=", text.replace("+", "", 1)
    if (period := _SINGLE.fullmatch(text)) and (length := _PERIODS.get(period[2].lower().removesuffix("s"))):
        return Value(number=tidy(to_number(period[1]) * length[0]), unit=length[1], comparator=comparator)
    duration = _mixed(text) or _range(text) or _single(text)
    if duration and duration.unit and duration.unit not in TIMES.values() and duration.unit[0] != "{":
        duration = replace(duration, unit=None)  # "3 m" is minutes or months
    return duration.value(comparator) if duration else None


BLOOD_PRESSURE = re.compile(r"\b(?:(?:ni|[na])?b[./]?ps?|blood\s+pressures?)\b|^pressures?$", re.I)
"""Finds the name of the one test whose single result is two measurements."""
_RATIO = re.compile(r" ?(?:/|\bover\b|\bout of\b|\bof\b) ?(?=[-+]?[\d.])|:(?=[1-9])(?<=\b1:)|:(?=1$)", re.I)
_DECORATION = re.compile(
    r"(?<=\d0)'?s(?=/|-|$)|(?<=\d)[-+]+(?=/|$| [a-z])|(?<=\d)(?:st|nd|rd|th)\b|(?<=/\d\d)[-+]\d$", re.I
)
_SIGN_WORD = re.compile(r"^(?:(minus|negative)|plus) (?=[\d.])", re.I)
_VOLUME = re.compile(
    r"\b(?:f?ev1?|f?vc|tlc|rv|frc|vol\w*|capacity|out(?:put)?|in(?:take|put)?|uop?|net|loss|ebl|drain\w*|uf|o2|oxygen)"
    r"\b[^\n,;]*$",
    re.I,
)
_UNIT_COLUMN = re.compile(r"[ \t|]+(?:(?:\(?(?:[HL]{1,2}|High|Low|A)\)?|[*!]+)[ \t|]+)?(%|[^\s|]+/[^\s|]+)(?![^\s|])")


def read_result(text: str, before: str = "", after: str = "") -> Value | None:
    """The text around a result can tell litres from a flag for "low", and in a grid it holds the unit."""
    comparator, text = _opening(_SIGN_WORD.sub(lambda match: "-" if match[1] else "", in_digits(text)))
    text = _DECORATION.sub("", re.sub(r"\d+ \d/\d\b", lambda match: with_fractions(match[0]), text))
    result = _mixed(text) or _range(text) or _single(text) or _parts(text, _RATIO)
    if not result:
        return None
    unit, ending = result.unit, text.lstrip("0123456789.,<>-+ ")
    # A lone H or L flags a high or low value, and a temperature's degrees do not say on which scale.
    if ending == "H" or (ending == "L" and not _VOLUME.search(before)) or (unit == "deg" and _is_body_heat(result)):
        unit = None
    if unit is None and ending in ("", "H", "L") and (column := _UNIT_COLUMN.match(after)):
        unit = read_unit(in_digits(column[1]))[0]
    return replace(result, unit=unit).value(comparator)


def _is_body_heat(degrees: _Quantity) -> bool:
    return 34 < degrees.numbers[0] < 43 or 93 < degrees.numbers[0] < 109


def _opening(text: str) -> tuple[str | None, str]:
    """The comparator, and the text from the number on."""
    text = _LEAD_IN.sub("", text, count=1)
    if not (match := _COMPARATOR.match(text)):
        return None, text
    return list(_COMPARATORS)[(match.lastindex or 0) - 1], _LEAD_IN.sub("", text[match.end() :], count=1)


def _single(text: str) -> _Quantity | None:
    if not (match := _SINGLE.fullmatch(_ASIDE.sub("", text).rstrip(".,;)"))):
        return None
    number, (unit, rest) = to_number(match[1]), read_unit(match[2])
    if len(match[2]) == 1 and (bounds := _TEMPERATURES.get(unit)) and not bounds[0] < number < bounds[1]:
        unit, rest = None, match[2]
    # "4B" is a grade, and "46,XY" a karyotype.
    if re.search(r"\d", rest) or (unit is None and _CODE.fullmatch(text, match.end(1))):
        return None
    if unit and (scale := re.fullmatch(r"10\*([36])(?:\.(.+))?", unit)):  # "250K", "1.2 million units"
        return _Quantity((tidy(number * 10 ** int(scale[1])),), scale[2])
    return _Quantity((number,), unit)


def _range(text: str) -> _Quantity | None:
    if not (match := _RANGE.fullmatch(text)) or not (high := _single(match[3] + match[4])):
        return None
    if match[2] and read_unit(match[2])[0] != high.unit:
        return None
    low = to_number(match[1])
    if high.numbers[0] != to_number(match[3]):  # "10-20K"
        low = tidy(low * high.numbers[0] / to_number(match[3]))
    return _Quantity((low,), high.unit, high.numbers[0]) if low < high.numbers[0] else None


def _mixed(text: str) -> _Quantity | None:
    """Feet and inches, or pounds and ounces, in the smaller unit."""
    if not (match := _MIXED.fullmatch(text)):
        return None
    large, small = read_unit(match[2])[0], read_unit(match[4] or ('"' if match[2] == "'" else ""))[0]
    factor = _SMALLER.get((large or "", small or ""))
    return _Quantity((tidy(to_number(match[1]) * factor + to_number(match[3])),), small) if factor else None


def _parts(text: str, separator: re.Pattern[str]) -> _Quantity | None:
    """Several numbers. They get a unit only if it is that of them all."""
    parts = [_single(part) for part in separator.split(text)]
    if len(parts) < 2 or not all(parts):
        return None
    read = [part for part in parts if part]
    units = {part.unit for part in read} - {None}
    if len(units) > 1 and all(part.unit in _MILLIMETRES for part in read):
        return _Quantity(tuple(in_millimetres(part.value()) or 0 for part in read), "mm")
    return _Quantity(tuple(part.numbers[0] for part in read), read[-1].unit if len(units) == 1 else None)
