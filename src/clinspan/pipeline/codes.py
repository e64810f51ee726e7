"""The stage that gives each problem, drug, test and procedure its code."""

import re
from collections import defaultdict
from functools import cached_property, partial

from clinspan.core.document import Entity
from clinspan.pipeline.context import Context
from clinspan.terms.abbreviations import definitions, likeliest
from clinspan.terms.linker import Mention, codes
from clinspan.terms.terminology import Terminology
from clinspan.terms.wording import Sense, domain_of
from clinspan.terms.words import words

_SITE, _DEGREE = "anatomy", "severity"
_NEAR, _FAR = 60, 1000
_TOKEN = re.compile(r"[\w-]+")


class CodeStage:
    def __init__(self, terminology: Terminology) -> None:
        self._terminology = terminology

    def __call__(self, note: Context) -> None:
        around = _Surroundings(note)
        for entity in note.entities:
            if entity.source and entity.codes:
                continue
            if domain := domain_of(entity.label):
                mention = Mention(
                    around.written_out(entity.text), domain, around.child(entity, _SITE), around.child(entity, _DEGREE)
                )
                entity.codes = codes(self._terminology.link(mention, partial(around.sense, entity)))


class _Surroundings:
    """What the rest of a note says about a mention."""

    def __init__(self, note: Context) -> None:
        self._text = note.text
        self._children = defaultdict(list)
        for relation in note.relations or ():
            self._children[relation.head, relation.label].append(relation.child)

    def child(self, entity: Entity, relation: str) -> str:
        spans = self._children.get(((entity.start, entity.end), relation), ())
        return " ".join(self._text[start:end] for start, end in spans)

    def written_out(self, text: str) -> str:
        if not self._definitions:
            return text
        return _TOKEN.sub(lambda token: self._definitions.get(token[0], token[0]), text)

    def sense(self, entity: Entity, senses: list[Sense]) -> Sense | None:
        passages = (self._text[max(0, entity.start - reach) : entity.end + reach] for reach in (_NEAR, _FAR))
        return likeliest(senses, *(set(words(passage.replace("without", ""))) for passage in passages))

    @cached_property
    def _definitions(self) -> dict[str, str]:
        return definitions(self._text)
