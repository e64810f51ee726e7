"""Frequencies, as times a day."""

import re

from clinspan.core.facts import Value
from clinspan.text.values.numbers import in_digits, tidy, with_fractions

_DAYS = {"min": 1 / 1440, "h": 1 / 24, "d": 1, "w": 7, "f": 14, "mo": 30, "y": 365}
_PERIOD = (
    r"(?:(?P<min>min(?:ute)?s?)|(?P<h>h(?:ou)?rs?|h|hourly|hrly|\u00b0)|(?P<d>d|days?|daily|nights?|nightly|mornings?"
    r"|evenings?)|(?P<w>w|wks?|weeks?|weekly|wkly)|(?P<f>fortnight(?:ly)?)|(?P<mo>mos?|months?|monthly)"
    r"|(?P<y>y|yrs?|years?|yearly|annually))(?![a-z])"
)
_COUNT = r"(?P<low>\d+(?:\.\d+)?)(?: ?(?:-|to|or) ?(?P<high>\d+))?"
_AS_NEEDED = re.compile(r"prn\b|\bsos\b|\b(?:as|if|when) (?:needed|required|necessary)|\bon demand")
_LATIN = {"qd": 1, "od": 1, "sid": 1, "bid": 2, "bd": 2, "tid": 3, "tds": 3, "qid": 4, "qds": 4}
_REWRITTEN = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=[a-z])\.|[()]", ""),
        (r"\b(?:[btq] [io] d|p r n|h s|[ap] m)\b", lambda match: match[0].replace(" ", "")),
        (r"^[01](?:-[01]){2,3}$", lambda match: f"{match[0].count('1')}x d"),  # morning, noon and night
        (r"^(?:x ?)?([\d-]+) ?(?=/|per\b|a\b)", r"\1x "),
        (r"\bonce or twice", "1-2 times"),
        (r"\bonce\b", "1 times"),
        (r"\btwice\b", "2 times"),
        (r"\bthrice\b", "3 times"),
        (
            rf"\b({'|'.join(_LATIN)})(?:-| to | or )({'|'.join(_LATIN)})\b",
            lambda m: f"{_LATIN[m[1]]}-{_LATIN[m[2]]}x d",
        ),
        (rf"\b({'|'.join(_LATIN)})(?:ac|pc|wm)?\b", lambda match: f"{_LATIN[match[1]]}x d"),
        (r"\b([bt])iw\b", lambda match: f"{2 if match[1] == 'b' else 3}x w"),
        (r"\b(?:qod|eod|qad)\b", "q2d"),
        (r"\bqow\b", "q2w"),
        (r"\bquarterly\b", "q3mo"),
        (r"\b(?:every (?:other|second)|(?:on )?alternate|alt)\b", "every 2"),
        (r"\bevery third\b", "every 3"),
        (r"(?<=\d)(?:nd|rd|th)\b", ""),
    )
]
_TIMES_IN = re.compile(
    rf"{_COUNT} ?(?:x|times?|doses?|(?P<days>days?|nights?)) ?(?:/|per|an?|each|every|in an?|in)? ?"
    rf"(?P<length>\d+)? ?{_PERIOD}"
)
_EVERY = re.compile(rf"(?:\b(?:q|every|each|per|an?\b)|/) ?(?:{_COUNT}[ -]?)?{_PERIOD}")
_ADVERB = re.compile(rf"(?:{_COUNT}[ -]?|\b)(?=\w+ly\b){_PERIOD}|^(?=day$|week$)")
_BARE_HOURS = re.compile(rf"\b(?:q|every) ?{_COUNT}$")
_IN_ALL = re.compile(r"(?:x|times) ?(\d+)(?: doses?)?|(\d+) ?(?:x|times?|doses?)(?: only)?|stat|now|single dose")
_WEEK = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs|(?:|s|nes|rs|ur)days?)?\b")
_INITIALS = {"mwf": 3, "m/w/f": 3, "m-w-f": 3, "tts": 3, "tths": 3, "m-f": 5, "weekdays": 5, "weekends": 2}
_MEALS = re.compile(r"\b(?:meals|(?:each|every) meal|q?(?:ac|pc)(?=hs|\b)(?! (?:breakfast|lunch|dinner|supper)))")
_TIMES_OF_DAY = [
    re.compile(rf"(?<![a-z])(?:{words})\b")
    for words in (
        r"mornings?|(?<![\d ])q?am|(?<!\d )(?<!\d)q?am|mane|om|breakfast|waking",
        "noon|midday|lunch(?:time)?",
        "afternoon",
        r"evenings?|(?<!\d )(?<!\d)q?pm|dinner|supper|teatime",
        r"bedtime|bed|(?:q|q?ac)?hs|nights?|nightly|nocte|nocturnal|noc|^on$",
    )
]
_CLOCK = re.compile(r"\b\d\d?(?::\d\d)? ?[ap]m\b")
_IRREGULAR = re.compile(r"\b(?:most|some|few|several|except|bi-?(?:weekly|monthly)|last|this|other)\b")

