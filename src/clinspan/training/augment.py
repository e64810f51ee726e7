"""Variations of the training notes that keep their annotation true."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from random import Random

from clinspan.core.document import Document, Entity
from clinspan.core.errors import RecipeError
from clinspan.core.scheme import Scheme
from clinspan.model.recipe.tables import AugmentConfig
from clinspan.training.editing import edit, join
from clinspan.training.layouts import flatten, reorder, restyle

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
        self._terms = _read_terms(Path(config.term_file or ""), config.terms) if config.terms else {}
        self._mentions = {label: sorted(texts) for label, texts in plain.items()}
        self._names = {
            label: [text.lower() for text in texts if _is_name(text)] for label, texts in self._mentions.items()
        }

    def __call__(self, documents: Sequence[Document], random: Random) -> list[Document]:
        """One epoch's variation of the documents."""
        varied: list[Document] = []
        for document in documents:
            document = self._substitute(document, random)
            for change, chance in (reorder, self._config.reorder), (restyle, self._config.restyle):
                document = change(document, random) if _happens(chance, random) else document
            if varied and (separator := self._separator(varied[-1], document, random)):
                document = join(varied.pop(), document, separator)
            varied.append(document)
        retyped = [self._retype(document, random) for document in varied]
        return [flatten(own, random) if _happens(self._config.flatten, random) else own for own in retyped]

    def _separator(self, first: Document, second: Document, random: Random) -> str | None:
        """What to join two notes with, if at all. That teaches where the reach of the first one's heading ends."""
        if len(first.text) >= _SHORT_NOTE or random.random() >= self._config.join:
            return None
        if (first.relations is None, first.unannotated) != (second.relations is None, second.unannotated):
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
        return edit(document, [(entity.start, entity.end, self._mention(entity, random)) for entity in entities])

    def _mention(self, entity: Entity, random: Random) -> str:
        mention = entity.text
        if mention not in self._plain.get(entity.label, ()):
            return mention
        if _is_name(mention) and random.random() < self._config.invent.get(entity.label, 0):
            # A name that nobody has seen leaves only the context to tell what it is.
            head, middle, tail = random.choices(self._names[entity.label], k=3)
            name = head[: random.randint(2, 4)] + middle[2 : random.randint(2, 5)] + tail[-random.randint(3, 5) :]
            mention = name.capitalize() if mention[0].isupper() else name
        elif _happens(self._config.terms.get(entity.label, 0), random):
            term = random.choice(self._terms[entity.label])
            shouted = mention.isupper() and len(mention) > 5  # a shorter one is an abbreviation
            mention = term.upper() if shouted else term[0].upper() + term[1:] if mention[0].isupper() else term
        elif random.random() < self._config.swap:
            mention = random.choice(self._mentions[entity.label])
        chance = self._config.recase / 6 + self._config.stress
        return mention.upper() if random.random() < chance else mention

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


def _happens(chance: float, random: Random) -> bool:
    """A variation that is off draws no number, so that adding a kind does not change the course of stored runs."""
    return chance > 0 and random.random() < chance


def _read_terms(path: Path, labels: Iterable[str]) -> dict[str, list[str]]:
    terms: dict[str, list[str]] = {label: [] for label in labels}
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError):
        raise RecipeError(f"augment.term_file: {path} cannot be read as UTF-8 text") from None
    for label, _, term in (line.partition("\t") for line in lines):
        if label in terms and term.strip():
            terms[label].append(term.strip())
    if lacking := [label for label, own in terms.items() if not own]:
        raise RecipeError(f"augment.term_file: no line of {path} has the label '{lacking[0]}', a tab and a term")
    return terms


def _is_name(mention: str) -> bool:
    return len(mention) > 6 and mention.isalpha()
