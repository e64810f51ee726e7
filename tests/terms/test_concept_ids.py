import csv
import json
import sqlite3
from contextlib import closing

import pytest
from fixtures.vocabularies import CONCEPTS, RELATIONSHIPS
from helpers import annotate, write_jsonl

NOTE = "[CHF|problem], [Lasix|medication], [N/V|problem], [gout|problem], [asthma|problem], [zorkosis|problem]"
COLUMNS = ("lexical_variant", "note_nlp_source_concept_id", "note_nlp_concept_id")
BY_CODE = [("CHF", 1, 2), ("Lasix", 3, 3), ("N/V", 5, 6), ("N/V", 5, 7), ("gout", 8, 0), ("asthma", None, 0)]


@pytest.fixture
def notes(tmp_path):
    return write_jsonl(tmp_path / "notes.jsonl", [annotate(NOTE, 1)])


def concepts(path):
    with path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [int(row["note_nlp_id"]) for row in rows] == list(range(1, len(rows) + 1))
    return [(row[COLUMNS[0]], *(int(row[name]) if row[name] else None for name in COLUMNS[1:])) for row in rows]


def test_athena_gives_source_and_standard_ids_now_or_later(cli, notes, athena, tmp_path):
    now, tagged, later, recoded = (tmp_path / name for name in ("now.csv", "t.jsonl", "later.csv", "recoded.csv"))
    cli("tag", notes, "--keep-spans", "--vocabulary", athena, "--to", "omop", "-o", now)
    cli("tag", notes, "--keep-spans", "--vocabulary", athena, "-o", tagged)
    cli("convert", tagged, "--to", "omop", "-o", later)
    cli("convert", notes, "--vocabulary", athena, "--to", "omop", "-o", recoded)
    assert concepts(now) == concepts(later) == concepts(recoded) == [*BY_CODE, ("zorkosis", 4, 4)]


def test_a_standard_concept_takes_in_its_source_codes_and_its_kinds(cli, athena):
    [meaning] = json.loads(cli("codes", "SNOMED:200", "--vocabulary", athena, "--json").out)
    assert [below["code"] for below in meaning["below"]] == ["I50.9", "400"]


def test_a_database_gives_them_from_its_own_tables(cli, notes, tmp_path):
    with closing(sqlite3.connect(cdm := tmp_path / "cdm.sqlite")) as database:
        for name, (header, *rows) in ("CONCEPT", CONCEPTS), ("concept_relationship", RELATIONSHIPS):
            database.execute(f"CREATE TABLE {name} ({', '.join(header)})")
            database.executemany(f"INSERT INTO {name} VALUES ({','.join('?' * len(header))})", rows)
        database.commit()
        assert cli("tag", notes, "--keep-spans", "-o", cdm, "--output-table", "note_nlp").status == 0
        found = database.execute(f"SELECT {', '.join(COLUMNS)} FROM note_nlp ORDER BY note_nlp_id").fetchall()
    assert found == [*BY_CODE, ("zorkosis", None, 0)]


@pytest.mark.parametrize(
    ("table", "old", "new", "cause"),
    [
        ("CONCEPT", "concept_code", "kode", "CONCEPT.csv, line 1: the header has no column 'concept_code'"),
        ("CONCEPT_RELATIONSHIP", "5\t7", "5\tx", "CONCEPT_RELATIONSHIP.csv, line 7: a concept's id is not a whole"),
    ],
)
def test_a_bad_folder_is_refused_by_file_and_line(cli, athena, table, old, new, cause):
    path = athena / f"{table}.csv"
    path.write_text(path.read_text().replace(old, new))
    result = cli("codes", "gout", "--vocabulary", athena)
    assert (result.status, cause in result.err) == (2, True)
