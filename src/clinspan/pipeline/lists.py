"""The stage that pairs two lists item by item, where the text or a grid says that they correspond.

The network weighs each pair alone, and may give three results to the last of three tests. Here counting settles it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from clinspan.core.document import Entity
from clinspan.core.facts import Relation
from clinspan.core.roles import Role, role_of
from clinspan.core.scheme import Scheme
from clinspan.pipeline.context import Context
from clinspan.text.values import read_value
from clinspan.text.values.quantities import BLOOD_PRESSURE

_Run = list[Entity]

_HEADS = (Role.MEDICATION, Role.TEST)
_DETAILS = (Role.DOSAGE, Role.FREQUENCY, Role.ROUTE, Role.DURATION, Role.RESULT)
_LISTED = re.compile(r"\s{0,3}(?:[,/&]|,?\s{0,2}and\b)\s{0,3}(?:the\s)?", re.I)
_CELLS = re.compile(r"[ \t|*]{1,60}")
_NEXT_ROW = re.compile(r"[ \t|*]{0,60}\r?\n(?:[-=| ]{3,200}\r?\n)?[^\n\r]{0,40}")
_SAME_CLAUSE = re.compile(r"(?:[^.;\n]|\n(?!\s*\n)){0,60}")
_RESPECTIVELY = re.compile(r"\brespectively\b", re.I)
_REACH = 40
"""Characters after a list in which "respectively" still refers to it."""


class ListStage:
    def __init__(self, scheme: Scheme) -> None:
        self._names = {pair: own.name for own in scheme.relations for pair in own.pairs}

    def __call__(self, note: Context) -> None:
        entities = sorted(note.entities, key=lambda entity: entity.start)
        ties = {
            (_place(head), _place(child)): name
            for head, child in (*_in_prose(note.text, entities), *_in_grids(note.text, entities))
            if (name := self._names.get((head.label, child.label)))
        }
        if not ties:
            return
        settled = {child for _, child in ties}
        found = {(own.head, own.child): own for own in note.relations or ()}
        kept = [own for own in note.relations or () if own.child not in settled or (own.head, own.child) in ties]
        added = [Relation(label=name, head=tie[0], child=tie[1]) for tie, name in ties.items() if tie not in found]
        note.relations = sorted([*kept, *added], key=lambda own: (own.child, own.head, own.label))


def _in_prose(text: str, entities: Sequence[Entity]) -> Iterator[tuple[Entity, Entity]]:
    for heads, children in pairwise(_runs(text, entities, _LISTED)):
        if not _may_correspond(heads, children) or not _SAME_CLAUSE.fullmatch(text, heads[-1].end, children[0].start):
            continue
        # After a bare comma the last test may stand alone, as in "CBC, troponin 0.02 and 0.05".
        of_tests = role_of(heads[0].label) is Role.TEST and text[heads[-2].end : heads[-1].start].strip() != ","
        if len(children) == len(heads):
            # Two drugs may each have two doses; two tests hardly have the same two results.
            clause = _SAME_CLAUSE.match(text, children[-1].end, children[-1].end + _REACH)
            if of_tests or _RESPECTIVELY.search(text, heads[-1].end, clause.end() if clause else 0):
                yield from zip(heads, children, strict=True)
        elif of_tests and len(children) == 1 and not any(BLOOD_PRESSURE.search(head.text) for head in heads):
            value = read_value(Role.RESULT, text, children[0].start, children[0].end)
            if value and len(value.parts or ()) == len(heads):  # "BUN and creatinine 9.2/0.52"
                yield from ((head, children[0]) for head in heads)


def _in_grids(text: str, entities: Sequence[Entity]) -> Iterator[tuple[Entity, Entity]]:
    """A line of tests, and each full line of results below it."""
    header: _Run = []
    for above, row in pairwise(_runs(text, entities, _CELLS)):
        header = above if role_of(above[0].label) is Role.TEST else header
        below = _NEXT_ROW.fullmatch(text, above[-1].end, row[0].start)
        if not (header and below and _may_correspond(header, row)):
            header = []
        elif len(row) == len(header):
            yield from zip(header, row, strict=True)


def _runs(text: str, entities: Sequence[Entity], joint: re.Pattern[str]) -> list[_Run]:
    runs: list[_Run] = []
    for entity in entities:
        last = runs[-1][-1] if runs else None
        if last and last.label == entity.label and joint.fullmatch(text, last.end, entity.start):
            runs[-1].append(entity)
        else:
            runs.append([entity])
    return runs


def _may_correspond(heads: _Run, children: _Run) -> bool:
    return len(heads) > 1 and role_of(heads[0].label) in _HEADS and role_of(children[0].label) in _DETAILS


def _place(entity: Entity) -> tuple[int, int]:
    return entity.start, entity.end
