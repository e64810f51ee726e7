"""The stages that find a note's sections, and tell each entity its own."""

from clinspan.pipeline.context import Context
from clinspan.text.sections import Sectioner, section_names


class SectionStage:
    def __init__(self, sectioner: Sectioner | None = None) -> None:
        self._sectioner = sectioner or Sectioner()

    def __call__(self, note: Context) -> None:
        note.sections = self._sectioner(note.text)


def place_entities(note: Context) -> None:
    """A given span keeps the section that it came with where the note names none."""
    names = section_names(note.sections or (), (entity.start for entity in note.entities))
    for entity, name in zip(note.entities, names, strict=True):
        entity.section = name or entity.section
