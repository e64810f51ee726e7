"""What part a label plays in a fact, and how the known schemes and corpora spell it."""

import re
from enum import StrEnum
from functools import lru_cache


class Role(StrEnum):
    MEDICATION = "medication"
    TEST = "test"
    PROBLEM = "problem"
    DOSAGE = "dosage"
    ROUTE = "route"
    FREQUENCY = "frequency"
    DURATION = "duration"
    RESULT = "result"
    ANATOMY = "anatomy"
    SEVERITY = "severity"
    SIZE = "size"
    REASON = "reason"


# Beside the roles' own names: those of MACCROBAT, n2c2 2018, NCBI-disease and BC5CDR.
_OTHER_SPELLINGS = {
    Role.MEDICATION: "drug medicine chemical",
    Role.TEST: "lab labtest diagnosticprocedure",
    Role.PROBLEM: "disease disorder diagnosis condition symptom signsymptom diseasedisorder specificdisease",
    Role.DOSAGE: "dose strength",
    Role.ROUTE: "administration",
    Role.RESULT: "labvalue",
    Role.ANATOMY: "site bodysite biologicalstructure",
    Role.SIZE: "distance area volume",
}
_ROLES = {spelling: role for role in Role for spelling in (role.value, *_OTHER_SPELLINGS.get(role, "").split())}


@lru_cache(maxsize=4096)
def role_of(label: str) -> Role | None:
    """Of a span's or a relation's label, in any letter case, and with or without spaces, hyphens and underscores."""
    return _ROLES.get(re.sub(r"[\s_-]", "", label.lower()))
