"""`term_modifiers`: what NOTE_NLP has no column for, as name=value pairs with commas between them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from clinspan.core.document import Document, Entity
from clinspan.core.roles import Role, role_of
from clinspan.io.base import WriteOptions
from clinspan.io.links import links
from clinspan.io.tables.cells import storable

_Pair = tuple[str, object]

_DETAILS = set(Role) - {Role.MEDICATION, Role.TEST, Role.PROBLEM, Role.REASON}
# A percent sign is a common unit, and stays as it is wherever a decoder would leave it alone.
_RESERVED = re.compile(r",|%(?=[0-9A-Fa-f]{2})")


def with_modifiers(document: Document, room: int, options: WriteOptions) -> list[tuple[Entity, str]]:
    """The entities that get a row. With `fold_details`, a dose or other detail gets none if its head's row holds it."""
    children: dict[int, list[tuple[str, int]]] = defaultdict(list)
    lost: Counter[str] = Counter()
    for relation, head, child in links(document, lost):
        # A corpus may have one label, such as MODIFY, for all its relations.
        role = role_of(document.entities[child].label)
        children[head].append((role if role in _DETAILS and not role_of(relation.label) else relation.label, child))
    for fault in lost:
        options.notice(fault)
    rows, folded = [], set()
    for place, entity in enumerate(document.entities):
        pieces = [_joined(_own_pairs(entity))]
        size = len(pieces[0])
        names = Counter(entity.attributes.keys())
        for name, child in sorted(children[place], key=lambda tie: document.entities[tie[1]].start):
            names[name] += 1
            piece = _joined(
                _child_pairs(name if names[name] == 1 else f"{name}{names[name]}", document.entities[child])
            )
            if size + len(piece) >= room:  # a number that was cut short would be another number
                options.notice("some details did not fit in term_modifiers; they keep their own rows")
                continue
            pieces.append(piece)
            size += len(piece) + 1
            if not _is_detail(entity) and _is_detail(document.entities[child]):
                folded.add(child)
        rows.append((entity, ",".join(pieces)))
    if options.fold_details and document.relations is None and any(map(_is_detail, document.entities)):
        options.notice("some notes come without relations, so their doses and values keep their own rows")
    return [row for place, row in enumerate(rows) if not (options.fold_details and place in folded)]


def _is_detail(entity: Entity) -> bool:
    return role_of(entity.label) in _DETAILS


def _own_pairs(entity: Entity) -> Iterator[_Pair]:
    yield from (("label", entity.label), ("end", entity.end), ("score", entity.score), *entity.attributes.items())
    facts = [("section", entity.section), ("source", entity.source), *_fact_pairs(entity)]
    yield from ((f"span_{name}" if name in entity.attributes else name, value) for name, value in facts)


def _child_pairs(name: str, child: Entity) -> Iterator[_Pair]:
    yield name, " ".join(child.text.split())
    yield from ((f"{name}_{field}", value) for field, value in _fact_pairs(child))


def _fact_pairs(entity: Entity) -> Iterator[_Pair]:
    yield "code", ";".join(f"{code.system}:{code.code}" for code in entity.codes or ()) or None
    yield "drug_class", entity.drug_class and f"{entity.drug_class.system}:{entity.drug_class.code}"
    for name, value in (entity.value.to_dict() if entity.value else {}).items():
        yield (
            name,
            "/".join(map(str, value)) if name == "parts" else str(value).lower() if name == "as_needed" else value,
        )


def _joined(pairs: Iterator[_Pair]) -> str:
    written = (f"{name}={value}" for name, value in pairs if value is not None)
    return storable(",".join(_RESERVED.sub(lambda mark: f"%{ord(mark[0]):X}", pair) for pair in written))
