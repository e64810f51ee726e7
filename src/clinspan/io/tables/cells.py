"""The cells that tables of results take from a note, in a form that every format can store."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from clinspan.core.document import Document, Entity
from clinspan.io.tables.columns import matching, plain
from clinspan.text.markup import visible

Columns = Mapping[str, type | None]
"""Each column's name and type. The type of a column that comes from the notes is None: its values tell."""

NOTE_ID = "note_id"

_CONTEXT = 60
_visible = lru_cache(maxsize=1)(visible)  # a note's mentions come one after another
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_INT64 = range(-(2**63), 2**63)


def note_cells(document: Document, kept: Sequence[str]) -> list[Any]:
    fields = document.extra | document.meta
    values = list(fields.values())
    found = [matching(fields, name) for name in kept]
    return [_cell(document.id), *(_cell(values[places[0]]) if places else None for places in found)]


def snippet(text: str, entity: Entity) -> str:
    """The mention with the whole words around it, on one line and without markup."""
    return storable(" ".join("".join(passage(text, entity.start, entity.end)).split()))


def passage(text: str, first: int, last: int, context: int = _CONTEXT) -> tuple[str, str, str]:
    """The whole words before a span, the span, and those after it, without markup."""
    if seen := _visible(text):
        text, (first, last) = seen.text, seen.in_text(first, last)
    start, end = max(first - context, 0), last + context
    before, after = text[start:first], text[last:end]
    if start and not text[start - 1].isspace():
        before = re.sub(r"^\S*\s", "", before)
    if end < len(text) and not text[end].isspace():
        after = re.sub(r"\s\S*\Z", "", after)
    return before, text[first:last], after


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
