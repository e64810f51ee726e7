"""The stages read a note without its markup, and what they find is put back into the note as it was given."""

from collections.abc import Callable
from dataclasses import replace

from clinspan.core.document import Document, Entity
from clinspan.text.markup import Visible

Span = tuple[int, int]


def tag_visible(document: Document, seen: Visible, tag: Callable[[Document], Document], keep_spans: bool) -> Document:
    given = document.entities if keep_spans else []
    spans = [seen.in_text(entity.start, entity.end) for entity in given]
    # A given span keeps its very offsets, also where they take in a tag. One of markup alone cannot be described.
    kept = {(*span, entity.label): entity for span, entity in zip(spans, given, strict=True)}
    places = {(start, end): (entity.start, entity.end) for (start, end, _), entity in kept.items()}
    shown = [_moved(entity, seen.text, seen.in_text) for entity in given if _is_seen(entity, seen)]
    tagged = tag(replace(document, text=seen.text, entities=shown, relations=None, sections=None))

    def in_note(start: int, end: int) -> Span:
        return places.get((start, end)) or seen.in_note(start, end)

    entities = [_moved(entity, document.text, seen.in_note) for entity in tagged.entities]
    if keep_spans:
        described = iter(entities)
        entities = [_in_place_of(entity, next(described)) if _is_seen(entity, seen) else entity for entity in given]
    relations, sections = document.relations, document.sections
    if tagged.relations is not None:
        relations = [
            each.model_copy(update={"head": in_note(*each.head), "child": in_note(*each.child)})
            for each in tagged.relations
        ]
    if tagged.sections is not None:
        sections = [
            each.model_copy(update=dict(zip(("start", "end"), seen.in_note(each.start, each.end), strict=True)))
            for each in tagged.sections
            if each.start < each.end
        ]
    return replace(tagged, text=document.text, entities=entities, relations=relations, sections=sections)


def _is_seen(entity: Entity, seen: Visible) -> bool:
    start, end = seen.in_text(entity.start, entity.end)
    return start < end


def _moved(entity: Entity, text: str, move: Callable[[int, int], Span]) -> Entity:
    start, end = move(entity.start, entity.end)
    return replace(entity, start=start, end=end, text=text[start:end], fragments=None)


def _in_place_of(given: Entity, described: Entity) -> Entity:
    return replace(described, start=given.start, end=given.end, text=given.text, fragments=given.fragments)
