from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinspan import Value
from clinspan.core.roles import Role, role_of
from clinspan.text.values import read_value

seeded = settings(max_examples=150, derandomize=True, deadline=None)

CASES = {
    Role.DOSAGE: {
        ".5 mg": Value(number=0.5, unit="mg"),
        "2,5 mg": Value(number=2.5, unit="mg"),
        "1/2 tab": Value(number=0.5, unit="{tablet}"),
        "1\u00bd tablets": Value(number=1.5, unit="{tablet}"),
        "one and a half tablets": Value(number=1.5, unit="{tablet}"),
        "Two (2) Tablet(s)": Value(number=2, unit="{tablet}"),
        "1gt": Value(number=1, unit="[drp]"),
        "ii": Value(number=2),
        "1-2 puffs": Value(number=1, high=2, unit="{puff}"),
        "2-10 units": Value(number=2, high=10, unit="U"),
        "5/20 mg": Value(parts=(5, 20), unit="mg"),
        "5-325 mg": Value(parts=(5, 325), unit="mg"),
        "49mg-51mg": Value(parts=(49, 51), unit="mg"),
        "630mg/500iu": Value(parts=(630, 500)),
        "400 mg/5 mL": Value(number=400, unit="mg/(5.mL)"),
        "1.5 mg/0.5 mL": Value(number=1.5, unit="mg/(500.uL)"),
        "50 MICS PER KILO\nPER MINUTE": Value(number=50, unit="ug/kg/min"),
        "1.2 million units": Value(number=1200000, unit="U"),
        "up to 4 g": Value(number=4, comparator="<=", unit="g"),
        "40": Value(number=40),
        "2 MU": Value(number=2),
        "5 mg/zork": Value(number=5),
        "sliding scale": None,
        "half strength": None,
        "2 x 500 mg": None,
    },
    Role.RESULT: {
        "<0.01": Value(number=0.01, comparator="<"),
        "=>8": Value(number=8, comparator=">="),
        "\u22124.25": Value(number=-4.25),
        "120/80 mm Hg": Value(parts=(120, 80), unit="mm[Hg]"),
        "160s/100s": Value(parts=(160, 100)),
        "1/2": Value(parts=(1, 2)),
        "1:4": Value(parts=(1, 4)),
        "1:640": Value(parts=(1, 640)),
        "between 102 and 104": Value(number=102, high=104),
        "5.2 x 10\u2079/L": Value(number=5.2, unit="10*9/L"),
        "250K": Value(number=250000),
        "96 mg/24 h": Value(number=96, unit="mg/(24.h)"),
        "5' 11\"": Value(number=71, unit="[in_i]"),
        "98.6 \u00b0F": Value(number=98.6, unit="[degF]"),
        "98.6\u00b0": Value(number=98.6),
        "95% on 2L": Value(number=95, unit="%"),
        "negative": None,
        "46,XY": None,
        "2024-01-02": None,
    },
    Role.SIZE: {
        "2.1 x 1.4 cm": Value(number=2.1, parts=(2.1, 1.4), unit="cm"),
        "5 mm \u00d7 2 cm": Value(number=20, parts=(5, 20), unit="mm"),
        "3-mm": Value(number=3, unit="mm"),
        "14 F": Value(number=14),
    },
    Role.DURATION: {
        "three-week": Value(number=3, unit="wk"),
        "3/7": Value(number=3, unit="d"),
        "a day and a half": Value(number=1.5, unit="d"),
        "a fortnight": Value(number=2, unit="wk"),
        "3 m": Value(number=3),
        "a few days": None,
    },
    Role.FREQUENCY: {
        "b.i.d. p.r.n.": Value(per_day=2, as_needed=True),
        "Q4-6H:PRN": Value(per_day=4, per_day_high=6, as_needed=True),
        "as needed": Value(as_needed=True),
        "once daily at bedtime": Value(per_day=1),
        "before meals and at bedtime": Value(per_day=4),
        "at bedtime every other night": Value(per_day=0.5),
        "3/day": Value(per_day=3),
        "1-0-1": Value(per_day=2),
        "Mon-Sun": Value(per_day=1),
        "BID on MWF": Value(per_day=0.857142857143),
        "x2": Value(number=2),
        "biweekly": None,
        "q15": None,
        "q0h": None,
        "today and in 1 wk": None,
    },
    Role.ROUTE: {
        "p.o.": Value(route="oral"),
        "ORAL INHL": Value(route="inhaled"),
        "under the skin": Value(route="subcutaneous"),
        "OS": Value(route="ophthalmic", side="left"),
        "intrathecally": Value(route="intrathecal"),
        "OR": Value(route="oral"),
        "IV or IM": None,
        "in the vein": Value(route="intravenous"),
        "PO/IV": None,
    },
    Role.ANATOMY: {
        "L knee": Value(side="left"),
        "RUQ": Value(side="right"),
        "left and right knees": Value(side="bilateral"),
        "ou": Value(side="bilateral"),
        "L5": None,
    },
}


@pytest.mark.parametrize(("role", "text"), [(role, text) for role in CASES for text in CASES[role]])
def test_as_clinicians_write_them(role, text):
    assert read_value(role, text) == CASES[role][text]


