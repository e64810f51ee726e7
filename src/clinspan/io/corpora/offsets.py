"""Offsets in the units that other tools count in, to and from code points."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

CODE_POINTS, UTF_16, UTF_8 = "utf-32-le", "utf-16-le", "utf-8"
"""Each unit is named by the encoding whose code units it counts."""


def length(text: str, unit: str) -> int:
    return len(text.encode(unit, "surrogatepass")) // len("a".encode(unit))


def whole(value: object) -> int | None:
    """An offset, also where it was saved as text or passed through a table as 3.0."""
    digits = str(value).strip().removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 12 else None


class Ruler:
    """Measures one text in one unit."""

    def __init__(self, text: str, unit: str) -> None:
        self.is_plain = length(text, unit) == len(text)
        """Whether the text counts the same in code points."""
        self._marks: Sequence[int] = range(len(text) + 1)
        if not self.is_plain:
            widths = {character: length(character, unit) for character in set(text)}
            self._marks = [0, *accumulate(map(widths.__getitem__, text))]

    def offset(self, index: int) -> int:
        return self._marks[index]

    def span(self, start: object, end: object) -> tuple[int, int] | None:
        """A span in code points. None if it is empty, leaves the text or cuts a character."""
        start, end = whole(start), whole(end)
        if start is None or end is None or not 0 <= start < end <= self._marks[-1]:
            return None
        first, last = bisect_left(self._marks, start), bisect_left(self._marks, end)
        return (first, last) if (self._marks[first], self._marks[last]) == (start, end) else None
