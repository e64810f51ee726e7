"""The page for chart review: the counts after each criterion, and each patient's evidence for and against."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import date
from typing import IO, Any

from clinspan.cohort.evidence import Evidence
from clinspan.cohort.patients import Cohort
from clinspan.views import COMFORTABLE_BYTES, embed, frame, packaged

QUOTES = 3
"""For each patient and criterion: so many for it, so many against, and so many that were set aside."""


def write(cohort: Cohort, remarks: Sequence[str], stream: IO[bytes], notice: Callable[[str], None]) -> None:
    definition = cohort.definition
    body, script, style = (packaged(f"cohort.{kind}", package=__name__) for kind in ("html", "js", "css"))
    opening, closing = frame("clinspan cohort", body, script=packaged("listing.js") + script, style=style)
    meanings = definition.describe(cohort.terminology)
    lacking = {criterion.name for criterion in definition.criteria if criterion.lacking}
    about = {
        "title": definition.title,
        "criteria": [
            {"name": name, "meaning": meanings[name], "lacking": name in lacking} for name in definition.names
        ],
        "steps": list(map(str, definition.steps)),
        "counts": asdict(cohort.counts()),
        "remarks": list(remarks),
    }
    stream.write(opening + embed(about).removesuffix(b"}") + b',"patients":[')
    size = 0
    for outcome in cohort.outcomes():
        patient = outcome.patient
        evidence = [each and _packed(each) for each in patient.evidence]
        row = [str(patient.id), patient.notes, outcome.steps, list(map(int, outcome.met.values())), evidence]
        size += stream.write((b",\n" if size else b"") + embed(row))
    stream.write(b"]}" + closing)
    if size > COMFORTABLE_BYTES:
        notice(
            f"the page is {size / 1e6:,.0f} MB, which a browser may fail to open: write a table, or give fewer notes"
        )


def _packed(evidence: Evidence) -> dict[str, Any]:
    return {
        "counts": {"for": evidence.support, "against": evidence.against, "aside": evidence.aside},
        "notes": evidence.notes,
        "days": [_day(evidence.first), _day(evidence.last)],
        "quotes": [
            [one.side, one.reason, str(one.note_id), _day(one.day), one.section, one.before, one.words, one.after]
            for one in evidence.quotes
        ],
    }


def _day(day: date | None) -> str | None:
    return day.isoformat() if day else None
