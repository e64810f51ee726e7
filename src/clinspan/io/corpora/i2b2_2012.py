"""The events of the i2b2 2012 challenge: `N.xml`, or else `N.xml.extent` beside `N.xml.txt`."""

import html
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from clinspan.core.document import Document, Entity
from clinspan.core.errors import RecordError
from clinspan.io.base import ReadOptions, Source
from clinspan.io.corpora.token_positions import TokenGrid, read_rows
from clinspan.io.losses import Reading
from clinspan.io.safe_xml import elements
from clinspan.io.text import read_note

ROOT = "ClinicalNarrativeTemporalAnnotation"

_NAME = re.compile(r"(.+\.xml)(?:\.txt|\.extent|\.tlink)?", re.IGNORECASE)
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!(?:amp|lt|gt|apos|quot|#\d+|#x[\da-fA-F]+);)", re.DOTALL)
_OTHER_COPIES = {
    "i2b2": "xml",
    "merged_i2b2": "merged_xml",
    "unmerged_i2b2": "merged_xml",
    "unmerged_xml": "merged_xml",
}
_NEARBY = 12
_UNTYPED = "i2b2's events with no type are left out"


def files(path: Path) -> list[Path]:
    """The files of the note that `path` belongs to, the one that is read first."""
    if (match := _NAME.fullmatch(path.name)) is None:
        return []
    names = (match[1] + suffix for suffix in ("", ".extent", ".txt", ".tlink"))
    return [file for name in names if (file := path.with_name(name)).exists()] or [path]


def is_other_copy(folder: Path) -> bool:
    """The test releases hold each note in several folders, of which the (merged) XML is the reference."""
    return folder.name in _OTHER_COPIES and folder.with_name(_OTHER_COPIES[folder.name]).is_dir()


def read(source: Source, options: ReadOptions) -> Reading:
    """`source` is any of the note's files."""
    found = {file.suffix.lower(): Source(file, source.id) for file in files(source.path)} if source.path else {}
    left_out: Counter[str] = Counter()
    if ".xml" in found or not found:
        document = _from_xml(found.get(".xml", source), options, left_out)
    elif ".extent" in found and ".txt" in found:
        document = _from_extent(found[".txt"], found[".extent"], options, left_out)
    else:
        raise RecordError(f"{source}: an i2b2 2012 note is N.xml, or else both N.xml.txt and N.xml.extent")
    document.id = source.path.name[: source.path.name.lower().rfind(".xml")] if source.path and found else source.id
    document.entities.sort(key=lambda entity: (entity.start, entity.end))
    yield document
    return left_out


def _from_xml(source: Source, options: ReadOptions, left_out: Counter[str]) -> Document:
    # Some released files have bare ampersands. The note's own are left alone, since offsets count its characters.
    markup = _BARE_AMPERSAND.sub(lambda match: match[1] or "&amp;", read_note(source, options.encoding).lstrip())
    roots = list(elements([markup], ROOT, source))
    if not roots or (text := roots[0].findtext("TEXT")) is None:
        raise RecordError(f"{source}: not an i2b2 2012 note, which has <TEXT> inside <{ROOT}>")
    document = Document(text)
    for number, tag in enumerate(roots[0].iterfind("TAGS/*") if options.annotations else (), 1):
        if tag.tag != "EVENT":
            left_out[f"i2b2's {tag.tag} tags are not read"] += 1
            continue
        if not tag.get("type", "").strip():
            left_out[_UNTYPED] += 1
            continue
        try:
            start, end = int(tag.attrib["start"]), int(tag.attrib["end"])
        except (KeyError, ValueError):
            raise RecordError(f"{source}, tag {number}: an event needs whole numbers 'start' and 'end'") from None
        stated, inside = _fold(tag.get("text", "")), 0 <= start < end <= len(text)
        if not inside or stated not in ("", _fold(text[start:end])):
            if (place := _nearby(text, stated, start, end)) is not None:
                start, end = place
                left_out["i2b2 events whose offsets just miss their text were moved onto it"] += 1
            elif inside:
                left_out["i2b2 events whose text is not at their offsets keep the offsets"] += 1
            else:
                left_out[f"{source}: events whose offsets lie outside the note are left out"] += 1
                continue
        document.entities.append(_event(text, start, end, tag.attrib))
    return document


def _from_extent(note: Source, extent: Source, options: ReadOptions, left_out: Counter[str]) -> Document:
    document = Document(read_note(note, options.encoding))
    events = []
    for row in read_rows(extent, options.encoding, "type") if options.annotations else ():
        if row.kind != "EVENT":
            left_out[f"i2b2's {row.kind} tags are not read"] += 1
        elif not row.fields["type"]:
            left_out[_UNTYPED] += 1
        else:
            events.append(row)
    # Sources disagree on whether the first line is 1 or 0, so the note decides.
    grid = TokenGrid(document.text)
    numberings = ([grid.place(row, _fold, first_line) for row in events] for first_line in (1, 0))
    for row, place in zip(events, min(numberings, key=lambda places: places.count(None)), strict=True):
        if place is None:
            left_out[f"{extent}: events that are not at their position are left out"] += 1
        else:
            document.entities.append(_event(document.text, *place, row.fields))
    return document


def _event(text: str, start: int, end: int, fields: Mapping[str, str]) -> Entity:
    values = {name: fields.get(name, "").strip().upper() for name in ("polarity", "modality")}
    attributes = {name: value for name, value in values.items() if value}
    return Entity(start, end, text[start:end], fields["type"].strip().upper(), attributes=attributes)


def _nearby(text: str, stated: str, start: int, end: int) -> tuple[int, int] | None:
    """The nearest place at which a span of the same length has the stated text."""
    for shift in sorted(range(-_NEARBY, _NEARBY + 1), key=abs):
        covered = text[start + shift : end + shift]
        if stated and start + shift >= 0 and covered == covered.strip() and _fold(covered) == stated:
            return start + shift, start + shift + len(covered)
    return None


def _fold(text: str) -> str:
    """The note holds `&apos;` as six characters, where an XML attribute holds it as one."""
    return "".join(html.unescape(text).casefold().split())
