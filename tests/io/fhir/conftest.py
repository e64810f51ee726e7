import pytest
from fixtures.fhir import validated
from helpers import read_jsonl


@pytest.fixture
def resources(write):
    def run(*documents, **options):
        path, notices = write(documents, "out.fhir.ndjson", **options)
        return [validated(resource) for resource in read_jsonl(path.read_text())], notices

    return run
