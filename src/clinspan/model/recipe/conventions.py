"""The `[schemes.NAME]` tables of a recipe: how a corpus's annotations become a scheme's."""

from collections.abc import Iterable
from dataclasses import replace

from pydantic import PositiveFloat

from clinspan.core.document import Document, Entity
from clinspan.core.scheme import Scheme
from clinspan.model.recipe.base import Table

ANY = "*"


class Conventions(Table):
    """Renaming comes first, so the other keys use the new names."""

    rename: dict[str, str] = {}
    """Labels and attribute names, old to new."""
    labels: list[str] | None = None
    """The labels to keep; by default all."""
    attributes: list[str] | None = None
    """The attributes to keep; by default all."""
    relations: list[str] | None = None
    """The relations to keep; by default all."""
    values: dict[str, dict[str, str]] = {}
    """For each attribute its values, old to new; "*" stands for all the others."""
    defaults: dict[str, str] = {}
    """The value of an attribute that the corpus writes only where it is unusual."""
    absent: dict[str, list[str]] = {}
    """The values that make a mention's `present` false."""
    findings: list[str] = []
    """The labels that the score `present` is about; by default all."""
    abbreviations: bool = False
    """In tagging, an abbreviation that the text defines has the label of its long form, or like that none."""
    share: PositiveFloat = 1.0
    """Passes over this scheme's documents in one epoch."""

    def apply(self, document: Document) -> Document:
        entities = map(self._restate, document.entities)
        return replace(
            document,
            entities=[e for e in entities if self.labels is None or e.label in self.labels],
            relations=document.relations
            and [r for r in document.relations if self.relations is None or r.label in self.relations],
        )

    def scheme(self, name: str, documents: Iterable[Document]) -> Scheme:
        """The scheme of documents that these conventions have been applied to."""
        absent = {attribute: tuple(values) for attribute, values in self.absent.items()}
        return replace(Scheme.of(name, documents), absent=absent, findings=tuple(self.findings))

    def _restate(self, entity: Entity) -> Entity:
        attributes = dict(self.defaults)
        for old_name, value in entity.attributes.items():
            name = self.rename.get(old_name, old_name)
            if self.attributes is None or name in self.attributes:
                values = self.values.get(name, {})
                attributes[name] = values.get(value, value if value in values.values() else values.get(ANY, value))
        return replace(entity, label=self.rename.get(entity.label, entity.label), attributes=attributes)
