"""The table of mentions: one row for each entity."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from clinspan.core.document import Document, Entity
from clinspan.core.scheme import Scheme
from clinspan.io.base import WriteOptions
from clinspan.io.tables.columns import Row, matching, plain

Columns = Mapping[str, type | None]
"""Each column's name and type. The type of a column that comes from the notes is None: its values tell."""

NOTE_ID = "note_id"

_CONTEXT = 60
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_INT64 = range(-(2**63), 2**63)


def mention_columns(scheme: Scheme) -> dict[str, type]:
    """The columns that describe a mention, in the order of `mention_cells`."""
    columns: dict[str, type] = {"start": int, "end": int, "text": str, "label": str, "present": bool}
    names = [attribute.name for attribute in scheme.attributes]
    names = [f"attribute_{name}" if name in (*columns, NOTE_ID, "score", "snippet") else name for name in names]
    scores = ["score", *(f"{name}_score" for name in names)]
    return columns | dict.fromkeys(names, str) | dict.fromkeys(scores, float) | {"snippet": str}


def mention_cells(text: str, entity: Entity, scheme: Scheme) -> list[Any]:
    names = [attribute.name for attribute in scheme.attributes]
    return [
        *(entity.start, entity.end, storable(entity.text), entity.label, scheme.is_present(entity)),
        *map(entity.attributes.get, names),
        entity.score,
        *map(entity.attribute_scores.get, names),
        snippet(text, entity),
    ]


def note_columns(kept: Iterable[str], scheme: Scheme) -> list[str]:
    """The names of the id and the kept columns. One that a mention's column has taken gets `note_` in front."""
    taken = {name.lower() for name in (NOTE_ID, *mention_columns(scheme))}
    names = [NOTE_ID]
    for name in kept:
        while name.lower() in taken:
            name = f"note_{name}"
        taken.add(name.lower())
        names.append(name)
    return names


def table_columns(scheme: Scheme, kept: Iterable[str]) -> Columns:
    return dict.fromkeys(note_columns(kept, scheme)) | mention_columns(scheme)


def mention_table(documents: Iterable[Document], options: WriteOptions) -> tuple[Columns, Iterator[Row]]:
    scheme = options.scheme
    if scheme is None:
        documents = list(documents)  # the header needs every attribute's name
        scheme = Scheme.of("", documents)
    return table_columns(scheme, options.keep_columns), _rows(documents, scheme, options)


def note_cells(document: Document, kept: Sequence[str]) -> list[Any]:
    fields = document.extra | document.meta
    values = list(fields.values())
    found = [matching(fields, name) for name in kept]
    return [_cell(document.id), *(_cell(values[places[0]]) if places else None for places in found)]


def snippet(text: str, entity: Entity) -> str:
    """The mention with the whole words around it, on one line."""
    start, end = max(entity.start - _CONTEXT, 0), entity.end + _CONTEXT
    before, after = text[start : entity.start], text[entity.end : end]
    if start and not text[start - 1].isspace():
        before = re.sub(r"^\S*\s", "", before)
    if end < len(text) and not text[end].isspace():
        after = re.sub(r"\s\S*\Z", "", after)
    return storable(" ".join(f"{before}{entity.text}{after}".split()))


def storable(text: str) -> str:
    """Text without the characters that UTF-8 or a database refuses, one for one."""
    return _UNSTORABLE.sub("\ufffd", text)


def common_type(kinds: Iterable[type]) -> type:
    """The type of a column whose values have these types."""
    found = set(kinds) - {type(None)}
    return found.pop() if len(found) == 1 else str


def _cell(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, list | dict) or (isinstance(value, int) and value not in _INT64):
        value = json.dumps(value, ensure_ascii=False)
    return storable(value) if isinstance(value, str) else value


def _rows(documents: Iterable[Document], scheme: Scheme, options: WriteOptions) -> Iterator[Row]:
    known = {attribute.name for attribute in scheme.attributes}
    unknown: set[str] = set()
    if options.model is None:  # whoever tags expects this; whoever converts may not
        options.notice("a table has one row for each mention: it holds neither the text of notes nor notes without any")
    for document in documents:
        note = note_cells(document, options.keep_columns)
        for entity in document.entities:
            unknown |= entity.attributes.keys() - known
            yield [*note, *mention_cells(document.text, entity, scheme)]
    if unknown:
        options.notice(f"attributes that the scheme lacks have no column: {', '.join(sorted(unknown))}")
