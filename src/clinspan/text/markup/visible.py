"""Text that was drawn from markup, with the way there and back."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

Piece = tuple[str, int, int]
"""Visible text, and the stretch of the source that it stands for. If both are of one length, it is a copy."""


class Visible:
    def __init__(self, pieces: Iterable[Piece], within: Visible | None = None) -> None:
        """`within` is where the source came from, if that was drawn from markup too."""
        self._within = within
        self._places, self._starts, self._ends = array("q", [0]), array("q"), array("q")
        parts = []
        for text, start, end in pieces:
            if text:
                parts.append(text)
                self._places.append(self._places[-1] + len(text))
                self._starts.append(start)
                self._ends.append(end)
        self.text = "".join(parts)

    def in_note(self, start: int, end: int) -> tuple[int, int]:
        """Where a span of the visible text, which is not empty, lies in the note as it was given."""
        first, last = bisect_right(self._places, start) - 1, bisect_left(self._places, end) - 1
        start = self._starts[first] + (start - self._places[first]) * self._is_copy(first)
        end = self._ends[last] - (self._places[last + 1] - end) * self._is_copy(last)
        return self._within.in_note(start, end) if self._within else (start, end)

    def in_text(self, start: int, end: int) -> tuple[int, int]:
        """What is visible of a span of the note. It is empty for a span of markup alone."""
        start, end = self._within.in_text(start, end) if self._within else (start, end)
        first, last = bisect_right(self._ends, start), bisect_left(self._starts, end) - 1
        if first > last or start == end:
            return self._places[first], self._places[first]
        return (
            self._places[first] + max(start - self._starts[first], 0) * self._is_copy(first),
            self._places[last + 1] - max(self._ends[last] - end, 0) * self._is_copy(last),
        )

    def _is_copy(self, piece: int) -> bool:
        return self._places[piece + 1] - self._places[piece] == self._ends[piece] - self._starts[piece]
