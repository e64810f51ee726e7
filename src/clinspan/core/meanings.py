"""What an attribute's value says of a mention, and how the known schemes and corpora spell it."""

import re
from enum import StrEnum
from functools import lru_cache


class Meaning(StrEnum):
    AFFIRMED = "affirmed"
    CURRENT = "current"
    HISTORICAL = "historical"
    CONDITIONAL = "conditional"
    NEGATED = "negated"
    POSSIBLE = "possible"
    HYPOTHETICAL = "hypothetical"
    PROPOSED = "proposed"
    OTHER = "other"
    """It is someone else's."""
    ABSENT = "absent"
    """The scheme says that the patient does not have it, but not why."""
    DETAIL = "detail"
    """It has no bearing on whether the patient has it, as when a dose is raised."""
    UNKNOWN = "unknown"


PLAIN = frozenset({Meaning.AFFIRMED, Meaning.CURRENT})
"""What a mention means where nothing else is said."""
NOT_PRESENT = frozenset(
    {Meaning.NEGATED, Meaning.POSSIBLE, Meaning.HYPOTHETICAL, Meaning.PROPOSED, Meaning.OTHER, Meaning.ABSENT}
)
STATUS_ATTRIBUTES = ("polarity", "modality", "experiencer", "assertion")
"""These say nothing but whether the patient has the thing, so a value of theirs that is not known may well deny it."""


def _spelt(**values: str) -> dict[str, Meaning]:
    return {value: Meaning(meaning) for meaning, spellings in values.items() for value in spellings.split()}


def _flags(**names: str) -> dict[str, dict[str, Meaning]]:
    """brat's binary attributes, and medspaCy's `is_negated` and the like."""
    return {
        prefix + name: _spelt(**{meaning: "true yes 1"}, affirmed="false no 0")
        for name, meaning in _spelt(**names).items()
        for prefix in ("", "is")
    }


# Ours, i2b2's of 2010 and 2012, and MACCROBAT's. A value counts only under its attribute: `result=negative` denies
# nothing.
_ASSERTIONS = _spelt(
    affirmed="positive pos present affirmed factual actual patient",
    negated="negative neg absent negated denied",
    possible="possible probable hedged uncertain maybepos maybeneg",
    hypothetical="hypothetical",
    proposed="proposed planned",
    conditional="conditional",
    historical="historical",
    other="associatedwithsomeoneelse someoneelse family",
)
_PEOPLE = _spelt(affirmed="patient", other="other family familymember associatedwithsomeoneelse")
_FLAGS = _flags(
    negated="negation negated",
    possible="speculation speculated uncertainty uncertain possible",
    hypothetical="hypothetical",
    conditional="conditional",
    historical="historical",
    other="family",
)
_SPELLINGS = _FLAGS | {
    **dict.fromkeys(STATUS_ATTRIBUTES, _ASSERTIONS | _PEOPLE),
    **dict.fromkeys(("certainty", "status"), _ASSERTIONS),
    "negation": _ASSERTIONS | _FLAGS["negation"],
    "subject": _PEOPLE,
    "temporality": _spelt(current="current recent present", historical="historical past", hypothetical="hypothetical"),
    "action": _spelt(affirmed="none", detail="start stop hold increase decrease"),
    "trend": _spelt(detail="inc dec stay"),
}


@lru_cache(maxsize=4096)
def usual_meaning(attribute: str, value: str) -> Meaning:
    """In any letter case, and with or without spaces, hyphens and underscores."""
    name, spelling = (re.sub(r"[\s_-]", "", word.lower()) for word in (attribute, value))
    return _SPELLINGS.get(name, {}).get(spelling, Meaning.UNKNOWN)
