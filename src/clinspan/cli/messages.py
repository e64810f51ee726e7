"""What the commands tell the user on standard error, and the exit status that follows."""

import sys
from collections.abc import Iterable, Iterator

from clinspan.core.document import Document
from clinspan.core.errors import RecordError, with_id
from clinspan.core.printing import printable

SOME_RECORDS_FAILED = 1
FAILED = 2


def say(message: str) -> None:
    print(f"clinspan: {printable(' '.join(message.splitlines()))}", file=sys.stderr)


class Messages:
    """Gives each notice once, and counts the records that failed."""

    def __init__(self) -> None:
        self.failures = 0
        self._given: set[str] = set()

    def notice(self, message: str) -> None:
        if message not in self._given:
            self._given.add(message)
            say(message)

    def failure(self, error: RecordError) -> None:
        self.failures += 1
        say(f"error: {error}")

    def documents(self, records: Iterable[Document | RecordError]) -> Iterator[Document]:
        """The records that could be read. The others are reported as failures."""
        for record in records:
            if isinstance(record, RecordError):
                self.failure(record)
            else:
                yield record

    def sound_documents(self, records: Iterable[Document | RecordError]) -> Iterator[Document]:
        """Also fails those with a span that misses its text, which by its offsets alone would pass for a good one."""
        for document in self.documents(records):
            try:
                document.check_offsets()
            except RecordError as error:
                self.failure(RecordError(f"{with_id('a note', document.id)}: {error}"))
            else:
                yield document

    @property
    def status(self) -> int:
        return SOME_RECORDS_FAILED if self.failures else 0
