"""brat standoff: `x.txt` with `x.ann`.

A relation's arrow runs from the child (`Arg1`) to the head (`Arg2`), as in MACCROBAT and n2c2 2018.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from clinspan.core.document import Document, Entity
from clinspan.core.errors import RecordError
from clinspan.core.facts import Code, Relation
from clinspan.io.base import ReadOptions, Source, WriteOptions
from clinspan.io.links import links, relations_of
from clinspan.io.losses import Reading, report
from clinspan.io.text import read_lines, read_note, sibling, write_notes

_SPAN = re.compile(r"(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s(.*))?")
_LINE = re.compile(r"[^\r\n]+")
_CODE = re.compile(r"\S+\s+(\S+)\s+([^\s:]+):(\S+)(?:\s+(.*\S))?\s*")
_RELATION_TYPES = re.compile(r"^\[relations\](.*?)(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_NOT_KEPT = {"*": "equivalences", "#": "annotator's notes"}
_SPACE = r"\s"
_CONFIG = "annotation.conf"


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
        lines = read_lines(standoff, options.encoding) if options.annotations else []
    except FileNotFoundError as error:
        raise RecordError(f"{source}: its partner {error.filename} is missing") from None
    spans, relations, left_out = _parse(lines, standoff)
    # Saving a file again can add a byte-order mark or change its line ends; the offsets tell how it was annotated.
    unix = text.replace("\r\n", "\n")
    readings = (_document(each, source.id, spans) for each in (text, "\ufeff" + text, unix, unix.replace("\n", "\r\n")))
    best = max(readings, key=lambda document: sum(map(document.holds, document.entities)))
    if relations or (options.annotations and _offers_relations(source.path)):
        best.relations = relations
    yield best
    return left_out


def write(documents: Iterable[Document], folder: Path, options: WriteOptions) -> None:
    labels: set[str] = set()
    values: dict[str, set[str]] = defaultdict(set)
    kinds = {relation.name for relation in options.scheme.relations} if options.scheme else set()
    related = False
    lost: Counter[str] = Counter()
    for document, path in write_notes(documents, folder, options):
        lines = []
        attribute_count = code_count = 0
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
            for code in entity.codes or ():
                code_count += 1
                reference = f"{_name(code.system, options)}:{_name(code.code, options, illegal=_SPACE)}"
                lines.append(f"N{code_count}\tReference T{number} {reference}\t{' '.join((code.name or '').split())}\n")
        related |= document.relations is not None
        for number, (relation, head, child) in enumerate(links(document, lost), 1):
            kinds.add(relation.label)
            lines.append(f"R{number}\t{_name(relation.label, options)} Arg1:T{child + 1} Arg2:T{head + 1}\n")
        path.with_suffix(".ann").write_bytes("".join(lines).encode(errors="replace"))
    attributes = [f"{name}\tArg:<ENTITY>, Value:{'|'.join(sorted(values[name]))}" for name in sorted(values)]
    overlaps = "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>"
    arrows = [f"{_name(kind, options)}\tArg1:<ENTITY>, Arg2:<ENTITY>" for kind in sorted(kinds) if related]
    config = ["[entities]", *sorted(labels), "[relations]", overlaps, *arrows, "[events]", "[attributes]", *attributes]
    (folder / _CONFIG).write_text("\n".join(config) + "\n", encoding="utf-8")
    report(lost, options.notice)


def _offers_relations(path: Path) -> bool:
    """Whether the annotator could have drawn any, by the config that brat would use: the nearest above the file."""
    config = next((folder / _CONFIG for folder in path.resolve().parents if (folder / _CONFIG).is_file()), None)
    section = config and _RELATION_TYPES.search(config.read_text("utf-8-sig", errors="replace"))
    return bool(section and re.search(r"^\s*(?!ENTITY-NESTING)\w(?!.*symmetric).*:", section[1], re.MULTILINE))


def _parse(lines: list[tuple[int, str]], source: Source) -> tuple[list[Entity], list[Relation], Counter[str]]:
    """The spans as the file states them, with the text that it gives; their relations; and what was left out."""
    spans: dict[str, Entity] = {}
    triggers: dict[str, str] = {}
    attributes: list[tuple[int, str, str, str]] = []
    arrows: list[tuple[str, str, str]] = []  # label, head, child
    codes: list[tuple[str, Code]] = []
    unread: Counter[str] = Counter()
    for number, line in lines:
        key, body = [*line.split(None, 1), ""][:2]
        fields = body.split(None, 2)
        arguments = [(role, target) for role, _, target in (word.rpartition(":") for word in body.split())]
        if key[0] == "T" and key not in spans and (match := _SPAN.fullmatch(body)):
            parts = sorted((int(start), int(end)) for start, end in map(str.split, match[2].split(";")))
            spans[key] = Entity(parts[0][0], parts[-1][1], match[3] or "", match[1], fragments=parts)
        elif key[0] == "E" and fields:
            triggers[key] = arguments[0][1]
            # brat numbers a role that is repeated: Theme, Theme2.
            arrows += [(role.rstrip("0123456789") or "argument", key, target) for role, target in arguments[1:]]
        elif key[0] == "R" and len(arguments) > 2:
            child, head = sorted(arguments[1:3], key=lambda argument: argument[0] == "Arg2")
            arrows.append((fields[0], head[1], child[1]))
        elif key[0] in "AM" and len(fields) > 1:
            attributes.append((number, fields[0], fields[1], fields[2].strip() if len(fields) > 2 else "true"))
        elif key[0] == "N" and (match := _CODE.fullmatch(body)):
            codes.append((match[1], Code(system=match[2], code=match[3], name=match[4])))
        elif key[0] in "RN":
            unread["ill-formed relations and normalisations"] += 1
        elif key[0] in _NOT_KEPT:
            unread[_NOT_KEPT[key[0]]] += 1
        else:
            raise RecordError(f"{source}, line {number}: not a brat annotation, or its id is repeated")
    targets = spans | {event: spans[trigger] for event, trigger in triggers.items() if trigger in spans}
    for number, name, target, value in attributes:
        if (span := targets.get(target)) is not None:
            unread["earlier values of an attribute that a span has twice"] += span.attributes.get(name, value) != value
            span.attributes[name] = value
        elif target[0] == "R":
            unread["attributes of relations"] += 1
        else:
            raise RecordError(f"{source}, line {number}: the attribute points at a span or event that is not there")
    for target, code in codes:
        if (span := targets.get(target)) is not None:
            span.codes = [*(span.codes or ()), code]
        else:
            unread["normalisations of what is no span"] += 1
    left_out = Counter({f"brat's {kind} are not read": count for kind, count in unread.items()})
    found = ((label, targets.get(head), targets.get(child), None) for label, head, child in arrows)
    relations = relations_of(found, left_out)
    return sorted(spans.values(), key=lambda span: (span.start, span.end)), relations, left_out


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
        entities.append(replace(span, text=covered, fragments=fragments))
    return Document(text, identifier, entities=entities)


def _name(name: str, options: WriteOptions, illegal: str = r"[^\w-]") -> str:
    legal = re.sub(illegal, "_", name)
    if legal != name:
        options.notice(f"brat cannot spell '{name}', which became '{legal}'")
    return legal
