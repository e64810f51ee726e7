"""The day of a note, as databases, spreadsheets and people write it."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Any

_TIME = r"(?:[T\s,:].*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TIME}")
_COMPACT = re.compile(rf"((?:19|20)\d\d)(\d\d)(\d\d)(?:\d{{4}}(?:\d\d)?(?:[-+.].*)?|{_TIME})")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d){_TIME}")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_NAMED = [
    re.compile(rf"(?:[a-z]+,? )?{start}(?P<year>\d{{4}}|\d\d){_TIME}", re.IGNORECASE)
    for start in (rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*", rf"{_MONTH}[-/. ]*{_DAY}[-/., ]+")
]
_SINCE_1970 = re.compile(r"(\d{9,10})(?:\d{3})?")
"""Seconds, as OHDSI's tools keep dates in SQLite, or milliseconds, as pandas writes them to JSON."""
_SERIAL = re.compile(r"([345]\d{4})(?:\.\d+)?")
"""Excel's days from 1982 to 2064. Lower numbers may as well be those of SAS or Stata, which count from 1960."""
_SERIAL_ZERO = date(1899, 12, 30)
_LONGEST = 64
_CENTURY_TURNS = 69


def readings(cell: Any) -> dict[bool, date]:
    """What the cell means if days come first (True) and if months do. A reading that gives no date is left out."""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()[:_LONGEST]
    if found := _YEAR_LAST.fullmatch(text):
        first, mark, second, year = found.groups()
        # Where dates are written with dots, the day comes first.
        days = {
            True: _day(year, second, first),
            False: _day(year, *((second, first) if mark == "." else (first, second))),
        }
    else:
        days = dict.fromkeys((True, False), _unambiguous(text))
    return {day_first: day for day_first, day in days.items() if day}


def _unambiguous(text: str) -> date | None:
    if found := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return _day(*found.groups())
    if found := _NAMED[0].fullmatch(text) or _NAMED[1].fullmatch(text):
        return _day(found["year"], str(_MONTHS.index(found["month"].lower()) + 1), found["day"])
    if found := _SINCE_1970.fullmatch(text):
        return datetime.fromtimestamp(int(found[1]), UTC).date()
    if found := _SERIAL.fullmatch(text):
        return _SERIAL_ZERO + timedelta(int(found[1]))
    return None


def _day(year: str, month: str, day: str) -> date | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= _CENTURY_TURNS else 2000
    try:
        return date(century + int(year), int(month), int(day))
    except ValueError:
        return None
