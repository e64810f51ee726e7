"""What is kept of a patient's notes for one criterion. Its size does not depend on how many they are."""

import re
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from clinspan.cohort.criteria import Criterion, Side, Verdict
from clinspan.cohort.intake import Note
from clinspan.cohort.mentions import Mention, Status
from clinspan.core.document import Entity
from clinspan.io.tables.cells import passage, storable

_CONTEXT = 100
_LONGEST = 300
_SPACE = re.compile(r"\s+")

_When = tuple[date, bool]
"""A note's day, and False for a value that the note recalls from before."""
_NEVER: _When = (date.min, False)
_Rank = tuple[_When, float, date, int]


class Quote(NamedTuple):
    rank: _Rank
    side: Side
    reason: str
    note_id: str | int
    day: date | None
    section: str | None
    before: str
    words: str
    after: str
    result: str | None

    @property
    def text(self) -> str:
        return f"{self.before}{self.words}{self.after}"


@dataclass(slots=True)
class Evidence:
    support: int = 0
    against: int = 0
    aside: int = 0
    notes: int = 0
    """That support it, as `first` and `last` do."""
    first: date | None = None
    last: date | None = None
    quotes: list[Quote] = field(default_factory=list)
    """On each side, the best first."""
    _note_keys: tuple[int, ...] = ()
    _last_note: int = -1

    def add(self, criterion: Criterion, note: Note, mention: Mention, verdict: Verdict, kept: int) -> None:
        """`kept` is the number of quotes to keep on each side."""
        if verdict.side is Side.FOR:
            self.support += 1
            self._count_note(note, criterion.min_notes)
            days = [day for day in (self.first, self.last, note.day) if day]
            self.first, self.last = min(days, default=None), max(days, default=None)
        elif verdict.side is Side.AGAINST:
            self.against += 1
        else:
            self.aside += 1
        day = note.day or date.min
        is_earlier = verdict.reading is not None and (verdict.reading.is_earlier or mention.status is Status.PAST)
        when = (day, not is_earlier) if criterion.latest else _NEVER
        rank = (when, _certainty(mention.entity), day, -note.number)
        rivals = [quote for quote in self.quotes if quote.side is verdict.side]
        if len(rivals) < kept or rank > rivals[-1].rank:
            self._keep(_quote(rank, note, mention.entity, verdict), rivals, kept)

    def shows(self, criterion: Criterion) -> bool:
        """Whether the patient has what the criterion asks for."""
        return self.notes >= criterion.min_notes and not self._is_overruled(criterion)

    def best(self, criterion: Criterion) -> Quote:
        """The quote that explains the outcome."""
        sides = [Side.AGAINST, Side.FOR, Side.ASIDE] if self._is_overruled(criterion) else list(Side)
        return min(self.quotes, key=lambda quote: sides.index(quote.side))

    def _is_overruled(self, criterion: Criterion) -> bool:
        """With `latest`, the best quote on each side is its latest. A tie is for the criterion."""
        latest = {quote.side: quote.rank[0] for quote in reversed(self.quotes)}
        return criterion.latest and latest.get(Side.AGAINST, _NEVER) > latest.get(Side.FOR, _NEVER)

    def _count_note(self, note: Note, needed: int) -> None:
        """An export may repeat a note. Only as many are remembered as it takes to be sure of the least number."""
        key = hash((str(note.document.id), note.day))
        if note.number != self._last_note and key not in self._note_keys:
            self.notes += 1
            self._note_keys = (*self._note_keys, key)[:needed]
        self._last_note = note.number

    def _keep(self, new: Quote, rivals: list[Quote], kept: int) -> None:
        """Text that is copied from note to note is quoted once."""
        distinct: dict[tuple[str, str, str], Quote] = {}
        for quote in sorted([*rivals, new], key=lambda quote: quote.rank, reverse=True):
            distinct.setdefault((quote.before, quote.words, quote.after), quote)
        self.quotes = [quote for quote in self.quotes if quote.side is not new.side] + list(distinct.values())[:kept]


def _certainty(entity: Entity) -> float:
    """Coarse, so that of two mentions that the model is about as sure of, the later is quoted."""
    scores = [score for score in (entity.score, *entity.attribute_scores.values()) if score is not None and score >= 0]
    return round(min(scores, default=1), 1)


def _quote(rank: _Rank, note: Note, entity: Entity, verdict: Verdict) -> Quote:
    text, result = note.document.text, verdict.reading and verdict.reading.result
    start, end = entity.start, entity.end
    if result and max(end, result.end) - min(start, result.start) <= _LONGEST:
        start, end = min(start, result.start), max(end, result.end)
    end = min(end, start + _LONGEST)
    before, words, after = (storable(_SPACE.sub(" ", part)) for part in passage(text, start, end, _CONTEXT))
    written = storable(" ".join(result.text[:_LONGEST].split())) if result else None
    return Quote(
        rank,
        verdict.side,
        str(verdict.reason),
        note.document.id,
        note.day,
        entity.section,
        before.lstrip(),
        words,
        after.rstrip(),
        written,
    )
