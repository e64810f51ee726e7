"""A scheme: the labels that one entity head tags, and the attributes that go with them."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from clinspan.core.document import Document, Entity
from clinspan.core.meanings import NOT_PRESENT, PLAIN, STATUS_ATTRIBUTES, Meaning, usual_meaning

_SHOWN = 10


@dataclass(frozen=True)
class Attribute:
    name: str
    values: tuple[str, ...]
    """In the order of the network's outputs. `Scheme.default` tells which is the default."""
    labels: tuple[str, ...]
    """The labels whose entities have this attribute."""


@dataclass(frozen=True)
class RelationType:
    name: str
    pairs: tuple[tuple[str, str], ...]
    """The labels of a head and a child that it can tie."""


@dataclass(frozen=True)
class Scheme:
    name: str
    labels: tuple[str, ...]
    attributes: tuple[Attribute, ...] = ()
    absent: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each attribute, values which say that the patient has not had the thing, beyond those known by spelling."""
    findings: tuple[str, ...] = ()
    """The labels that the score `present` is about; empty for all."""
    relations: tuple[RelationType, ...] = ()

    @classmethod
    def of(cls, name: str, documents: Iterable[Document]) -> Scheme:
        """The scheme that the annotations follow. An attribute's values are listed commonest first."""
        labels: set[str] = set()
        values: dict[str, Counter[str]] = defaultdict(Counter)
        bearers: dict[str, set[str]] = defaultdict(set)
        for document in documents:
            for entity in document.entities:
                labels.add(entity.label)
                for attribute, value in entity.attributes.items():
                    values[attribute][value] += 1
                    bearers[attribute].add(entity.label)
        attributes = tuple(
            Attribute(attribute, tuple(value for value, _ in counts.most_common()), tuple(sorted(bearers[attribute])))
            for attribute, counts in values.items()
        )
        return cls(name, tuple(sorted(labels)), attributes)

    @property
    def meanings(self) -> dict[str, dict[str, Meaning]]:
        """For each attribute, what each of its values means."""
        return {own.name: {value: self.meaning(own.name, value) for value in own.values} for own in self.attributes}

    def meaning(self, attribute: str, value: str) -> Meaning:
        """What a value says of a mention, by its spelling and by `absent`. Every output takes a status from here."""
        usual, denying = usual_meaning(attribute, value), self.absent.get(attribute, ())
        if value in denying:
            return usual if usual in NOT_PRESENT else Meaning.ABSENT
        if usual is Meaning.UNKNOWN and denying:
            # Whoever listed the values that deny has said that the attribute's others do not.
            values = next((own.values for own in self.attributes if own.name == attribute), ())
            others = [other for other in values if other not in denying]
            if value in others and len(others) < len(values):
                return Meaning.AFFIRMED if len(others) == 1 else Meaning.DETAIL
        return usual

    def meanings_of(self, entity: Entity) -> set[Meaning]:
        return {self.meaning(name, value) for name, value in entity.attributes.items()}

    def default(self, attribute: str) -> str | None:
        """The value that a mention has when nothing is said of it. However common, no other value is the default."""
        return next((value for value, meaning in self.meanings.get(attribute, {}).items() if meaning in PLAIN), None)

    def is_present(self, entity: Entity) -> bool:
        """Whether the patient has or had what the entity names."""
        return NOT_PRESENT.isdisjoint(self.meanings_of(entity))

    def status(self, entity: Entity) -> dict[str, str]:
        """The entity's attributes that are not at their default."""
        return {name: value for name, value in entity.attributes.items() if self.meaning(name, value) not in PLAIN}

    def unknown_values(self, pairs: Iterable[tuple[str, str]] | None = None) -> str | None:
        """A notice of whichever attributes and values have no meaning. By default it looks at the scheme's own."""
        if pairs is None:
            pairs = [(own.name, value) for own in self.attributes for value in own.values]
        unknown = [pair for pair in pairs if self.meaning(*pair) is Meaning.UNKNOWN]
        # The values of any other attribute may be free text from the note.
        names = sorted({f"{name}={value}" if name.lower() in STATUS_ATTRIBUTES else name for name, value in unknown})
        if not names:
            return None
        listed = ", ".join(names[:_SHOWN]) + ", ..." * (len(names) > _SHOWN)
        return (
            f"these attributes, or some of their values, are not known to deny a mention: {listed}; "
            "they count as present, unless a model's recipe lists them under 'absent'"
        )

    def warn_of_unknown_values(self) -> None:
        """The same notice, for a caller in Python."""
        if notice := self.unknown_values():
            warnings.warn(notice, stacklevel=3)
