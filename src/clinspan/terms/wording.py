"""How clinicians word things, for each domain: what they abbreviate, what they add, and what stands for what."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Any

from clinspan.terms.words import DATA, words

Words = tuple[str, ...]


@dataclass(frozen=True)
class Sense:
    words: Words
    cues: frozenset[str]
    usual: bool
    """Whether it is taken where the note has no cue for any sense."""


@dataclass(frozen=True)
class Wording:
    """The fields are described in data/wording.toml."""

    abbreviations: dict[str, Words]
    senses: dict[str, list[Sense]]
    broader: dict[Words, list[Words]]
    modifiers: frozenset[str]
    sites: frozenset[str]
    essential: frozenset[str]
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

    senses: dict[str, list[Sense]] = {}
    for (short,), right in pairs("senses"):
        meaning, _, cues = right.partition(":")
        senses.setdefault(short, []).append(Sense(tuple(words(meaning)), listed(cues), "*" in meaning))
    broader: dict[Words, list[Words]] = {}
    for narrow, right in pairs("broader"):
        broader.setdefault(narrow, []).extend(tuple(words(one)) for one in right.split(">"))
    return Wording(
        abbreviations={" ".join(short): tuple(words(long)) for short, long in pairs("abbreviations")},
        senses=senses,
        broader=broader,
        modifiers=listed(table.get("modifiers", "")),
        sites=listed(table.get("sites", "")),
        essential=listed(table.get("essential", "")),
        combines=table.get("combines", False),
    )


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads((DATA / "wording.toml").read_text(encoding="utf-8"))


@cache
def _domains() -> dict[str, str]:
    return {label: domain for domain, table in _tables().items() for label in table["labels"]}
