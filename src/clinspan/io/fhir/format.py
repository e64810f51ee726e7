"""FHIR R4: notes come from documents and reports, and mentions go out as NDJSON of clinical resources."""

from collections import Counter
from collections.abc import Iterable
from typing import IO

from clinspan.core.document import Document
from clinspan.core.scheme import Scheme
from clinspan.io.base import WriteOptions
from clinspan.io.fhir.notes import read
from clinspan.io.fhir.resources import resources
from clinspan.io.jsonl import encode_line
from clinspan.io.losses import report

__all__ = ["read", "write"]


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    left_out: Counter[str] = Counter()
    for document in documents:
        stream.writelines(map(encode_line, resources(document, options.scheme or Scheme("", ()), left_out)))
    report(left_out, options.notice)
