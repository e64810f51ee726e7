from dataclasses import replace

import pytest

from clinspan import Document, Entity
from clinspan.text.markup import without_markup

PLAIN = "Denies chest pain.\nStart Lasix 40 mg daily."
MARKED = [
    "<p>Denies&nbsp;<b>chest&nbsp;pain</b>.</p><p>Start <i>Lasix</i> 40&#160;mg daily.</p>",
    r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}\f0 Denies {\b chest\~pain}.\par Start Lasix 40 mg daily.}",
    r"Denies chest pain.\.br\Start Lasix 40 mg daily.",
]


def findings(document):
    """All that was found, with each place given as the number of its entity."""
    numbers = {(entity.start, entity.end): number for number, entity in enumerate(document.entities)}
    relations = [(each.label, numbers[each.head], numbers[each.child]) for each in document.relations or ()]
    return [replace(entity, start=0, end=0, text="") for entity in document.entities], relations


@pytest.mark.parametrize("note", MARKED)
def test_markup_changes_nothing_but_offsets(tagger, note):
    tagged, plain = tagger(note), tagger(PLAIN)
    tagged.check_offsets()
    assert tagged.text == note
    assert plain.entities
    assert findings(tagged) == findings(plain)
    assert [without_markup(entity.text).replace("\\~", " ") for entity in tagged.entities] == [
        entity.text for entity in plain.entities
    ]


def test_kept_spans_keep_their_offsets_whatever_markup_they_take_in(tagger):
    note = "Denies <b>chest pain</b>."
    spans = [(7, 24), (7, 10), (10, 20)]
    given = Document(note, entities=[Entity(start, end, note[start:end], "problem") for start, end in spans])
    entities = tagger(given, keep_spans=True).entities
    assert [(entity.start, entity.end) for entity in entities] == spans
    assert [entity.attributes.get("polarity") for entity in entities] == ["negative", None, "negative"]
