"""OMOP's ids for codes, from the vocabulary tables of the CDM that NOTE_NLP lies in."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import sqlalchemy as sa

from clinspan.core.document import Document
from clinspan.core.facts import Code
from clinspan.jobs.database.connection import Database
from clinspan.jobs.database.target import Target

_CONCEPT = ("concept_id", "vocabulary_id", "concept_code", "standard_concept")
_RELATIONSHIP = ("concept_id_1", "concept_id_2", "relationship_id", "invalid_reason")


class CdmConcepts:
    """Each code is looked up once, so the tables are neither read whole nor copied."""

    def __init__(self, database: Database, concepts: Target, relationships: Target) -> None:
        self._database, self._concepts, self._relationships = database, concepts.columns, relationships.columns
        self._ids = cache(self._looked_up)

    @classmethod
    def find(cls, database: Database, schema: str | None) -> CdmConcepts | None:
        found = []
        for name, columns in ("concept", _CONCEPT), ("concept_relationship", _RELATIONSHIP):
            table = database.find_table(f"{schema}.{name}" if schema else name)
            if table is None or (target := Target(database, table, columns, name, optional=columns)).lacking:
                return None
            found.append(target)
        return cls(database, *found)

    def identified(self, document: Document) -> Document:
        """The ids of the database take the place of any that a code has from Athena."""
        entities = [
            replace(entity, codes=entity.codes and list(map(self._identified, entity.codes)))
            for entity in document.entities
        ]
        return replace(document, entities=entities)

    def _identified(self, code: Code) -> Code:
        id, standard = self._ids(code.system, code.code)
        return code if id is None else code.model_copy(update={"concept_id": id, "standard_concept_ids": standard})

    def _looked_up(self, system: str, code: str) -> tuple[int | None, tuple[int, ...]]:
        connection, concept, tie = self._database.connection, self._concepts, self._relationships
        query = sa.select(concept["concept_id"], concept["standard_concept"])
        row = connection.execute(
            query.where(concept["vocabulary_id"] == system, concept["concept_code"] == code)
        ).first()
        if row is None:
            return None, ()
        query = sa.select(tie["concept_id_2"], tie["invalid_reason"])
        maps = connection.execute(query.where(tie["concept_id_1"] == row[0], tie["relationship_id"] == "Maps to"))
        standard = {int(id) for id, invalid in maps if not invalid} | ({int(row[0])} if row[1] == "S" else set())
        return int(row[0]), tuple(sorted(standard))
