"""A folder from OHDSI's Athena as an index, in which a concept's number is its `concept_id`."""

from pathlib import Path

from clinspan.core.errors import InputError
from clinspan.terms.index import Concept, Grade
from clinspan.terms.indexing import IndexWriter
from clinspan.terms.own.sheet import Reader, Rows

_CONCEPTS, _RELATIONSHIPS, _SYNONYMS = "CONCEPT", "CONCEPT_RELATIONSHIP", "CONCEPT_SYNONYM"
_SUFFIXES = (".CSV", ".TSV", ".CSV.GZ", ".TSV.GZ", ".PARQUET")
_SHIPPED = ("ICD10CM", "RxNorm", "LOINC", "MeSH")
# OMOP files imaging and endoscopy under Procedure, and a note's labels under test.
_DOMAINS = {
    "Condition": ("problem",),
    "Drug": ("medication",),
    "Measurement": ("test",),
    "Procedure": ("procedure", "test"),
    "Device": ("procedure",),
    "Spec Anatomic Site": ("anatomy",),
}
_FINDINGS = ("Clinical Finding", "Disorder")
_PACKAGES = ("NDC", "SPL")
# Of concepts with one name, a standard one has it, and among those one whose own name it is.
_VOTES = {True: 100.0, False: 0.1}
_SYNONYM = 0.1


def files(folder: Path) -> dict[str, Path]:
    """The tables that are read, by their names."""
    found = {path.name.upper(): path for path in sorted(folder.iterdir())}
    tables = {
        name: found[name + suffix]
        for name in (_CONCEPTS, _RELATIONSHIPS, _SYNONYMS)
        for suffix in _SUFFIXES
        if name + suffix in found
    }
    for name in (_CONCEPTS, _RELATIONSHIPS):
        if name not in tables:
            raise InputError(f"{folder}: a folder is read as a download from Athena, and this one has no {name}.csv")
    return tables


def index_athena(folder: Path, read: Reader, writer: IndexWriter) -> None:
    tables = files(folder)

    def rows(table: str, needed: str, optional: str = "") -> Rows:
        columns = {name: [name.replace("_", "")] for name in f"{needed} {optional}".split()}
        return read(tables[table], columns, needed.split())

    def number(table: str, line: int, cell: str) -> int:
        if not cell.isdecimal() or len(cell) > 18:
            raise InputError(f"{tables[table]}, line {line}: a concept's id is not a whole number")
        return int(cell)

    writer.about["athena"] = True
    kept: dict[int, tuple[tuple[str, ...], float]] = {}
    shared: dict[tuple[tuple[str, ...], float], tuple[tuple[str, ...], float]] = {}
    needed = "concept_id concept_name domain_id vocabulary_id standard_concept concept_code"
    for line, row in rows(_CONCEPTS, needed, "concept_class_id invalid_reason"):
        id, domains, is_standard = (
            number(_CONCEPTS, line, row["concept_id"]),
            _domains(row),
            row["standard_concept"] == "S",
        )
        if domains or row["vocabulary_id"] in _SHIPPED:
            writer.concept(Concept(row["vocabulary_id"], row["concept_code"], row["concept_name"]), id)
            kind = domains, _VOTES[is_standard]
            kept[id] = shared.setdefault(kind, kind)  # millions of concepts, and a dozen kinds
            if is_standard:
                writer.maps_to(id, id)
            for domain in domains:
                writer.spelt(row["concept_name"], domain, id, Grade.OFFICIAL, votes=_VOTES[is_standard])
    if not kept:
        raise InputError(f"{tables[_CONCEPTS]}: it has no conditions, drugs, measurements or procedures")
    for line, row in rows(_SYNONYMS, "concept_id concept_synonym_name") if _SYNONYMS in tables else ():
        domains, votes = kept.get(id := number(_SYNONYMS, line, row["concept_id"]), ((), 0))
        for domain in domains:
            writer.spelt(row["concept_synonym_name"], domain, id, Grade.OFFICIAL, votes=votes * _SYNONYM)
    for line, row in rows(_RELATIONSHIPS, "concept_id_1 concept_id_2 relationship_id", "invalid_reason"):
        if row["relationship_id"] in ("Maps to", "Is a") and not row.get("invalid_reason"):
            first, second = (number(_RELATIONSHIPS, line, row[name]) for name in ("concept_id_1", "concept_id_2"))
            if first in kept and row["relationship_id"] == "Maps to":
                writer.maps_to(first, second)
            # A source code lies below its standard concept, which then takes it in.
            if first in kept and second in kept and first != second:
                writer.edge(first, second)


def _domains(row: dict[str, str]) -> tuple[str, ...]:
    """The kinds of mention that the concept may name. A drug's mention names no product with a strength."""
    kind = row.get("concept_class_id", "")
    is_product = row["domain_id"] == "Drug" and kind != "Ingredient" and any(map(str.isdigit, row["concept_name"]))
    if row.get("invalid_reason") or is_product or row["vocabulary_id"] in _PACKAGES:
        return ()
    return _DOMAINS.get("Condition" if kind in _FINDINGS else row["domain_id"], ())
