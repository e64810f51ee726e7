"""How clinicians word things, for each domain: what they abbreviate, what they add, and what stands for what."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Any

from clinspan.terms.words import DATA, words

Words = tuple[str, ...]


@dataclass(frozen=True)
class Sense:
    text: str
    words: Words
    cues: frozenset[str]
    usual: bool
    """Whether it is taken where the note has no cue for any sense."""


@dataclass(frozen=True)
class Wording:
    """The fields are described in data/wording.toml."""

    abbreviations: dict[str, Words]
    senses: dict[str, list[Sense]]
    alone: dict[str, list[Sense]]
    reach: int
    broader: dict[Words, list[Words]]
    modifiers: frozenset[str]
    sites: frozenset[str]
    essential: frozenset[str]
    general: frozenset[str]
    numbers_tell: bool
    combines: bool


def domain_of(label: str) -> str | None:
    """The kind of thing that a label marks, if the shipped vocabularies have such things."""
    return _domains().get(label.casefold())


def domains() -> list[str]:
    return list(_tables())


@cache
def wording(domain: str) -> Wording:
    table = _tables().get(domain, {})

    def pairs(name: str) -> list[tuple[Words, str]]:
        lines = (line.partition("=") for line in table.get(name, "").splitlines() if line)
        return [(tuple(words(one)), right) for left, _, right in lines for one in left.split(",")]

    def listed(text: str) -> frozenset[str]:
        return frozenset(word for written in text.split() for word in words(written))

    def senses(name: str) -> dict[str, list[Sense]]:
        found: dict[str, list[Sense]] = {}
        for (short,), right in pairs(name):
            meaning, _, cues = right.partition(":")
            sense = Sense(meaning.strip(" *"), tuple(words(meaning)), listed(cues), "*" in meaning)
            found.setdefault(short, []).append(sense)
        return found

    broader: dict[Words, list[Words]] = {}
    for narrow, right in pairs("broader"):
        broader.setdefault(narrow, []).extend(tuple(words(one)) for one in right.split(">"))
    return Wording(
        abbreviations={" ".join(short): tuple(words(long)) for short, long in pairs("abbreviations")},
        senses=senses("senses"),
        alone=senses("alone"),
        reach=table.get("reach", 0),
        broader=broader,
        modifiers=listed(table.get("modifiers", "")),
        sites=listed(table.get("sites", "")),
        essential=listed(table.get("essential", "")),
        general=listed(table.get("general", "")),
        numbers_tell=table.get("numbers_tell", False),
        combines=table.get("combines", False),
    )


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads((DATA / "wording.toml").read_text(encoding="utf-8"))


@cache
def _domains() -> dict[str, str]:
    return {label: domain for domain, table in _tables().items() for label in table["labels"]}
