"""What a note says about each of its drugs, tests and problems."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from clinspan.core.document import Document, Entity
from clinspan.core.facts import Value
from clinspan.core.roles import Role, role_of
from clinspan.text.values import read_value

SEPARATOR = "; "
"""Between several things in one cell."""

_DESCRIBED_BY: dict[Role | None, tuple[Role, ...]] = {
    Role.MEDICATION: (Role.DOSAGE, Role.ROUTE, Role.FREQUENCY, Role.DURATION),
    Role.TEST: (Role.RESULT,),
    Role.PROBLEM: (Role.ANATOMY, Role.SEVERITY, Role.SIZE, Role.DURATION),
}
_NEXT_TO = re.compile(r"[ \t:=()]*(?:(?:of|is|was|at|for|x|to|(?:in|on|of) the)[ \t]+)?", re.I)
_LISTED = re.compile(r"\s*(?:[,/&+]|,? ?and|or)?\s*", re.I)
_LEAD_IN = 20
_EARLIER = re.compile(r"\b(?:from|was|previously|prior|formerly|instead of)\W+$", re.I)
_NEW = re.compile(r"(?:\b(?:to|now)|->|\u2192)\s*$", re.I)


class Details:
    """Each span's children, by the document's relations. Where it has none at all, only the plainest cases are tied."""

    def __init__(self, document: Document) -> None:
        self.text = document.text
        self.entities = sorted(document.entities, key=lambda entity: entity.start)
        self._children: dict[tuple[int, Role | None], dict[int, tuple[Entity, float | None]]] = defaultdict(dict)
        for head, role, child, score in self._adjacent() if document.relations is None else self._related(document):
            self._children[id(head), role][id(child)] = child, score

    def heads(self, role: Role) -> list[Entity]:
        return [entity for entity in self.entities if role_of(entity.label) is role]

    def of(self, heads: Iterable[Entity], role: Role) -> list[Entity]:
        """The children in one role, in the order of the text."""
        found = {key: tie[0] for head in heads for key, tie in self._children.get((id(head), role), {}).items()}
        return sorted(found.values(), key=lambda child: child.start)

    def score(self, head: Entity, role: Role, child: Entity) -> float | None:
        """Of the relation."""
        return self._children[id(head), role][id(child)][1]

    def value(self, entity: Entity, role: Role) -> Value:
        """It is read now where another tool or an earlier release made the span."""
        return entity.value or read_value(role, self.text, entity.start, entity.end) or Value()

    def current_first(self, children: Sequence[Entity]) -> list[Entity]:
        """Of "from 10 mg to 20 mg" and "8 mm, previously 6 mm", what holds now comes first."""

        def rank(child: Entity) -> int:
            before = self.text[max(child.start - _LEAD_IN, 0) : child.start]
            return 2 if _EARLIER.search(before) else 0 if _NEW.search(before) else 1

        return sorted(children, key=rank)

    def _related(self, document: Document) -> Iterator[tuple[Entity, Role | None, Entity, float | None]]:
        at: dict[tuple[int, int], list[Entity]] = defaultdict(list)
        for entity in self.entities:
            at[entity.start, entity.end].append(entity)
        for relation in document.relations or ():
            for head in at.get(relation.head, ()):
                for child in at.get(relation.child, ()):
                    # A corpus may have one label, such as MODIFY, for all its relations.
                    yield head, role_of(relation.label) or role_of(child.label), child, relation.score

    def _adjacent(self) -> Iterator[tuple[Entity, Role | None, Entity, None]]:
        """What directly follows its head. After a list of heads, as in "BUN and creatinine 9/0.5", that is no proof."""
        head = self.entities[0] if self.entities else None
        for before, entity in pairwise(self.entities):
            role, between = role_of(entity.label), self.text[before.end : entity.start]
            if role in _DESCRIBED_BY:
                head = None if role is role_of(before.label) and _LISTED.fullmatch(between) else entity
            elif head and role in _DESCRIBED_BY.get(role_of(head.label), ()) and _NEXT_TO.fullmatch(between):
                yield head, role, entity, None
            else:
                head = None


def as_written(entities: Iterable[Entity]) -> str | None:
    return joined(" ".join(entity.text.split()) for entity in entities)


def joined(texts: Iterable[str | None]) -> str | None:
    return SEPARATOR.join(dict.fromkeys(filter(None, texts))) or None
