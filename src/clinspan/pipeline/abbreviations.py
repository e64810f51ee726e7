"""The stage that gives an abbreviation, all through its note, the label of the words that it stands for."""

import re
from collections import defaultdict

from clinspan.core.document import Entity
from clinspan.pipeline.context import Context
from clinspan.terms.abbreviations import long_forms
from clinspan.text.alignment import token_range

_WORD = re.compile(r"\w+")


def label_abbreviations(note: Context) -> None:
    """A longer span that holds the abbreviation stays as it is."""
    if note.keep_spans or not (defined := long_forms(note.text)):
        return
    owners = {index: own for covered, own in zip(note.entity_tokens(), note.entities, strict=True) for index in covered}
    words = defaultdict(list)
    for word in _WORD.finditer(note.text):
        words[word[0]].append(word.start())
    spans: dict[tuple[int, int], Entity | None] = {(entity.start, entity.end): entity for entity in note.entities}
    taken = set(owners)
    for short, long in defined.items():
        within = [owners.get(index) for index in token_range(note.tokens, long.end - len(long.text), long.end)]
        source = within[-1] if within else None
        if any(within) and not source:  # a span names only part of what is abbreviated
            continue
        for start in words[_WORD.findall(short)[0]]:
            end = start + len(short)
            covered = token_range(note.tokens, start, end)
            whole = covered and (note.tokens.starts[covered[0]], note.tokens.ends[covered[-1]]) == (start, end)
            if whole and note.text[start:end] == short and ((start, end) in spans or taken.isdisjoint(covered)):
                spans[start, end] = source and Entity(start, end, short, source.label, source.score)
                taken.update(covered)
    note.entities = sorted(filter(None, spans.values()), key=lambda entity: entity.start)
