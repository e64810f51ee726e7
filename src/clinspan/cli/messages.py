"""What the commands tell the user on standard error, and the exit status that follows."""

import re
import sys

from clinspan.errors import RecordError

SOME_RECORDS_FAILED = 1
FAILED = 2

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROL.sub("\ufffd", text)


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

    @property
    def status(self) -> int:
        return SOME_RECORDS_FAILED if self.failures else 0
