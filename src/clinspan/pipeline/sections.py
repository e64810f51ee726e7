"""The stages that find a note's sections, and tell each entity its own."""

from bisect import bisect_right

from clinspan.pipeline.context import Context
from clinspan.text.sections import Sectioner


class SectionStage:
    def __init__(self, sectioner: Sectioner | None = None) -> None:
        self._sectioner = sectioner or Sectioner()

    def __call__(self, note: Context) -> None:
        note.sections = self._sectioner(note.text)


def place_entities(note: Context) -> None:
    """A given span keeps the section that it came with where the note names none."""
    sections = note.sections or []
    starts = [section.start for section in sections]
    for entity in note.entities:
        index = bisect_right(starts, entity.start) - 1
        entity.section = (sections[index].name if index >= 0 else None) or entity.section
