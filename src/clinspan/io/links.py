"""Relations name their spans by offsets, and other formats by ids: from one to the other."""

from collections import Counter
from collections.abc import Iterable, Iterator

from clinspan.core.document import Document, Entity
from clinspan.core.facts import Relation


def links(document: Document, lost: Counter[str]) -> Iterator[tuple[Relation, int, int]]:
    """Each relation, with the places of its head and its child among the document's entities."""
    places = {(entity.start, entity.end): place for place, entity in reversed(list(enumerate(document.entities)))}
    for relation in document.relations or ():
        if relation.head in places and relation.child in places:
            yield relation, places[relation.head], places[relation.child]
        else:
            lost["relations whose head or child is no span are left out"] += 1


def relations_of(
    found: Iterable[tuple[str, Entity | None, Entity | None, float | None]], left_out: Counter[str]
) -> list[Relation]:
    """From each one's label, head, child and score, as a reader found them. One that is repeated is kept once."""
    relations: dict[object, Relation] = {}
    for label, head, child, score in found:
        ends = [(span.start, span.end) for span in (head, child) if span and 0 <= span.start < span.end]
        if len(set(ends)) == 2:
            relations.setdefault((label, *ends), Relation(label=label, head=ends[0], child=ends[1], score=score))
        else:
            left_out["relations that do not join two spans are not read"] += 1
    return list(relations.values())
