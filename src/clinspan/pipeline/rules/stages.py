"""The stages that apply the rules: one before the model gives each span its status, and one after."""

from collections.abc import Iterator
from dataclasses import replace

from clinspan.core.document import Entity
from clinspan.core.scheme import Scheme
from clinspan.pipeline.context import Context
from clinspan.pipeline.rules.checking import CERTAIN, Rules
from clinspan.pipeline.rules.finding import Match, Note, Stretches, longest
from clinspan.pipeline.rules.reach import clause, end_of_list
from clinspan.pipeline.rules.tables import Ignore

RULE = "rule"
_LOOSE = ",;:-/\u2013\u2014 \t\r\n\u00a0"

Ignored = Stretches[Match[Ignore]]
Ruled = tuple[Entity, dict[str, str]]


class RuleStage:
    """Changes the spans, and notes the attributes that `set_attributes` will put over the model's.

    The rules were checked against one scheme. In another, only those labels and values count which it has too.
    """

    def __init__(self, rules: Rules, scheme: Scheme) -> None:
        self._rules, self._labels = rules, {*scheme.labels, *rules.labels}
        self._values = {(attribute.name, value) for attribute in scheme.attributes for value in attribute.values}

    def __call__(self, note: Context) -> None:
        read = Note(note.text)
        ignored = Stretches(self._rules.ignored(read))
        by_terms = list(self._terms(note, read, ignored))
        spans = Stretches(note.entities)
        # The later wins, so the nearer a rule is to the mention, the later it comes.
        ruled = [*self._headings(note, read, spans), *self._cues(read, spans, ignored), *by_terms]
        note.ruled_attributes = [
            (entity, name, value)
            for entity, attributes in ruled
            for name, value in attributes.items()
            if (name, value) in self._values
        ]

    def _terms(self, note: Context, read: Note, ignored: Ignored) -> Iterator[Ruled]:
        terms = [
            term
            for term in self._rules.terms(read)
            if term.rule.label in self._labels and not _is_hidden(term.start, term.end, term.rule.label, ignored)
        ]
        if not note.keep_spans:
            terms = longest(terms, len(note.text))
            taken = Stretches(terms)
            left = (_outside(entity, ignored) for entity in note.entities)
            kept = [entity for entity in left if entity and not taken.overlapping(entity.start, entity.end)]
            made = [Entity(t.start, t.end, note.text[t.start : t.end], t.rule.label, CERTAIN) for t in terms]
            note.entities = sorted(kept + made, key=lambda entity: entity.start)
        places = {(term.start, term.end, term.rule.label): term.rule for term in reversed(terms)}
        for entity in note.entities:
            if rule := places.get((entity.start, entity.end, entity.label)):
                entity.source, entity.codes = RULE, list(rule.codes) or entity.codes
                yield entity, rule.attributes

    def _headings(self, note: Context, read: Note, spans: Stretches[Entity]) -> Iterator[Ruled]:
        for section in note.sections or ():
            heading = section.heading or ""
            for pattern, rule in reversed(self._rules.headings):
                if rule.attributes and (pattern.fullmatch(heading) or pattern.fullmatch(f"{heading}:")):
                    end = section.end if rule.whole_section else end_of_list(read, section)
                    under = spans.overlapping(section.start + len(heading), end)
                    yield from ((entity, rule.attributes) for entity in under if rule.is_for(entity.label))

    def _cues(self, read: Note, spans: Stretches[Entity], ignored: Ignored) -> list[Ruled]:
        found = [cue for cue in self._rules.cues(read) if not _is_hidden(cue.start, cue.end, "", ignored)]
        # "Excluded" is no cue within "not excluded", where that is one too.
        extents = {(cue.start, cue.end) for cue in longest(found, len(read.text))}
        reached = [
            (max(entity.start - cue.end, cue.start - entity.end), entity, cue.rule.attributes)
            for cue in reversed(found)
            if (cue.start, cue.end) in extents
            for entity in spans.overlapping(*clause(read, cue, spans))
            if cue.rule.is_for(entity.label)
        ]
        return [(entity, attributes) for _, entity, attributes in sorted(reached, key=lambda each: -each[0])]


def set_attributes(note: Context) -> None:
    """A span gets no attribute that its label lacks, so a heading does not negate a dose."""
    final = {(id(entity), name): (entity, value) for entity, name, value in note.ruled_attributes}
    for (_, name), (entity, value) in final.items():
        if name in entity.attributes:
            if entity.attributes[name] != value:
                entity.source = RULE
            entity.attributes[name], entity.attribute_scores[name] = value, CERTAIN


def _is_hidden(start: int, end: int, label: str, ignored: Ignored) -> bool:
    return any(
        own.start <= start and end <= own.end and own.rule.is_for(label) for own in ignored.overlapping(start, end)
    )


def _outside(entity: Entity, ignored: Ignored) -> Entity | None:
    """What is left of a span without the ignored text; of two pieces, the longer."""
    for match in ignored.overlapping(entity.start, entity.end):
        start, end = match.start - entity.start, match.end - entity.start
        if end <= 0 or start >= len(entity.text) or not match.rule.is_for(entity.label):
            continue
        before, after = entity.text[: max(start, 0)], entity.text[end:]
        if start >= 0 and end <= len(entity.text) and _is_one_name(before, entity.text[start:end], after):
            continue
        before, after = before.rstrip(_LOOSE + "(["), after.lstrip(_LOOSE + ")]")
        text, first = (before, entity.start) if len(before) >= len(after) else (after, entity.end - len(after))
        if not any(character.isalnum() for character in text):
            return None
        entity = replace(entity, start=first, end=first + len(text), text=text, source=RULE)
    return entity


def _is_one_name(before: str, ignored: str, after: str) -> bool:
    """Whether no mark sets the ignored words off. To ignore "discharge" leaves "vaginal discharge" as it is."""
    edges = before.rstrip()[-1:] + after.lstrip()[:1]
    return bool(edges) and all(edge.isalnum() or edge == "-" for edge in edges + ignored[0] + ignored[-1])
