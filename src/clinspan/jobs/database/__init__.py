"""Databases as a job's input and output. This module alone works without the `sql` extra."""

import re
from pathlib import Path

_URL = re.compile(r"[A-Za-z][\w+]+://")
_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def is_url(name: str) -> bool:
    return _URL.match(name) is not None


def is_database(name: str) -> bool:
    """Whether an input or output is a SQLAlchemy URL or a SQLite file."""
    return is_url(name) or Path(name).suffix.lower() in _SQLITE_SUFFIXES
