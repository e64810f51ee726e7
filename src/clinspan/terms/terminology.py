"""All the vocabularies in use, as one: the user's own, then those that ship with clinspan."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from clinspan.core.facts import Code
from clinspan.terms.abbreviations import likeliest
from clinspan.terms.index import ANY, Concept, Index
from clinspan.terms.linker import MOST_CHARACTERS, Chooser, Linker, Mention, score
from clinspan.terms.own.linker import OwnLinker
from clinspan.terms.search import SITE, Match
from clinspan.terms.shipped import GROUP, ShippedIndex
from clinspan.terms.wording import Sense, domain_of, domains, wording
from clinspan.terms.words import key, words

_NEAREST = 5
_AS_GOOD = 0.035
_UNDOTTED = re.compile(r"([A-Z]\d\w)(\w{1,4})", re.IGNORECASE)


@dataclass(frozen=True)
class Meaning:
    """One thing that a term can mean."""

    concepts: tuple[Concept, ...]
    """What a mention in these words is coded as. Several are a combination, which a mention has all of."""
    scope: tuple[Concept, ...]
    """What the term takes in, with all below: "heart failure" is coded I50.9 and takes in I50."""
    label: str | None
    """None for a code or a name that holds under any label."""
    score: float


@dataclass(frozen=True)
class Lookup:
    term: str
    meanings: tuple[Meaning, ...]
    """One for a clear term, several for an ambiguous one, and none for an unknown one."""
    nearest: tuple[Concept, ...]
    """For an unknown term, the concepts with the names most like it."""


class Terminology:
    """Nothing is read until it is asked for. Threads may share one."""

    def __init__(self, own: Sequence[Index] = ()) -> None:
        self._shipped = _shipped()
        self._own = [OwnLinker(index) for index in own]
        self._indexes = [*own, self._shipped.index]

    def link(self, mention: Mention, choose: Chooser = likeliest) -> Match | None:
        shipped = self._shipped(mention, choose) if mention.domain in domains() else None
        return next(filter(None, (own(mention, choose, shipped) for own in self._own)), shipped)

    @property
    def has_own(self) -> bool:
        return bool(self._own)

    def domains(self) -> list[str]:
        """The kinds of term that are known: the shipped ones, and any other label that a user's vocabulary names."""
        named = (domain for own in self._own for domain in own.index.about["domains"] if domain != ANY)
        return list(dict.fromkeys([*domains(), *named]))

    def is_drug_class(self, code: Code) -> bool:
        """For a medication's code."""
        concept = Concept(code.system, code.code)
        return code.system == "MeSH" and concept in self._shipped.index.coded(code.code)

    def with_concept_ids(self, code: Code) -> Code:
        """With OMOP's ids, if a folder from Athena has the code."""
        for index in (own.index for own in self._own if own.index.about.get("athena")):
            if (id := index.id(Concept(code.system, code.code))) is not None:
                return code.model_copy(update={"concept_id": id, "standard_concept_ids": tuple(index.standard_ids(id))})
        return code

    def lookup(self, term: str, label: str | None = None) -> Lookup:
        """What a name or a code means. A code may follow its system, as in "RxNorm:4603"."""
        if not (term := term.strip()):
            return Lookup(term, (), ())
        if coded := self.coded(term):
            return Lookup(term, tuple(Meaning((one,), (one,), None, 1.0) for one in coded), ())
        chosen = self.domains() if label is None else [domain_of(label) or label.casefold()]
        found = [(match, domain) for domain in chosen for match in self._matches(term, domain)]
        # Tagging may drop a word that it does not know, but a question must not be answered for another one.
        found = [(match, domain) for match, domain in found if match.cost < SITE and match.senses]
        least = min((match.cost for match, _ in found), default=0)
        found = [(match, domain) for match, domain in found if match.cost <= least + _AS_GOOD]
        meanings: dict[tuple[Concept, ...], Meaning] = {}
        for match, domain in found:
            for sense in match.senses:
                is_for_all = {other for rival, other in found if sense in rival.senses} >= set(domains())
                named = label or (None if is_for_all else domain)
                meanings.setdefault(sense, Meaning(sense, self._scope(term, sense), named, score(match)))
        if meanings:
            return Lookup(term, tuple(meanings.values()), ())
        if titled := [one for index in self._indexes for one in index.titled(term)]:
            return Lookup(term, tuple(Meaning((one,), (one,), None, 1.0) for one in dict.fromkeys(titled)), ())
        return Lookup(term, (), self._nearest(term, chosen))

    def concept(self, system: str, code: str) -> Concept | None:
        """The concept with its name."""
        wanted = Concept(system, code)
        return next((one for index in self._indexes for one in index.coded(code) if one == wanted), None)

    def parents(self, concept: Concept) -> list[Concept]:
        return sorted({one for index in self._indexes for one in index.parents(concept)})

    def children(self, concept: Concept) -> list[Concept]:
        return sorted({one for index in self._indexes for one in index.children(concept)})

    def ancestors(self, concept: Concept) -> list[Concept]:
        """All above the concept, the nearest first. A drug's include its MeSH classes."""
        return _reached(concept, self.parents)

    def descendants(self, concept: Concept) -> list[Concept]:
        """All below the concept, the nearest first."""
        return _reached(concept, self.children)

    def coded(self, term: str) -> list[Concept]:
        """The concepts with this code, which may follow its system or lack its dot."""
        system, _, code = term.partition(":")
        dotted = _UNDOTTED.sub(r"\1.\2", term) if _UNDOTTED.fullmatch(term) else term
        found = [one for index in self._indexes for written in sorted({term, dotted}) for one in index.coded(written)]
        prefixed = (one for index in self._indexes if code for one in index.coded(code.strip()))
        return list(dict.fromkeys(found + [one for one in prefixed if one.system.casefold() == system.casefold()]))

    def _matches(self, term: str, domain: str) -> Iterable[Match]:
        """With no note to tell, an abbreviation has each of its senses."""
        said = words(term[:MOST_CHARACTERS])
        for number in range(max((len(wording(domain).senses.get(word, ())) for word in said), default=0) or 1):

            def choose(senses: list[Sense], number: int = number) -> Sense:
                return senses[number % len(senses)]

            if match := self.link(Mention(term, domain), choose):
                yield match

    def _scope(self, term: str, sense: tuple[Concept, ...]) -> tuple[Concept, ...]:
        index, name = self._shipped.index, key(words(term))
        is_shipped = all(one in index.coded(one.code) for one in sense)
        if is_shipped and (group := index.entries([name], GROUP).get(name)):
            return group.senses[0]
        widened = []
        for concept in sense:
            while parent := index.generalised(concept):
                concept = parent
            widened.append(concept)
        return tuple(widened)

    def _nearest(self, term: str, chosen: list[str]) -> tuple[Concept, ...]:
        from rapidfuzz.fuzz import ratio
        from rapidfuzz.process import extract

        said = words(term[:MOST_CHARACTERS])
        if not said:
            return ()
        ranked = []
        for index in self._indexes:
            near = extract(key(said), index.keys_containing([word[:3] for word in said]), scorer=ratio, limit=50)
            for domain in chosen:
                entries = index.entries([name for name, *_ in near], domain)
                ranked += [
                    (-alike, sense) for name, alike, _ in near if name in entries for sense in entries[name].senses
                ]
        return tuple(dict.fromkeys(one for _, sense in sorted(ranked) for one in sense))[:_NEAREST]


@cache
def _shipped() -> Linker:
    return Linker(ShippedIndex())


def _reached(start: Concept, step: Callable[[Concept], list[Concept]]) -> list[Concept]:
    seen, order = {start}, [start]
    for concept in order:
        new = [one for one in step(concept) if one not in seen]
        seen.update(new)
        order += new
    return order[1:]
