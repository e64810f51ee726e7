from pathlib import Path

import pytest
import sqlalchemy as sa
from helpers import annotate, read_jsonl, write_jsonl
from sqlalchemy.dialects import oracle

from clinspan import Document
from clinspan.io.base import ReadOptions
from clinspan.jobs.database.connection import Database
from clinspan.jobs.database.source import DatabaseNotes
from clinspan.jobs.database.target import new_column

NOTE_NLP = """
    CREATE TABLE NOTE_NLP (note_nlp_id integer PRIMARY KEY, note_id integer NOT NULL, section_concept_id integer,
    snippet varchar(250), "offset" varchar(50), lexical_variant varchar(250) NOT NULL, note_nlp_concept_id integer,
    note_nlp_source_concept_id integer, nlp_system varchar(250), nlp_date date NOT NULL, nlp_datetime timestamp,
    term_exists varchar(1), term_temporal varchar(50), term_modifiers varchar(2000))
"""


class Hospital:
    def __init__(self, url):
        self.url = url
        self._engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)

    def __call__(self, statement):
        with self._engine.begin() as connection:
            result = connection.execute(sa.text(statement))
            return [tuple(row) for row in result] if result.returns_rows else None

    def column(self, statement):
        return [row[0] for row in self(statement)]


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, keywords):
    """Four notes, stored out of order. The third has no mention."""
    db = Hospital("sqlite:///hospital.db" if request.param == "sqlite" else request.getfixturevalue("postgres"))
    if request.param == "postgres":
        db("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    db("CREATE TABLE NOTE (note_id integer, person_id integer, note_date date, note_text text)")
    for number, text in (2, "Had cough, fever."), (1, "No fever."), (4, "Mother: cough."), (3, "Well."):
        db(f"INSERT INTO note VALUES ({number}, {number}0, '2024-01-0{number}', '{text}')")
    return db


def test_a_table_of_notes_to_a_table_of_mentions_beside_it(cli, db):
    assert cli("tag", db.url, "-o", db.url, "--keep-column", "person_id", "--keep-column", "note_date").status == 0
    assert db('SELECT note_id, person_id, note_date, start, "end", text, present FROM mentions') == [
        (1, 10, "2024-01-01", 3, 8, "fever", False),
        (2, 20, "2024-01-02", 4, 9, "cough", True),
        (2, 20, "2024-01-02", 11, 16, "fever", True),
        (4, 40, "2024-01-04", 8, 13, "cough", False),
    ]


def test_tagged_notes_are_converted_into_tables(cli, db):
    drug = annotate("[Lasix|medication] [.5 mg|dosage] [prn|frequency]", 7)
    tagged = write_jsonl(Path("tagged.jsonl"), [drug, annotate("[cough|problem]", 8)])
    call = ("convert", tagged, "-o", db.url, "--rows", "medications")
    assert [cli(*call).status, cli(*call).status, cli(*call, "--resume").status] == [0, 2, 0]
    assert db("SELECT note_id, text, amount, as_needed FROM medications") == [("7", "Lasix", 0.5, True)]

    call = ("convert", tagged, "-o", db.url, "--output-table", "note_nlp")
    assert (cli(*call).status, "the table has them: 2" in cli(*call).err) == (0, True)
    assert db.column("SELECT note_id FROM note_nlp ORDER BY note_nlp_id") == [7, 7, 7, 8]


def test_a_conversion_goes_on_only_with_the_same_documents(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    notes = [annotate("[cough|problem]", number) for number in range(3)]
    call = ("convert", "tagged.jsonl", "--resume", "-o")
    for given, status in (notes[:2], 0), (notes[1:], 2), (notes, 0):
        write_jsonl(Path("tagged.jsonl"), given)
        assert cli(*call, "out.db").status == status
    assert Hospital("sqlite:///out.db").column("SELECT note_id FROM mentions") == ["0", "1", "2"]
    assert "need a database" in cli(*call, "out.csv").err


def test_a_query_with_colons_and_percent_signs(cli, db):
    query = "SELECT person_id AS id, note_text || ' :x' AS body FROM note WHERE note_text LIKE 'Mother: %';"
    [note] = read_jsonl(cli("tag", db.url, "--query", query, "--text-column", "body").out)
    assert (note["id"], note["text"]) == (40, "Mother: cough. :x")
    assert DatabaseNotes(Database(db.url), ReadOptions(), table=None, query=query).count() == 1


@pytest.mark.parametrize("flags", [["--table", "parts"], ["--query", "SELECT * FROM parts ORDER BY line"]])
def test_a_notes_rows_are_joined(cli, db, flags):
    db("CREATE TABLE parts (row_key integer PRIMARY KEY, note_id integer, line integer, note_text text)")
    db("INSERT INTO parts VALUES (1, 7, 2, 'cough.'), (2, 8, 1, 'Well.'), (3, 7, 1, 'Mother: ')")
    notes = read_jsonl(cli("tag", db.url, *flags, "--line-column", "line").out)
    assert sorted((note["id"], note["text"]) for note in notes) == [(7, "Mother: cough."), (8, "Well.")]
    assert "--line-column" in cli("tag", db.url, *flags).err
    assert DatabaseNotes(Database(db.url), ReadOptions(line_column="line"), table="parts", query=None).count() == 2


@pytest.mark.parametrize(
    ("ending", "is_ordered", "count"),
    [("order by lower(note_text), 1 -- newest", False, 4), ("ORDER BY note_id LIMIT 2", True, 2)],
)
def test_the_count_leaves_out_an_order_that_sql_server_would_refuse(db, ending, is_ordered, count):
    statements = []
    database = Database(db.url)
    sa.event.listen(database._engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    assert DatabaseNotes(database, ReadOptions(), table=None, query=f"SELECT * FROM note {ending}").count() == count
    assert ("ORDER BY" in statements[-1].upper()) == is_ordered


def test_bytes_that_are_no_text_in_sqlite_fail_their_row_alone(cli, keywords):
    db = Hospital("sqlite:///notes.db")
    db("CREATE TABLE notes AS SELECT 1 id, 'a' text UNION SELECT 2, CAST(x'636166e9' AS TEXT) UNION SELECT 3, 'c'")
    result = cli("tag", "notes.db")
    assert (result.status, [note["id"] for note in read_jsonl(result.out)]) == (1, [1, 3])
    assert "row 2 (id 2): the bytes are not utf-8" in result.err
    assert read_jsonl(cli("tag", "notes.db", "--encoding", "cp1252").out)[1]["text"] == "café"


def test_a_materialised_view_is_a_table(cli, postgres, keywords):
    Hospital(postgres)("CREATE SCHEMA marts; CREATE MATERIALIZED VIEW marts.letters AS SELECT 1 AS id, 'fever' AS text")
    assert read_jsonl(cli("tag", postgres, "--table", "marts.letters").out)[0]["text"] == "fever"


def test_ids_from_a_file_stay_text(cli, db, notes):
    assert cli("tag", notes, "--id-column", "patient", "-o", db.url, "--output-table", "odd name; --").status == 0
    assert db.column('SELECT note_id FROM "odd name; --"')[:2] == ["001", "002"]


def test_a_cohort_is_written_once(cli, db):
    arguments = ("cohort", db.url, "--has", "cough", "-o", db.url)
    assert cli(*arguments).status == 0
    assert db("SELECT patient_id FROM cohort_patients WHERE in_cohort AND has_cough_first = '2024-01-02'") == [(20,)]
    assert "has rows: drop it" in cli(*arguments).err


def test_resume_writes_each_note_once(cli, db, keywords):
    db("UPDATE note SET note_text = 'poison' WHERE note_id = 1")
    keywords.stop_at = 4
    assert cli("tag", db.url, "-o", db.url).status == 130
    assert db.column("SELECT note_id FROM mentions") == [2, 2]
    assert "give --resume" in cli("tag", db.url, "-o", db.url).err
    keywords.seen.clear()
    for _ in range(2):
        result = cli("tag", db.url, "-o", db.url, "--resume")
        assert (result.status, keywords.seen) == (1, [4])
        assert "(id 1): tagging failed" in result.err
        assert db.column("SELECT note_id FROM mentions") == [2, 2, 4]
    assert "hunter2" not in f"{db('SELECT * FROM clinspan_jobs')}{db('SELECT * FROM clinspan_failures')}{result.err}"

    db("DROP TABLE mentions")
    cli("tag", db.url, "-o", db.url, "--resume")
    assert db.column("SELECT note_id FROM mentions") == [2, 2, 4]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("UPDATE note SET note_text = 'x' WHERE note_id = 1", "the input"),
        ("DELETE FROM note WHERE note_id > 1", "the input"),
        ("DELETE FROM mentions WHERE note_id = 1", "rows that were changed"),
    ],
)
def test_resume_refuses_changed_rows(cli, db, keywords, change, cause):
    keywords.stop_at = 4
    cli("tag", db.url, "-o", db.url)
    db(change)
    result = cli("tag", db.url, "-o", db.url, "--resume")
    assert result.status == 2
    assert cause in result.err
    assert 4 not in db.column("SELECT note_id FROM mentions")


def test_a_refused_row_takes_its_whole_transaction_back(cli, db):
    db(NOTE_NLP.replace("term_temporal varchar(50)", "term_temporal varchar(50) CHECK (\"offset\" <> '11')"))
    result = cli("tag", db.url, "-o", db.url, "--to", "omop")
    assert (result.status, db.column("SELECT note_id FROM note_nlp")) == (2, [1])
    assert "breaks a constraint" in result.err
    assert "in the rows of a note (id 2)" in result.err
    assert "cough" not in result.err
    assert '"records": 1' in db.column("SELECT checkpoint FROM clinspan_jobs")[0]


def test_a_second_writer_stops_the_first(cli, db, notes, keywords, monkeypatch):
    def tag_while_another_commits(self, note):
        if note.id == "2":
            db("UPDATE clinspan_jobs SET revision = revision + 1")
        return tag(self, note)

    tag = type(keywords).__call__
    monkeypatch.setattr(type(keywords), "__call__", tag_while_another_commits)
    assert "another clinspan is writing" in cli("tag", notes, "-o", db.url).err
    assert db.column("SELECT note_id FROM mentions") == ["1"]


@pytest.mark.parametrize("prepared", [False, True])
def test_omop_adds_only_notes_not_yet_done(cli, db, keywords, prepared):
    if prepared:
        db(NOTE_NLP)
        db("INSERT INTO note_nlp (note_nlp_id, note_id, lexical_variant, nlp_date) VALUES (50, 1, 'x', '2020-01-01')")
    keywords.stop_at = 4
    cli("tag", db.url, "-o", db.url, "--to", "omop")
    db("INSERT INTO note VALUES (0, 5, '2024-02-01', 'Possible fever.')")
    keywords.seen.clear()
    for flags in [], [], ["--resume", "--query", "SELECT * FROM note"]:
        assert cli("tag", db.url, "-o", db.url, "--to", "omop", *flags).status == 0
        assert keywords.seen == [0, 4]
    rows = db("SELECT note_nlp_id, note_id, term_exists FROM note_nlp WHERE nlp_system LIKE 'clinspan %' ORDER BY 1")
    expected = [(1, "N"), (2, "Y"), (2, "Y"), (0, "N"), (4, "N")]
    assert rows == [(number, *row) for number, row in enumerate(expected, 51 if prepared else 1)]


def test_omop_in_a_database_needs_whole_numbers(cli, db):
    Path("notes.csv").write_text("id,text\nA1,fever\n2,cough\n")
    result = cli("tag", "notes.csv", "-o", db.url, "--output-table", "note_nlp")
    assert (result.status, db.column("SELECT note_id FROM note_nlp")) == (1, [2])
    assert "(id A1): its note_id does not fit" in result.err


@pytest.mark.parametrize(
    ("kind", "largest"),
    [("smallint", 2**15 - 1), ("integer", 2**31 - 1), ("bigint", 2**63 - 1), ("numeric(3)", 999), ("varchar(3)", 999)],
)
@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_an_id_too_large_for_its_column_fails_alone(cli, db, kind, largest):
    db(NOTE_NLP.replace("note_id integer", f"note_id {kind}"))
    notes = write_jsonl(Path("notes.jsonl"), [Document("fever", largest + 1), Document("fever", largest)])
    result = cli("tag", notes, "-o", db.url, "--to", "omop")
    assert (result.status, list(map(int, db.column("SELECT note_id FROM note_nlp")))) == (1, [largest])
    assert f"(id {largest + 1}): its note_id does not fit" in result.err


def test_omop_tells_two_notes_with_one_made_up_id_apart(cli, db, put):
    db(NOTE_NLP.replace("note_id integer", "note_id text"))
    files = [put("a/notes.csv", "text\nfever\n")] * 2 + [put("b/notes.csv", "text\ncough\n")]
    assert [cli("tag", file, "-o", db.url, "--to", "omop").status for file in files] == [0, 0, 2]
    assert db.column("SELECT lexical_variant FROM note_nlp") == ["fever"]


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("kind", "form"), [("REAL", ", 'unixepoch'"), ("timestamp", "")])
def test_omops_two_dates_have_one_form_in_sqlite(cli, db, kind, form):
    db(NOTE_NLP.replace("nlp_datetime timestamp", f"nlp_datetime {kind}"))
    assert cli("tag", db.url, "-o", db.url, "--to", "omop").status == 0
    assert set(db.column(f"SELECT date(nlp_date{form}) = date(nlp_datetime{form}) FROM note_nlp")) == {1}


