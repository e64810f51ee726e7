"""The stage that reads doses, results, sizes, schedules, routes and sides."""

from clinspan.core.roles import role_of
from clinspan.pipeline.context import Context
from clinspan.text.values import read_value


def read_values(note: Context) -> None:
    """A given span keeps the value that it came with where its words cannot be read."""
    for entity in note.entities:
        entity.value = read_value(role_of(entity.label), note.text, entity.start, entity.end) or entity.value
