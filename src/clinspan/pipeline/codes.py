"""The stage that gives each problem, drug, test and procedure its code."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, partial

from clinspan.core.document import Document, Entity
from clinspan.core.facts import Code
from clinspan.core.roles import Role, role_of
from clinspan.pipeline.context import Context
from clinspan.terms.abbreviations import definitions, likeliest
from clinspan.terms.linker import MOST_CHARACTERS, Mention, codes
from clinspan.terms.terminology import Terminology
from clinspan.terms.wording import Sense, domain_of, wording
from clinspan.terms.words import words
from clinspan.text.tokens import Tokens

_SITE, _DEGREE = "anatomy", "severity"
_AMOUNTS = {Role.DOSAGE, Role.ROUTE, Role.FREQUENCY, Role.DURATION, Role.RESULT, Role.SEVERITY, Role.SIZE}
_NEAR, _FAR = 60, 1000
_ONE_SITE = 3
"""The most words of several spans that are read as one site, as "knee" and "left" are."""
_TOKEN = re.compile(r"[\w-]+")


class CodeStage:
    def __init__(self, terminology: Terminology) -> None:
        self._terminology = terminology

    def __call__(self, note: Context) -> None:
        around = _Surroundings(note)
        for entity in note.entities:
            if not (entity.source and entity.codes):
                self._code(entity, around)
            if entity.codes:
                entity.codes = list(map(self._terminology.with_concept_ids, entity.codes))

    def coded(self, document: Document) -> Document:
        """For spans that were found earlier. Those of the document are changed."""
        self(
            Context(
                text=document.text, tokens=Tokens([], [], []), entities=document.entities, relations=document.relations
            )
        )
        return document

    def _code(self, entity: Entity, around: "_Surroundings") -> None:
        label = entity.label.casefold()
        if domain := domain_of(label):
            found = self._codes(entity, domain, around)
            # A medication's codes are its ingredients, and a class names none.
            is_class = domain == Role.MEDICATION and len(found) == 1 and self._terminology.is_drug_class(found[0])
            entity.codes, entity.drug_class = ([], found[0]) if is_class else (found, None)
        elif self._terminology.has_own and (role_of(label) not in _AMOUNTS or label in self._terminology.domains()):
            entity.codes = self._codes(entity, label, around) or entity.codes

    def _codes(self, entity: Entity, domain: str, around: "_Surroundings") -> list[Code]:
        text, degree = around.written_out(entity.text), " ".join(around.children(entity, _DEGREE))
        sites = around.children(entity, _SITE)
        if len(" ".join(sites).split()) <= _ONE_SITE:
            sites = [" ".join(sites)]
        if not any(sites):
            text = around.in_its_place(entity, text, domain)

        def at(site: str) -> list[Code]:
            return codes(self._terminology.link(Mention(text, domain, site, degree), partial(around.sense, entity)))

        first, *others = map(at, sites)
        agree = all([code.code for code in other] == [code.code for code in first] for other in others)
        return first if agree else at("")


class _Surroundings:
    """What the rest of a note says about a mention."""

    def __init__(self, note: Context) -> None:
        self._text = note.text
        self._children = defaultdict(list)
        for relation in note.relations or ():
            self._children[relation.head, relation.label].append(relation.child)

    def children(self, entity: Entity, relation: str) -> list[str]:
        return [self._text[start:end] for start, end in self._children.get(((entity.start, entity.end), relation), ())]

    def written_out(self, text: str) -> str:
        if not self._definitions:
            return text
        return _TOKEN.sub(lambda token: self._definitions.get(token[0], token[0]), text)

    def sense(self, entity: Entity, senses: list[Sense]) -> Sense | None:
        return likeliest(senses, self._passages(entity, [(_NEAR, _NEAR), (_FAR, _FAR)]))

    def in_its_place(self, entity: Entity, text: str, domain: str) -> str:
        """One word can leave its site to a heading or to its neighbours, as "protein" does in a urinalysis."""
        style, said = wording(domain), words(text[:MOST_CHARACTERS])
        if len(said) != 1 or not (senses := style.alone.get(said[0])):
            return text
        reaches = [(4, 4), (_NEAR // 2, _NEAR // 4), (_NEAR, _NEAR // 2), (style.reach, style.reach // 4)]
        # Single letters stand in runs, such as f/c/n/v, and say nothing farther off.
        sense = likeliest(senses, self._passages(entity, reaches[:1] if len(said[0]) == 1 else reaches))
        return sense.text if sense else text

    def _passages(self, entity: Entity, reaches: list[tuple[int, int]]) -> Iterable[set[str]]:
        for before, after in reaches:
            left, right = (
                self._text[max(0, entity.start - before) : entity.start],
                self._text[entity.end : entity.end + after],
            )
            yield set(words(f"{left} {right}".replace("without", "")))

    @cached_property
    def _definitions(self) -> dict[str, str]:
        return definitions(self._text)
