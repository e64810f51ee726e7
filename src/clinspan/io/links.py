"""Relations name their spans by offsets, and other formats by ids: from one to the other."""

from collections import Counter
from collections.abc import Iterable, Iterator

from clinspan.core.document import Document, Entity
from clinspan.core.facts import Relation

Found = tuple[str, Entity | None, Entity | None, float | None]
"""A relation as a reader found it: its label, which may be empty, and its head, child and score."""

_UNLABELLED = "related"


def links(document: Document, lost: Counter[str]) -> Iterator[tuple[Relation, int, int]]:
    """Each relation, with the places of its head and its child among the document's entities."""
    places = {(entity.start, entity.end): place for place, entity in reversed(list(enumerate(document.entities)))}
    for relation in document.relations or ():
        if relation.head in places and relation.child in places:
            yield relation, places[relation.head], places[relation.child]
        else:
            lost["relations whose head or child is no span are left out"] += 1


def relations_of(found: Iterable[Found], left_out: Counter[str]) -> list[Relation]:
    """One that is repeated is kept once."""
    relations: dict[object, Relation] = {}
    for label, head, child, score in found:
        ends = [(span.start, span.end) for span in (head, child) if span and 0 <= span.start < span.end]
        if len(set(ends)) == 2:
            left_out[f"relations with no label are read as '{_UNLABELLED}'"] += not label
            label = label or _UNLABELLED
            relations.setdefault((label, *ends), Relation(label=label, head=ends[0], child=ends[1], score=score))
        else:
            left_out["relations that do not join two spans are not read"] += 1
    return list(relations.values())
