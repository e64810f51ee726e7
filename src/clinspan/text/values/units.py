"""Units in the spelling of UCUM. What is merely counted is an annotation, as in {tablet}."""

import re


def _spellings(table: str) -> dict[str, str]:
    """Each entry is a unit, and then its spellings in lower case. A plural in s need not be listed."""
    entries = (entry.split() for entry in re.split("[;\n]", table) if entry.strip())
    return {spelling: unit for unit, *spellings in entries for spelling in spellings}


TIMES = _spellings("""
    s s sec second; min min minute; h h hr hour; d d day dy night; wk w wk week; mo mo mos mth month; a y yr year
""")
_LENGTHS = _spellings("""
    um um micron micrometer; mm mm millimeter millimetre; cm cm centimeter centimetre; m m meter metre; nm nm
    [in_i] in inch inches "; [ft_i] ft foot feet '
""")
_OTHERS = _spellings("""
    kg kg kilo kilogram; g g gm gram gramme; mg mg mgm milligram; ug ug mcg mic microg microgram; ng ng nanogram
    pg pg picogram; [lb_av] lb pound #; [oz_av] oz ounce
    L l lt liter litre; dL dl deciliter; mL ml cc milliliter millilitre; uL ul mcl microliter; fL fl; nL nl
    [tsp_us] tsp teaspoon teaspoonful; [tbs_us] tbs tbsp tablespoon tablespoonful; [drp] drop gtt gt
    mol mol; mmol mmol millimole; umol umol mcmol micromol; nmol nmol; pmol pmol; meq meq milliequivalent
    mosm mosm mosmol; U u unit; [IU] iu; m[IU] miu; u[IU] uiu mciu; k[IU] kiu; kU ku; uU uu; mU milliunit
    % % percent pct; [ppm] ppm; [ppb] ppb; mm[Hg] mmhg torr; cm[H2O] cmh2o; kPa kpa
    Cel c \u00b0c c\u00b0 degc celsius centigrade; [degF] f \u00b0f f\u00b0 degf fahrenheit; deg \u00b0 deg degree
    ms ms msec millisecond; mV mv; uV uv; V v volt; mA ma; Hz hz; dB db; Ohm ohm; J j joule; kcal kcal; W watt
    mCi mci; MBq mbq; Gy gy; cGy cgy; [hnsf'U] hu; [wood'U] wu; [MET] met; [CFU] cfu; [HPF] hpf; [LPF] lpf
    m2 m2 m^2 sqm; cm2 cm2 cm^2; mm2 mm2 mm^2; cm3 cm3 cm^3; mm3 mm3 mm^3 cumm; um2 um2 um^2; um3 um3 um^3
    /min bpm; L/min lpm; 10*3 k thou thousand; 10*6 mil mill million
    {tablet} tab tablet pill caplet; {capsule} cap capsule softgel; {puff} puff; {spray} spray; {patch} patch patches
    {inhalation} inh inhalation; {actuation} act actuation; {suppository} supp suppository suppositories
    {packet} packet pkt sachet; {vial} vial; {ampule} amp ampule ampoule; {application} app application; {dose} dose
    {lozenge} lozenge; {film} film; {pump} pump; {nebule} neb nebule; {bottle} bottle; {can} can; {bag} bag
    {cycle} cycle; {session} session; {fraction} fraction; {treatment} treatment; {visit} visit
    {cells} cell; {copies} copy copies; {beats} beat; {breaths} breath br insp; {percentile} percentile centile %ile
""")
_UNITS = TIMES | _LENGTHS | _OTHERS
# Here the letter case is all that tells milli from mega, and a length from a concentration.
_CASED = {"mU": "mU", "mM": "mmol/L", "uM": "umol/L", "nM": "nmol/L", "W": "W", "MU": None, "M": None}
_REWRITTEN = [
    (re.compile(pattern, re.I), replacement)
    for pattern, replacement in (
        (r"\(s\)|(?<=[a-z])\.(?!\d)", ""),
        (r"\b(mm|cm)[ /]?(?:of )?(hg|h2o)\b", r"\1\2"),
        (r"(?:\u00b0|\bdeg(?:ree)?s?) ?([cf])(?:elsius|entigrade|ahrenheit)?\b", "\u00b0\\1"),
        (r"\binternational units?", "iu"),
        (r"\bper cent\b", "%"),
        (r"^(?:x ?)?10 ?[e^*(] ?(\d\d?)\)?", r"10*\1"),
        (r"^m(?=/[um]l)", "million"),
        (r"^(million|thousand|k) (?=[a-z])", r"\1."),
        (r" ?(?:/|\bper\b|(?<= )(?:an?|each|every)\b) ?", "/"),
        (r"/(\d+(?:\.\d+)?) (?=[a-z])", r"/\1"),
        (r"^(?:beat|breath)s?(?=/)", ""),
    )
]
_SCALED_DIVISORS = ("mL", "L", "kg", "min", "h", "d", "[HPF]", "[LPF]", "{cells}")
_SCALED = re.compile(r"(\d+(?:\.\d+)?)(\D.*)?")


def read_unit(text: str) -> tuple[str | None, str]:
    """The unit that the text starts with, and the words after it. A unit that is known only in part is not known."""
    if unit := _atom(text):
        return unit, ""
    for pattern, replacement in _REWRITTEN:
        text = pattern.sub(replacement, text)
    written, _, rest = text.strip().partition(" ")
    above, *below = written.rstrip(",;").split("/")
    factors = [_atom(factor) for factor in above.split(".")] if above else [""]
    divisors = list(map(_divisor, below))
    if not written or None in factors or None in divisors:
        return None, text
    return "/".join([".".join(map(str, factors)), *map(str, divisors)]), rest


def _atom(text: str) -> str | None:
    if text in _CASED:
        return _CASED[text]
    if re.fullmatch(r"10\*\d+", text):
        return text
    text = text.lower()
    return _UNITS.get(text) or (_UNITS.get(text.removesuffix("s")) if len(text) > 2 else None)


def _divisor(text: str) -> str | None:
    if not (scaled := _SCALED.fullmatch(text)):
        return _atom(text)
    if scaled[1] == "1.73":  # a filtration rate for the standard body surface
        return "{1.73_m2}"
    unit = _atom(scaled[2] or "")
    if unit not in _SCALED_DIVISORS:  # "49 mg/51 mg" is two strengths
        return None
    if unit == "mL" and "." in scaled[1]:  # UCUM has no decimal point
        return f"({round(float(scaled[1]) * 1000)}.uL)"
    return None if "." in scaled[1] else f"({scaled[1]}.{unit})"
