"""A scheme: the labels that one entity head tags, and the attributes that go with them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from clinspan.core.document import Document, Entity


@dataclass(frozen=True)
class Attribute:
    name: str
    values: tuple[str, ...]
    """The first is the default."""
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
    """For each attribute, the values which say that the patient does not have, and did not have, the thing."""
    findings: tuple[str, ...] = ()
    """The labels that the score `present` is about; empty for all."""
    relations: tuple[RelationType, ...] = ()

    @classmethod
    def of(cls, name: str, documents: Iterable[Document]) -> Scheme:
        """The scheme that the annotations follow. An attribute's commonest value is its default."""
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

    def is_present(self, entity: Entity) -> bool:
        """Whether the patient has or had what the entity names."""
        return not any(entity.attributes.get(name) in values for name, values in self.absent.items())

    def status(self, entity: Entity) -> dict[str, str]:
        """The entity's attributes that are not at their default."""
        defaults = {attribute.name: attribute.values[0] for attribute in self.attributes}
        return {name: value for name, value in entity.attributes.items() if value != defaults.get(name)}
