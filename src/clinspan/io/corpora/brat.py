"""brat standoff: `x.txt` with `x.ann`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from clinspan.core.document import Document, Entity
from clinspan.core.errors import RecordError
from clinspan.io.base import ReadOptions, Source, WriteOptions
from clinspan.io.losses import Reading
from clinspan.io.text import read_lines, read_note, sibling, write_notes

_SPAN = re.compile(r"(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s(.*))?")
_LINE = re.compile(r"[^\r\n]+")
_NOT_KEPT = {"R": "relations", "*": "equivalences", "#": "annotator's notes", "N": "normalisations"}


def files(path: Path) -> list[Path]:
    """The files of the pair that `path` belongs to, the note first."""
    pair = [sibling(path, suffix) for suffix in (".txt", ".ann")] if path.suffix.lower() in (".txt", ".ann") else []
    return [file for file in pair if file.exists()]


def read(source: Source, options: ReadOptions) -> Reading:
    """`source` is either file of the pair."""
    assert source.path is not None
    note, standoff = (Source(sibling(source.path, suffix), source.id) for suffix in (".txt", ".ann"))
    try:
        text = read_note(note, options.encoding)
        spans, left_out = _parse(read_lines(standoff, options.encoding) if options.annotations else [], standoff)
    except FileNotFoundError as error:
        raise RecordError(f"{source}: its partner {error.filename} is missing") from None
    # Saving a file again can add a byte-order mark or change its line ends; the offsets tell how it was annotated.
    unix = text.replace("\r\n", "\n")
    readings = (_document(each, source.id, spans) for each in (text, "\ufeff" + text, unix, unix.replace("\n", "\r\n")))
    yield max(readings, key=lambda document: sum(map(document.holds, document.entities)))
    return Counter({f"brat's {kind} are not read": count for kind, count in left_out.items()})


def write(documents: Iterable[Document], folder: Path, options: WriteOptions) -> None:
    labels: set[str] = set()
    values: dict[str, set[str]] = defaultdict(set)
    for document, path in write_notes(documents, folder, options):
        lines = []
        attribute_count = 0
        for number, entity in enumerate(document.entities, 1):
            label = _name(entity.label, options)
            labels.add(label)
            # A line of the file cannot hold a line break, so brat keeps one fragment for each line of the span.
            whole = entity.fragments or [(entity.start, entity.end)]
            parts = [part for start, end in whole for part in _LINE.finditer(document.text, start, end)]
            offsets = ";".join(f"{start} {end}" for start, end in [part.span() for part in parts] or whole)
            lines.append(f"T{number}\t{label} {offsets}\t{' '.join(part.group() for part in parts)}\n")
            for name, value in entity.attributes.items():
                name, value = _name(name, options), " ".join(value.split())
                values[name].add(value)
                attribute_count += 1
                lines.append(f"A{attribute_count}\t{name} T{number} {value}\n")
        path.with_suffix(".ann").write_bytes("".join(lines).encode(errors="replace"))
    attributes = [f"{name}\tArg:<ENTITY>, Value:{'|'.join(sorted(values[name]))}" for name in sorted(values)]
    overlaps = "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>"
    config = ["[entities]", *sorted(labels), "[relations]", overlaps, "[events]", "[attributes]", *attributes, ""]
    (folder / "annotation.conf").write_text("\n".join(config), encoding="utf-8")


def _parse(lines: list[tuple[int, str]], source: Source) -> tuple[list[Entity], Counter[str]]:
    """The spans as the file states them, with the text that it gives, and the kinds of line that were left out."""
    spans: dict[str, Entity] = {}
    triggers: dict[str, str] = {}
    attributes: list[tuple[int, str, str, str]] = []
    left_out: Counter[str] = Counter()
    for number, line in lines:
        key, body = [*line.split(None, 1), ""][:2]
        fields = body.split(None, 2)
        if key[0] == "T" and key not in spans and (match := _SPAN.fullmatch(body)):
            parts = sorted((int(start), int(end)) for start, end in map(str.split, match[2].split(";")))
            spans[key] = Entity(parts[0][0], parts[-1][1], match[3] or "", match[1], fragments=parts)
        elif key[0] == "E" and fields:
            triggers[key] = fields[0].rpartition(":")[2]
            left_out.update(["event arguments"] * (len(body.split()) - 1))
        elif key[0] in "AM" and len(fields) > 1:
            attributes.append((number, fields[0], fields[1], fields[2].strip() if len(fields) > 2 else "true"))
        elif key[0] in _NOT_KEPT:
            left_out[_NOT_KEPT[key[0]]] += 1
        else:
            raise RecordError(f"{source}, line {number}: not a brat annotation, or its id is repeated")
    for number, name, target, value in attributes:
        if (span := spans.get(triggers.get(target, target))) is not None:
            left_out["earlier values of an attribute that a span has twice"] += (
                span.attributes.get(name, value) != value
            )
            span.attributes[name] = value
        elif target[0] == "R":
            left_out["attributes of relations"] += 1
        else:
            raise RecordError(f"{source}, line {number}: the attribute points at a span or event that is not there")
    return sorted(spans.values(), key=lambda span: (span.start, span.end)), left_out


def _document(text: str, identifier: str, spans: list[Entity]) -> Document:
    entities = []
    for span in spans:
        parts: list[tuple[int, int]] = []
        for start, end in span.fragments or ():
            if parts and not text[parts[-1][1] : start].strip():
                start = parts.pop()[0]
            parts.append((start, end))
        stated = span.text.split()
        fits = not stated or stated == " ".join(text[start:end] for start, end in span.fragments or ()).split()
        covered = text[span.start : span.end] if fits else span.text
        fragments = parts if len(parts) > 1 else None
        entities.append(Entity(span.start, span.end, covered, span.label, None, span.attributes, fragments=fragments))
    return Document(text, identifier, entities=entities)


def _name(name: str, options: WriteOptions) -> str:
    legal = re.sub(r"[^\w-]", "_", name)
    if legal != name:
        options.notice(f"brat cannot spell '{name}', which became '{legal}'")
    return legal