_Rate = tuple[float, float]


def read_schedule(text: str) -> Value | None:
    """`number` is a count in all, as in "x2", which says nothing of a day."""
    text = with_fractions(in_digits(text)).lower()
    for pattern, replacement in _REWRITTEN:
        text = pattern.sub(replacement, text)
    as_needed = bool(_AS_NEEDED.search(text)) or None
    text = _AS_NEEDED.sub("", text).strip(" ,:;-")
    if count := _IN_ALL.fullmatch(text):
        return Value(number=int(count[1] or count[2] or 1), as_needed=as_needed)
    if _IRREGULAR.search(text) or not (rate := _rate(text)):
        return Value(as_needed=True) if as_needed else None
    low, high = map(tidy, sorted(rate))
    return Value(per_day=low, per_day_high=high if high > low else None, as_needed=as_needed)


def _rate(text: str) -> _Rate | None:
    share = _share_of_week(text)
    counted = list(_TIMES_IN.finditer(text))
    for match in counted:
        if match["days"]:  # "5 days a week"
            share = tuple(count / _days(match) for count in _counts(match))  # type: ignore[assignment]
    rate = _daily(text, next((match for match in counted if not match["days"]), None), on_some_days=bool(share))
    if share:
        return (rate[0] * share[0], rate[1] * share[1]) if rate and rate[0] >= 1 else rate or share
    return rate


def _daily(text: str, counted: re.Match[str] | None, *, on_some_days: bool) -> _Rate | None:
    intervals = [*_EVERY.finditer(text), *_ADVERB.finditer(text)]
    if counted and (days := _days(counted) * int(counted["length"] or 1)):
        low, high = _counts(counted)
        return low / days, high / days
    for match in intervals:
        if match["low"] or (_days(match) != 1 and not on_some_days):
            low, high = _counts(match)
            return (1 / (low * _days(match)), 1 / (high * _days(match))) if low and high else None
    # "q6" counts hours, but "q15" may count minutes.
    if (bare := _BARE_HOURS.search(text)) and {*_counts(bare)} <= {1, 2, 3, 4, 6, 8, 12, 24, 48, 72}:
        return 24 / _counts(bare)[0], 24 / _counts(bare)[1]
    times = 3 * bool(_MEALS.search(text)) + sum(bool(time.search(text)) for time in _TIMES_OF_DAY)
    times = max(times, len(_CLOCK.findall(text))) or (bool(intervals) and not on_some_days)
    return (times, times) if times else None


def _share_of_week(text: str) -> _Rate | None:
    days = [_WEEK.index(day) for day in _WEEKDAY.findall(text)]
    count = len(set(days)) or next((_INITIALS[word] for word in text.split() if word in _INITIALS), 0)
    if len(days) == 2 and re.search(r"-|\b(?:to|through|thru)\b", text):
        count = (days[1] - days[0]) % 7 + 1
    return (count / 7, count / 7) if count else None


def _counts(match: re.Match[str]) -> _Rate:
    low = float(match["low"] or 1)
    return low, float(match["high"] or low)


def _days(match: re.Match[str]) -> float:
    return next((days for period, days in _DAYS.items() if match[period]), 7 if match.string == "week" else 1)
