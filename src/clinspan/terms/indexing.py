"""Writing an index. Rows go to disk as they come and SQLite sorts them, so millions of names take little memory."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from clinspan.core.atomic import replacing
from clinspan.terms.index import Concept, Grade
from clinspan.terms.words import key, literal_key, words

_TABLES = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -100000;
CREATE TABLE about(json TEXT);
CREATE TABLE concepts(id INTEGER PRIMARY KEY, system INT, code TEXT, name TEXT);
CREATE INDEX codes ON concepts(code COLLATE NOCASE);
CREATE TABLE names(
    key TEXT, domain INT, concept INT, grade INT, together INT, PRIMARY KEY(key, domain, concept)) WITHOUT ROWID;
CREATE TABLE edges(child INT, parent INT, unspecified INT, PRIMARY KEY(child, parent)) WITHOUT ROWID;
CREATE INDEX downward ON edges(parent);
CREATE TABLE refinements(concept INT, words TEXT, refined INT, PRIMARY KEY(concept, words)) WITHOUT ROWID;
CREATE TABLE maps(concept INT, standard INT, PRIMARY KEY(concept, standard)) WITHOUT ROWID;
CREATE TABLE words(word TEXT PRIMARY KEY, names INT) WITHOUT ROWID;
CREATE TEMP TABLE claims(key TEXT, domain INT, concept INT, grade INT, together INT, votes REAL);
"""
_ELECT = """
INSERT INTO names SELECT key, domain, concept, grade, together FROM (
    SELECT key, domain, concept, max(grade) AS grade, together,
           rank() OVER (PARTITION BY key, domain ORDER BY sum(votes) DESC) AS place
    FROM claims GROUP BY key, domain, concept)
WHERE place = 1
"""
_SEARCH = """
CREATE VIRTUAL TABLE search USING fts5(key);
INSERT INTO search SELECT DISTINCT key FROM names WHERE key NOT LIKE '=%';
"""
NO_CONCEPT = -1


class IndexWriter:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self._connection = connection
        self._systems: dict[str, int] = {}
        self._domains: dict[str, int] = {}
        self.about: dict[str, Any] = {}
        self.other_words: set[str] = set()
        """Words that stand in no name, and yet are no misspelling."""
        connection.executescript(_TABLES)

    def concept(self, concept: Concept, id: int | None = None) -> int:
        system = self._systems.setdefault(concept.system, len(self._systems))
        row = (id, system, concept.code, concept.name)
        return self._run("INSERT OR REPLACE INTO concepts VALUES (?, ?, ?, ?)", row).lastrowid or 0

    def name(
        self, key: str, domain: str, concept: int, grade: Grade, *, together: bool = False, votes: float = 1
    ) -> None:
        """Where concepts share a name, those with the most votes keep it."""
        number = self._domains.setdefault(domain, len(self._domains))
        self._run("INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?)", (key, number, concept, int(grade), together, votes))

    def spelt(self, name: str, domain: str, concept: int, grade: Grade, *, votes: float) -> None:
        """Files a name under its words, and also as it is spelt, which parts it from others with those words."""
        if filed := key(words(name)):
            self.name(filed, domain, concept, grade, votes=votes)
            self.name(literal_key(name), domain, concept, grade, votes=votes)

    def edge(self, child: int, parent: int, *, unspecified: bool = False) -> None:
        self._run("INSERT OR IGNORE INTO edges VALUES (?, ?, ?)", (child, parent, unspecified))

    def refinement(self, concept: int, words: Iterable[str], refined: int) -> None:
        self._run("INSERT OR IGNORE INTO refinements VALUES (?, ?, ?)", (concept, " ".join(sorted(words)), refined))

    def maps_to(self, concept: int, standard: int) -> None:
        self._run("INSERT OR IGNORE INTO maps VALUES (?, ?)", (concept, standard))

    def finish(self, *, searchable: bool) -> None:
        self._run(_ELECT)
        counts = Counter(dict.fromkeys(self.other_words, 0))
        for (name,) in self._run("SELECT DISTINCT key FROM names WHERE key NOT LIKE '=%'"):
            counts.update(name.split())
        self._connection.executemany("INSERT INTO words VALUES (?, ?)", sorted(counts.items()))
        about = self.about | {"systems": list(self._systems), "domains": list(self._domains)}
        about["names"] = self._run("SELECT count(*) FROM names WHERE key NOT LIKE '=%'").fetchone()[0]
        self._run("INSERT INTO about VALUES (?)", [json.dumps(about)])
        self._connection.commit()
        self._connection.executescript(_SEARCH if searchable else "VACUUM")


@contextmanager
def writing_index(path: Path, *, searchable: bool) -> Iterator[IndexWriter]:
    """A searchable index can also find the names that only resemble a mention, at twice the size."""
    with replacing(path) as draft, closing(sqlite3.connect(draft)) as connection:
        writer = IndexWriter(connection)
        yield writer
        writer.finish(searchable=searchable)