def test_oracle_gets_text_that_it_can_compare():
    assert new_column("label", str).type.compile(oracle.dialect()) == "VARCHAR2(2000 CHAR)"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--table", "notez"], "no table 'notez'"),
        (["--text-column", "body"], "its columns are: note_id, person_id, note_date, note_text"),
        (["--query", "SELECT nothing_here FROM note"], "nothing_here"),
        (["--output-table", "note"], "has no column 'start'"),
        (["--to", "html"], "only --to"),
        (["notes.csv"], "only input"),
    ],
)
def test_wrong_calls(cli, db, flags, cause):
    result = cli("tag", db.url, "-o", db.url, *flags)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert cause in result.err
    assert "hunter2" not in result.err
    assert len(db("SELECT * FROM note")) == 4


def test_postgres_is_read_through_a_cursor_on_the_server(postgres):
    database = Database(postgres)
    query = "SELECT n AS id, 'fever' AS text FROM generate_series(1, 1000) AS n"
    notes = iter(DatabaseNotes(database, ReadOptions(), table=None, query=query))
    assert next(notes).record.id == 1
    assert database.connection.scalar(sa.text("SELECT count(*) FROM pg_cursors WHERE name <> ''")) == 1
    notes.close()
    database.close()


def test_postgres_schemas(cli, postgres, keywords):
    db = Hospital(postgres)
    db("CREATE SCHEMA cdm; CREATE VIEW cdm.letters AS SELECT 1 AS id, 'fever' AS text")
    assert cli("tag", postgres, "--table", "cdm.letters", "-o", postgres, "--output-table", "cdm.found").status == 0
    assert db("SELECT text, output_table FROM cdm.found, cdm.clinspan_jobs") == [("fever", "found")]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda url: url.replace("hunter2", "hunter3"),
        lambda url: url.replace(":hunter2", "") + "&password=hunter3",
        lambda url: url.replace("postgresql", "nosuchkind"),
        lambda url: url.replace("hunter2", "a@/hunter2"),
    ],
)
def test_no_message_shows_a_password(cli, postgres, keywords, spoil):
    result = cli("tag", spoil(postgres))
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "hunter" not in result.err


def test_a_sqlite_file_by_its_name(cli, notes):
    assert "no such file" in cli("tag", "missing.db").err
    assert cli("tag", notes, "-o", "out.sqlite").status == 0
    assert Hospital("sqlite:///out.sqlite")("SELECT count(*) FROM mentions") == [(6,)]
    assert sorted(path.name for path in Path().iterdir()) == ["notes.csv", "out.sqlite"]
