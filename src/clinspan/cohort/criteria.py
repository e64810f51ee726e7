"""A criterion, and what it makes of one mention."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from clinspan.cohort.mentions import Mention, Reading, Status
from clinspan.cohort.terms import Naming, Term
from clinspan.cohort.thresholds import Fit
from clinspan.core.roles import Role, role_of
from clinspan.terms.terminology import Terminology

PRESENT = frozenset({Status.CURRENT, Status.PAST})
NO_DIAGNOSIS = ("indication", "instructions")
"""The sections in which a problem is by default not the patient's: what a test looks for, and what a leaflet says."""
NO_CODE, NO_VALUE, OTHER_UNIT, UNDATED = "no code", "no value", "another unit", "undated"

_UNCLEAR = {Fit.NO_NUMBER: "no number", Fit.OTHER_UNIT: OTHER_UNIT, Fit.ACROSS: "across the threshold"}


class Side(StrEnum):
    FOR = "for"
    AGAINST = "against"
    ASIDE = "aside"


@dataclass(frozen=True, slots=True)
class Verdict:
    side: Side
    reason: str
    reading: Reading | None = None


@dataclass(frozen=True, kw_only=True)
class Criterion:
    name: str
    terms: tuple[Term, ...] = ()
    exceptions: tuple[Term, ...] = ()
    statuses: frozenset[Status] = PRESENT
    min_notes: int = 1
    latest: bool = False
    since: date | None = None
    until: date | None = None
    sections: tuple[str, ...] | None = None
    skip_sections: tuple[str, ...] | None = None
    lacking: bool = False
    """It is met by the patients who do not have the thing."""

    @property
    def is_measured(self) -> bool:
        return any(term.threshold for term in self.terms)

    def concerns(self, naming: Naming) -> bool:
        is_asked = any(term.takes_in(naming) or term.resembles(naming) for term in self.terms)
        return is_asked and not any(term.takes_in(naming) for term in self.exceptions)

    def verdicts(self, mention: Mention, day: date | None) -> Iterator[Verdict]:
        """On a mention that concerns it: one, or one for each value of a test that has a threshold."""
        terms = [term for term in self.terms for naming in mention.namings if term.takes_in(naming)]
        if not terms:
            yield Verdict(Side.ASIDE, NO_CODE)
        elif any(term.threshold is None for term in terms):
            yield self._excluded(mention, day) or self._by_status(mention.status)
        elif not mention.readings:
            yield Verdict(Side.ASIDE, NO_VALUE if mention.status in self.statuses else mention.status)
        else:
            yield from self._measured(mention, day)

    def describe(self, terminology: Terminology) -> list[str]:
        lines = [
            term.describe(terminology) + (f", with a value {term.threshold.written}" if term.threshold else "")
            for term in self.terms
        ]
        lines += [f"except: {term.describe(terminology)}" for term in self.exceptions]
        limits = [
            self.statuses != PRESENT and " or ".join(status for status in Status if status in self.statuses),
            self.min_notes > 1 and f"in at least {self.min_notes} notes",
            self.latest and "in the latest note that says either way",
            self.since and f"since {self.since}",
            self.until and f"until {self.until}",
            self.sections and f"only under {', '.join(self.sections)}",
            self.skip_sections and f"not under {', '.join(self.skip_sections)}",
        ]
        if stated := "; ".join(str(limit) for limit in limits if limit):
            lines.append(stated)
        return lines

    def _measured(self, mention: Mention, day: date | None) -> Iterator[Verdict]:
        for reading in mention.readings:
            thresholds = (term.threshold for term in self.terms if term.takes_in(reading.naming))
            if fits := [threshold.fit(reading.value) for threshold in thresholds if threshold]:
                verdict = self._excluded(mention, day) or self._by_value(mention.status, max(fits))
                yield Verdict(verdict.side, verdict.reason, reading)

    def _excluded(self, mention: Mention, day: date | None) -> Verdict | None:
        section, skipped = mention.entity.section, self.skip_sections
        if skipped is None and self.sections is None and role_of(mention.entity.label) is Role.PROBLEM:
            skipped = NO_DIAGNOSIS
        if section in (skipped or ()) or (self.sections and section not in self.sections):
            return Verdict(Side.ASIDE, f"under {section}" if section else "in no section")
        if (self.since or self.until) and not (day and (self.since or day) <= day <= (self.until or day)):
            return Verdict(Side.ASIDE, "outside the dates" if day else UNDATED)
        return None

    def _by_status(self, status: Status) -> Verdict:
        if status in self.statuses:
            return Verdict(Side.FOR, status)
        # That a thing is current does not deny its past, and a suspicion or a relative's illness denies nothing.
        denials = {Status.DENIED} if self.statuses & PRESENT else PRESENT if Status.DENIED in self.statuses else set()
        is_over = status is Status.PAST and Status.CURRENT in self.statuses
        return Verdict(Side.AGAINST if status in denials or is_over else Side.ASIDE, status)

    def _by_value(self, status: Status, fit: Fit) -> Verdict:
        if status not in self.statuses:
            return Verdict(Side.ASIDE, status)
        if fit in _UNCLEAR:
            return Verdict(Side.ASIDE, _UNCLEAR[fit])
        return (
            Verdict(Side.FOR, "within the threshold")
            if fit is Fit.WITHIN
            else Verdict(Side.AGAINST, "outside the threshold")
        )
