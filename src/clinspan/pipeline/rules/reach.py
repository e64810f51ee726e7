"""How far a heading's status or a cue's reaches."""

import re
from bisect import bisect_left, bisect_right
from itertools import pairwise
from operator import attrgetter

from clinspan.core.document import Entity
from clinspan.core.facts import Section
from clinspan.pipeline.rules.finding import Match, Note, Stretches
from clinspan.pipeline.rules.tables import Cue
from clinspan.text.sections.layout import Phrase, Place
from clinspan.text.tokens import LINE_BREAK, PARAGRAPH_BREAK

_LINKS = frozenset(":-=(")
"""One of these may tie a cue to its mention, as in "neg for: fever" and "PE - excluded"."""
_CLAUSE_ENDS = frozenset(
    {LINE_BREAK, PARAGRAPH_BREAK, *".;:!?|\u2022", "but", "however", "although", "though", "except", "whereas", "yet"}
)
_JOINS = frozenset({"and", "or", "nor", "&"})
_GAP = re.compile(r"[^\S\r\n]{2,}|\t")
"""It parts a table's cells, or is what an export left of a line break."""
_NEXT_CELL = re.compile(r"[:.]? ?\t+")
"""A tab stays within its row, also where an export has lost the line breaks."""
_SENTENCE_WORDS = 4
_MOST_TOKENS = 200
"""This bounds the work for a cue in a note without stops."""


def end_of_list(note: Note, section: Section) -> int:
    """Where the list or paragraph under a heading ends. Prose may follow it without a heading of its own."""
    first, stop = (bisect_left(note.phrases, at, key=attrgetter("start")) for at in (section.start + 1, section.end))
    content = note.phrases[first:stop]
    if not content:
        return section.end
    opening = line = content[0]
    spacing = opening.place
    for before, phrase in pairwise(content):
        # Where the content opens with a label, as in "Lungs: asthma", further ones are parts and not headings.
        is_part = phrase.mark == opening.mark == ":" and (opening.place >= Place.LINE or phrase.place < Place.LINE)
        is_label = phrase.mark == ":" and not phrase.measured and not is_part
        if phrase.place < Place.LINE or _NEXT_CELL.fullmatch(note.text, before.end, phrase.start):
            if is_label and before.mark != ":" and not line.item:
                return phrase.start
        elif is_label or not _runs_on(note, before, phrase, line):
            stands_apart = phrase.place > spacing or line.item or is_label or (_is_prose(phrase) and not line.mark)
            if stands_apart and not phrase.item and not is_part:
                return phrase.start
            line, spacing = phrase, min(max(spacing, Place.LINE), phrase.place)
    return section.end


def _is_prose(phrase: Phrase) -> bool:
    return phrase.mark == "." and len(phrase.words.split()) >= _SENTENCE_WORDS


def _runs_on(note: Note, before: Phrase, phrase: Phrase, line: Phrase) -> bool:
    """Whether a line goes on with the one above it."""
    if phrase.place is not Place.LINE or phrase.item:
        return False
    has_break = note.words[bisect_left(note.tokens.starts, phrase.start) - 1] == LINE_BREAK
    is_wrapped = not has_break and "\n" in note.text[before.end : phrase.start]
    return is_wrapped or before.words.endswith(",") or phrase.words[0].islower() or phrase.indent > line.indent


def clause(note: Note, cue: Match[Cue], spans: Stretches[Entity]) -> tuple[int, int]:
    """The stretch beside a cue that it speaks of. A mark within a span, as in "E. coli", ends nothing."""
    tokens, forward = note.tokens, cue.rule.position == "before"
    if forward:
        first = bisect_right(tokens.ends, cue.end)
        indices, edge = range(first, len(tokens)), cue.end
    else:
        first = bisect_left(tokens.starts, cue.start) - 1
        indices, edge = range(first, -1, -1), cue.start
    reached, words, depth, in_list = edge, 0, 0, forward
    for index in indices[:_MOST_TOKENS]:
        word, start, end = note.words[index], tokens.starts[index], tokens.ends[index]
        between = note.text[reached:start] if forward else note.text[end:reached]
        if words and _GAP.fullmatch(between):
            break
        if not spans.overlapping(start, end) and not (index == first and word in _LINKS):
            depth += (word == "(") - (word == ")") if forward else (word == ")") - (word == "(")
            in_list = in_list or word in _JOINS
            # Backwards, a comma may part the mention from one that holds: "has CHF, PE excluded".
            if word in _CLAUSE_ENDS or depth < 0 or (word == "," and not in_list):
                break
        words += word[:1].isalnum()
        if cue.rule.words and words > cue.rule.words:
            break
        reached = end if forward else start
    return (edge, reached) if forward else (reached, edge)
