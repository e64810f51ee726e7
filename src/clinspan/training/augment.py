"""Variations of the training notes that keep their annotation true."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random

from clinspan.core.document import Document, Entity
from clinspan.core.scheme import Scheme
from clinspan.model.recipe.tables import AugmentConfig

_HEADING = re.compile(r"[A-Z][A-Za-z /&]{1,40}:|[A-Z][A-Z /&]{4,40}\n")
_SHORT_NOTE = 500


class Augmenter:
    def __init__(self, documents: Sequence[Document], scheme: Scheme, config: AugmentConfig) -> None:
        self._config = config
        # Only mentions that have been seen with no unusual attribute: "afebrile" cannot stand in for "fever".
        plain: dict[str, set[str]] = defaultdict(set)
        for document in documents:
            for entity in document.entities:
                if not scheme.status(entity) and not entity.fragments:
                    plain[entity.label].add(entity.text)
        self._plain = dict(plain)
        self._mentions = {label: sorted(texts) for label, texts in plain.items()}
        self._names = {
            label: [text.lower() for text in texts if _is_name(text)] for label, texts in self._mentions.items()
        }

    def __call__(self, documents: Sequence[Document], random: Random) -> list[Document]:
        """One epoch's variation of the documents."""
        varied: list[Document] = []
        for document in documents:
            document = self._substitute(document, random)
            if varied and (separator := self._separator(varied[-1], document, random)):
                document = _join(varied.pop(), document, separator)
            varied.append(document)
        return [self._retype(document, random) for document in varied]

    def _separator(self, first: Document, second: Document, random: Random) -> str | None:
        """What to join two notes with, if at all. That teaches where the reach of the first one's heading ends."""
        if len(first.text) >= _SHORT_NOTE or random.random() >= self._config.join:
            return None
        if _HEADING.match(second.text):
            return random.choice(("\n", "\n\n", "\n\n", " " if first.text.endswith(".") else "\n"))
        # Without a heading of its own, only a new paragraph of prose stands clear of the note before.
        is_prose = second.text[0].isupper() and second.text.endswith(".")
        return "\n\n" if is_prose and _HEADING.match(first.text) else None

    def _substitute(self, document: Document, random: Random) -> Document:
        entities = document.entities
        if any(e.fragments for e in entities) or any(a.end > b.start for a, b in pairwise(entities)):
            return document
        text, done, moved = "", 0, []
        for entity in entities:
            text += document.text[done : entity.start]
            mention = self._mention(entity, random)
            moved.append(replace(entity, start=len(text), end=len(text) + len(mention), text=mention))
            text, done = text + mention, entity.end
        return replace(document, text=text + document.text[done:], entities=moved)

    def _mention(self, entity: Entity, random: Random) -> str:
        mention = entity.text
        if mention not in self._plain.get(entity.label, ()):
            return mention
        if _is_name(mention) and random.random() < self._config.invent.get(entity.label, 0):
            # A name that nobody has seen leaves only the context to tell what it is.
            head, middle, tail = random.choices(self._names[entity.label], k=3)
            name = head[: random.randint(2, 4)] + middle[2 : random.randint(2, 5)] + tail[-random.randint(3, 5) :]
            mention = name.capitalize() if mention[0].isupper() else name
        elif random.random() < self._config.swap:
            mention = random.choice(self._mentions[entity.label])
        return mention.upper() if random.random() < self._config.recase / 6 else mention

    def _retype(self, document: Document, random: Random) -> Document:
        """Changes of the same length, under which the offsets stand."""
        text = document.text
        if random.random() < self._config.rewrap:
            width = random.randint(40, 100)
            text = re.sub(rf"(?=[^\n]{{{width + 1}}})([^\n]{{1,{width}}}) ", "\\1\n", text)
        if random.random() < self._config.recase:
            recased = text.upper() if random.random() < 0.6 else text.lower()
            text = recased if len(recased) == len(text) else text
        entities = [replace(entity, text=text[entity.start : entity.end]) for entity in document.entities]
        return replace(document, text=text, entities=entities)


def _is_name(mention: str) -> bool:
    return len(mention) > 6 and mention.isalpha()


def _join(first: Document, second: Document, separator: str) -> Document:
    shift = len(first.text) + len(separator)
    moved = [
        replace(
            entity,
            start=entity.start + shift,
            end=entity.end + shift,
            fragments=[(start + shift, end + shift) for start, end in entity.fragments or ()] or None,
        )
        for entity in second.entities
    ]
    return replace(first, text=first.text + separator + second.text, entities=[*first.entities, *moved])
