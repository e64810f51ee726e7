"""How the files of a vocabulary are read, which is left to a layer that knows their formats."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

Rows = Iterator[tuple[int, dict[str, str]]]
"""Each with its line."""
Reader = Callable[[Path, Mapping[str, Sequence[str]], Sequence[str]], Rows]
"""Takes a file, the headings that each column may have, and the columns that it must have."""