@pytest.mark.parametrize(
    ("marked", "unit"),
    [
        ("FEV1 [2.1 L]", "L"),
        ("Hgb [9.4 L]", None),
        ("Hgb   [9.4]   L   g/dL   11.1-15.9", "g/dL"),
        ("Hgb [9.4]\ng/dL", None),
        ("Hgb [9.4] 06/04/2024", None),
        ("BP [110] s/p bolus", None),
    ],
)
def test_a_result_takes_a_unit_only_where_its_line_states_one(marked, unit):
    text = marked.replace("[", "").replace("]", "")
    assert read_value(Role.RESULT, text, marked.index("["), marked.index("]") - 1).unit == unit


def test_other_schemes_have_their_own_labels():
    assert [role_of(label) for label in ("Lab_value", "STRENGTH", "Age")] == [Role.RESULT, Role.DOSAGE, None]


ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
ONES = [*ONES.split(), "seventeen", "eighteen", "nineteen"]
TENS = ["", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
UNITS = {
    "mg": ["mg", "MG", "milligrams"],
    "ug": ["mcg", "\u00b5g", "\u03bcg", "micrograms"],
    "mL/h": ["mL/hr", "cc/h", "ml per hour"],
    "meq/L": ["mEq/L", "MEQ/L"],
    "[IU]": ["IU", "international units"],
    "%": ["%", "percent"],
}
COMPARATORS = {None: [""], "<": ["<", "< ", "less than "], ">=": [">=", "\u2265 ", "at least "]}


def in_words(number):
    for size, name in ((1000, "thousand"), (100, "hundred")):
        if number >= size:
            return f"{in_words(number // size)} {name}" + (f" {in_words(number % size)}" if number % size else "")
    return ONES[number] if number < 20 else TENS[number // 10] + (f"-{ONES[number % 10]}" if number % 10 else "")


def spellings(number):
    plain = f"{number.normalize():f}"
    found = [plain, plain.removeprefix("0"), f"{number.normalize():,f}", f"{number:.3f}"]
    return st.sampled_from([*found, in_words(int(number)) + " "] if number % 1 == 0 else found)


def spelt(table):
    return st.sampled_from([(meaning, text) for meaning, texts in table.items() for text in texts])


numbers = st.integers(1, 99999).map(Decimal) | st.decimals("0.001", "2000", places=3)
spaces = st.sampled_from(["", " ", "\u00a0", "\n"])


@seeded
@given(st.data(), st.sampled_from([Role.DOSAGE, Role.RESULT]), numbers, spaces, spelt(UNITS), spelt(COMPARATORS))
def test_a_quantity_is_read_back(data, role, number, space, unit, comparator):
    text = comparator[1] + data.draw(spellings(number)) + space + unit[1]
    assert read_value(role, text) == Value(number=float(number), unit=unit[0], comparator=comparator[0])


@seeded
@given(st.data(), numbers, numbers, st.sampled_from(["-", " - ", "\u2013", " to "]), spelt(UNITS))
def test_a_range_is_read_back(data, low, width, dash, unit):
    low, high = (f"{number.normalize():,f}" for number in (low, low + width))
    expected = Value(number=float(low.replace(",", "")), high=float(high.replace(",", "")), unit=unit[0])
    assert read_value(Role.RESULT, f"{low}{dash}{high}{data.draw(spaces)}{unit[1]}") == expected


@seeded
@given(
    st.lists(st.decimals("0.1", "99", places=1).map(float), min_size=2, max_size=3),
    st.sampled_from(["x", " x ", " X ", " \u00d7 ", " by ", " cm x "]),
)
def test_a_size_is_read_back(parts, times):
    text = times.join(f"{part:g}" for part in parts) + " cm"
    assert read_value(Role.SIZE, text) == Value(number=max(parts), parts=tuple(parts), unit="cm")


@seeded
@given(
    st.integers(1, 72),
    spelt(
        {
            "hours": ["q{}h", "q.{} h.", "Q{}HR", "every {} hours", "every {words} hours", "{}-hourly"],
            "a day": ["{} times a day", "{}x/day", "{words} times daily", "{} ({words}) times per day"],
            "a week": ["{}x/wk", "{words} times weekly", "{} times a week"],
            "weeks": ["q{}wk", "every {} weeks", "once every {words} weeks"],
        }
    ),
    spelt({None: [""], True: [" prn", " p.r.n.", ", as needed", ":PRN"]}),
)
def test_a_schedule_is_read_back(count, schedule, needed):
    value = read_value(Role.FREQUENCY, schedule[1].format(count, words=in_words(count)) + needed[1])
    per_day = {"hours": 24 / count, "a day": count, "a week": count / 7, "weeks": 1 / (7 * count)}[schedule[0]]
    assert (value.per_day, value.as_needed) == (pytest.approx(per_day), needed[0])


@settings(seeded, max_examples=600)
@given(
    st.sampled_from(Role),
    st.lists(st.sampled_from([*"0123/-.,:x <(q\u00bd\u0663\u0130\u017f", "mg", "K", "day", "ix", "half", "hundred"])),
)
def test_no_text_breaks_a_reader(role, pieces):
    value = read_value(role, "".join(pieces))
    assert value is None or (value.to_dict() and Value(**value.to_dict()) == value)
