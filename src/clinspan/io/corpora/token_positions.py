"""i2b2's `line:token` positions, in a note whose tokens are separated by spaces."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

from clinspan.core.errors import RecordError
from clinspan.io.base import Source
from clinspan.io.text import read_lines

# Nothing is escaped, so the quoted text ends only where the positions begin.
_ROW = re.compile(r'(\w+)="(.*?)"\s+(\d{1,9}):(\d{1,9})\s+(\d{1,9}):(\d{1,9})\s*(\|\|.*)')
_FIELD = re.compile(r'\|\|\s*(\w+)="([^"]*)"')
_TOKEN = re.compile(r"[^ \t\r\n]+")


@dataclass(frozen=True)
class Row:
    """A line such as `c="chest pain" 2:2 2:3||t="problem"`. The last token is part of the span."""

    kind: str
    text: str
    first: tuple[int, int]
    last: tuple[int, int]
    fields: dict[str, str]


def read_rows(source: Source, encoding: str, label_field: str) -> Iterator[Row]:
    for number, line in read_lines(source, encoding):
        match = _ROW.fullmatch(line.strip())
        fields = {key.lower(): value.strip() for key, value in _FIELD.findall(match[7])} if match else {}
        if match is None or label_field not in fields:
            raise RecordError(f'{source}, line {number}: expected quoted text, two positions and ||{label_field}="..."')
        yield Row(match[1], match[2], (int(match[3]), int(match[4])), (int(match[5]), int(match[6])), fields)


class TokenGrid:
    """The offsets of each line's tokens. Empty lines count, and a run of spaces is one separator."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._lines: list[list[tuple[int, int]]] = []
        self._indented: list[bool] = []
        start = 0
        for line in text.split("\n" if "\n" in text else "\r"):
            self._lines.append([token.span() for token in _TOKEN.finditer(text, start, start + len(line))])
            self._indented.append(line.startswith(" "))
            start += len(line) + 1

    def place(self, row: Row, fold: Callable[[str], str], first_line: int = 1) -> tuple[int, int] | None:
        """The offsets at which the row's positions give its text, as compared after `fold`."""
        for first, last in product(self._readings(row.first, first_line), self._readings(row.last, first_line)):
            if first[0] < last[1] and fold(self._text[first[0] : last[1]]) == fold(row.text):
                return first[0], last[1]
        return None

    def _readings(self, position: tuple[int, int], first_line: int) -> list[tuple[int, int]]:
        line, token = position[0] - first_line, position[1]
        if not 0 <= line < len(self._lines):
            return []
        # On a line that begins with a space, the releases count as if an empty token came first.
        indices = (token - 1, token) if self._indented[line] else (token,)
        return [self._lines[line][index] for index in indices if 0 <= index < len(self._lines[line])]
