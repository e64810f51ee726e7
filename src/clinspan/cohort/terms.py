"""A term that a user asks for, and the mentions that it takes in."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from textwrap import shorten
from typing import NamedTuple

from clinspan.cohort import substances
from clinspan.cohort.thresholds import COMPARATOR, Threshold
from clinspan.core.errors import InputError
from clinspan.core.roles import Role
from clinspan.terms.index import Concept
from clinspan.terms.linker import MOST_CHARACTERS
from clinspan.terms.terminology import Meaning, Terminology
from clinspan.terms.wording import domain_of
from clinspan.terms.words import words

ALLERGEN = "allergen"
"""It has the codes of a drug, which the patient then does not take."""

_SHOWN = 64
_WITHOUT_VALUES = ("ICD10CM", "RxNorm")


class Naming(NamedTuple):
    """All of a mention that says what it is of."""

    label: str
    text: str
    lineage: frozenset[Concept]
    """Its codes and all above them."""


@dataclass(frozen=True, kw_only=True)
class CodedTerm:
    written: str
    words: frozenset[str]
    scope: tuple[Concept, ...]
    is_combination: bool
    """A mention then needs a code under each concept of the scope, and otherwise under any."""
    is_allergen: bool
    threshold: Threshold | None = None

    def takes_in(self, naming: Naming) -> bool:
        lineage = naming.lineage
        is_below = lineage.issuperset(self.scope) if self.is_combination else not lineage.isdisjoint(self.scope)
        return is_below and self._fits(naming.label)

    def resembles(self, naming: Naming) -> bool:
        """Whether a mention of a kind that has codes got none, though it has all the term's words."""
        if naming.lineage or not (self.words and domain_of(naming.label) and self._fits(naming.label)):
            return False
        return self.words.issubset(words(naming.text[:MOST_CHARACTERS]))

    def describe(self, terminology: Terminology) -> str:
        named = [listed([concept]) for concept in self.scope]
        named[1:] = [shorten(each, _SHOWN, placeholder="...") for each in named[1:]]
        concepts = (" with " if self.is_combination else "; ").join(named)
        below = {one for concept in self.scope for one in terminology.descendants(concept)} - set(self.scope)
        more = f", and {len(below):,} below" if below else ""
        return f"'{self.written}' is {concepts}{more}" + ", as an allergen" * self.is_allergen

    def _fits(self, label: str) -> bool:
        return (label.casefold() == ALLERGEN) == self.is_allergen


@dataclass(frozen=True, kw_only=True)
class WordedTerm:
    """For what no vocabulary names."""

    meaning: str
    pattern: re.Pattern[str]
    labels: frozenset[str]
    """In lower case; empty for all."""
    threshold: Threshold | None = None

    def takes_in(self, naming: Naming) -> bool:
        if (self.labels and naming.label.casefold() not in self.labels) or len(naming.text) > MOST_CHARACTERS:
            return False
        return bool(self.pattern.search(" ".join(naming.text.split())))

    def resembles(self, naming: Naming) -> bool:
        return False

    def describe(self, terminology: Terminology) -> str:
        return self.meaning


Term = CodedTerm | WordedTerm


def resolve(written: str, terminology: Terminology) -> tuple[Term, ...]:
    """Of `[label:]name-or-code [threshold]`: a term for each vocabulary that knows it, or a refusal."""
    comparator = COMPARATOR.search(written)
    split = comparator.start() if comparator else len(written)
    asked, threshold = written[:split].strip(), Threshold.parse(written[split:].strip()) if comparator else None
    prefix, colon, rest = (part.strip() for part in asked.partition(":"))
    label: str | None
    if colon and (domain_of(prefix) or prefix.casefold() == substances.LABEL):
        label, name = prefix.casefold(), rest
    else:
        label, name = Role.TEST.value if threshold else None, asked
    if not name:
        raise InputError(f"the term '{written}' has no name or code")
    is_substance = label == substances.LABEL or (label is None and substances.use(name))
    meaning = None if is_substance else _meaning(name, label, terminology)
    if threshold and (meaning is None or any(concept.system in _WITHOUT_VALUES for concept in meaning.scope)):
        raise InputError(f"only a test has a threshold, and '{asked}' is none")
    if meaning is None:
        return (_substance(asked, name),)
    return tuple(
        CodedTerm(
            written=asked,
            words=frozenset(words(name)),
            scope=each.scope,
            is_combination=len(each.concepts) > 1,
            is_allergen=label == ALLERGEN,
            threshold=threshold,
        )
        for each in (meaning, *_shipped_equals(meaning, name, label, terminology))
    )


def listed(concepts: Iterable[Concept]) -> str:
    return "; ".join(f"{concept.system} {concept.code} {concept.name}" for concept in concepts)


def _substance(asked: str, name: str) -> WordedTerm:
    meaning, labels, pattern = substances.use(name) or (
        "the use of a substance of that name",
        frozenset([substances.LABEL]),
        re.compile(rf"(?<!\w){re.escape(name)}", re.IGNORECASE),
    )
    return WordedTerm(meaning=f"'{asked}' is {meaning}, known by its words", pattern=pattern, labels=labels)


def _meaning(name: str, label: str | None, terminology: Terminology) -> Meaning:
    found = terminology.lookup(name, label)
    if not found.meanings:
        nearest = f". The nearest: {listed(found.nearest)}" if found.nearest else ""
        raise InputError(f"no {label or 'term'} is known as '{name}'{nearest}")
    if len({frozenset(meaning.scope) for meaning in found.meanings}) > 1:
        raise InputError(f"'{name}' is ambiguous. Give one of: {_choices(name, found.meanings)}")
    return found.meanings[0]


def _shipped_equals(own: Meaning, name: str, label: str | None, terminology: Terminology) -> list[Meaning]:
    """What a user's vocabulary cannot code gets a shipped code, which must not drop it from a term that both know."""
    if not terminology.has_own or terminology.coded(name):
        return []

    def is_equal(shipped: Meaning) -> bool:
        names = (concept.name for concept in (*shipped.scope[:1], *shipped.concepts))
        return any(each.scope == own.scope for one in names for each in terminology.lookup(one, label).meanings)

    return [each for each in Terminology().lookup(name, label).meanings if each.scope != own.scope and is_equal(each)]


def _choices(name: str, meanings: tuple[Meaning, ...]) -> str:
    labels = [meaning.label for meaning in meanings]

    def spelling(meaning: Meaning) -> str:
        if meaning.label and labels.count(meaning.label) == 1:
            return f"{meaning.label}:{name}"
        return f"{meaning.scope[0].system}:{meaning.scope[0].code}"

    return "; ".join(f"'{spelling(each)}' ({' + '.join(one.name for one in each.scope)})" for each in meanings)
