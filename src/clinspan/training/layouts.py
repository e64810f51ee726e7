"""One note as other systems would lay it out. The annotation stays true, so a model learns to look past this."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from random import Random

from clinspan.core.document import Document
from clinspan.training.editing import Edit, edit, rearrange

_BULLET = re.compile(r"(?:(?<![^\n])|(?<=  ))[ \t]?(?:[-*>\u00b7\u2022]|\d{1,2}[.)])[ \t]+(?=[^\W\d])")
_BULLETS = ("- ", "* ", "\u2022 ", "\u2022\t", "> ", "o ", "\u00b7 ", "-- ")
_SIGNED_ITEM = re.compile(r"^\s*\+", re.MULTILINE)
_TICKED, _EMPTY = re.compile(r"\[[xX]\]|\([xX]\)|[\u2611\u2612]"), re.compile(r"\[ ?\]|\( \)|\u2610")
_BOXES = (
    ("[x]", "[ ]"),
    ("[X]", "[]"),
    ("(x)", "( )"),
    ("\u2612", "\u2610"),
    ("\u2611", "\u2610"),
    ("\u2713", "\u2610"),
)
_SEPARATORS = (", ", ", ", ",", "/", "/", " / ", "; ")
_SECTION = re.compile(r"\n\s*\n(?=[A-Z][A-Za-z /&]{1,40}:|[A-Z][A-Z /&]{4,40}\n)")


def flatten(document: Document, random: Random) -> Document:
    """Line breaks become runs of spaces, as in Epic's exports. A note that came so gets breaks back."""
    if "\n" not in document.text:
        return _replace(document, r"(?<=\S)  (?:  )?", lambda gap: "\n" * (len(gap) // 2))
    space = random.choice(("  ", "  ", "  ", "   ", " "))
    return _replace(document, r"\r?\n", lambda _: space)


def restyle(document: Document, random: Random) -> Document:
    """Other bullets and tick boxes, other separators in lists, and tabs for gaps or gaps for tabs."""
    # Beside "+ cough", a dash is no bullet.
    if random.random() < 0.5 and not _SIGNED_ITEM.search(document.text):
        bullet = random.choice(_BULLETS)
        document = _replace(document, _BULLET, lambda _: bullet)
    ticked, empty = random.choice(_BOXES)
    document = _replace(_replace(document, _TICKED, lambda _: ticked), _EMPTY, lambda _: empty)
    if random.random() < 0.2:
        document = _replace(document, r"\t|(?<=\w) {3,}", lambda gap: "    " if gap == "\t" else "\t")
    return edit(document, _list_separators(document, random))


def reorder(document: Document, random: Random) -> Document:
    """The sections in another order, so that none is known by what comes before it."""
    cuts = [match.span() for match in _SECTION.finditer(document.text) if _is_clear(document, *match.span())]
    edges = [0, *(edge for cut in cuts for edge in cut), len(document.text)]
    opening, *sections = zip(edges[::2], edges[1::2], strict=True)
    random.shuffle(sections)
    return rearrange(document, [opening, *sections], random.choice(("\n", "\n\n")))


def _list_separators(document: Document, random: Random) -> Iterable[Edit]:
    """Only between items of one label and status, and one separator for most of a list."""
    separator = random.choice(_SEPARATORS)
    for before, after in pairwise(document.entities):
        alike = before.attributes and (before.label, before.attributes) == (after.label, after.attributes)
        if not alike or random.random() < 0.15:
            separator = random.choice(_SEPARATORS)
        if alike and document.text[before.end : after.start] in (", ", "/"):
            yield before.end, after.start, separator


def _replace(document: Document, pattern: str | re.Pattern[str], replacement: Callable[[str], str]) -> Document:
    edges = {edge for entity in document.entities for edge in (entity.start, entity.end)}
    starts = {entity.start for entity in document.entities}
    return edit(
        document,
        (
            (*match.span(), replacement(match[0]))
            for match in re.finditer(pattern, document.text)
            if match.start() not in starts and edges.isdisjoint(range(match.start() + 1, match.end()))
        ),
    )


def _is_clear(document: Document, start: int, end: int) -> bool:
    return not any(entity.start < end and start < entity.end for entity in document.entities)
