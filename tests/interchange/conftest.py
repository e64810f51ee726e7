from dataclasses import dataclass

import pytest

from clinspan import Document
from clinspan.io.base import ReadOptions, WriteOptions
from clinspan.io.reading import read_records
from clinspan.io.writing import write_documents


@dataclass
class Read:
    documents: list
    errors: list
    notices: str

    @property
    def spans(self):
        return [(entity.text, entity.label) for document in self.documents for entity in document.entities]


@pytest.fixture
def read():
    """Reads as every command does, and sorts what comes back."""

    def run(*paths, **options):
        notices = []
        records = list(read_records(paths, ReadOptions(notice=notices.append, **options)))
        documents = [record for record in records if isinstance(record, Document)]
        errors = [str(record) for record in records if not isinstance(record, Document)]
        return Read(documents, errors, "\n".join(notices))

    return run


@pytest.fixture
def write(tmp_path):
    """Writes documents, and gives the output with the notices."""

    def run(documents, name, **options):
        notices = []
        write_documents(documents, tmp_path / name, WriteOptions(notice=notices.append, **options))
        return tmp_path / name, "\n".join(notices)

    return run


@pytest.fixture
def put(tmp_path):
    """Saves a file byte for byte."""

    def run(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return run
