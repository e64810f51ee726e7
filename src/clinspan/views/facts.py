"""A span's value, codes and relations in words."""

from collections import defaultdict

from clinspan.core.document import Document, Entity
from clinspan.core.facts import Code, Value


def spell_value(value: Value) -> str:
    """As a clinician would write it: "<0.01 ng/mL", "120/80 mm[Hg]", "2 a day, as needed"."""
    # Of the values with parts, only a size has a number too.
    parts = ("/" if value.number is None else " \u00d7 ").join(map(_number, value.parts or ()))
    amount = (value.comparator or "") + (parts or _range(value.number, value.high))
    schedule = _range(value.per_day, value.per_day_high)
    words = [f"{amount} {value.unit or ''}".strip(), schedule and f"{schedule} a day", value.as_needed and "as needed"]
    return ", ".join(word for word in (*words, value.route, value.side) if isinstance(word, str) and word)


def spell_code(code: Code) -> str:
    return " ".join(filter(None, (code.system, code.code, code.name)))


def relation_words(document: Document) -> dict[tuple[int, int], list[str]]:
    """By a span's offsets, the relations that it heads: "dosage: 40 mg"."""
    words = defaultdict(list)
    for relation in document.relations or ():
        words[relation.head].append(f"{relation.label}: {' '.join(document.text[slice(*relation.child)].split())}")
    return words


def details_of(entity: Entity, relations: dict[tuple[int, int], list[str]]) -> list[str]:
    """One line for the value, each relation and each code."""
    value = [f"= {spelt}"] if entity.value and (spelt := spell_value(entity.value)) else []
    return [*value, *relations.get((entity.start, entity.end), ()), *map(spell_code, entity.codes or ())]


def _range(low: float | None, high: float | None) -> str:
    return "\u2013".join(_number(end) for end in (low, high) if end is not None)


def _number(number: float) -> str:
    return str(number).removesuffix(".0")
