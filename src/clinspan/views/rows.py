"""A table of results, for a person at a terminal."""

from collections.abc import Iterable
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from clinspan.core.document import Document
from clinspan.core.printing import printable
from clinspan.io.base import WriteOptions
from clinspan.io.tables.rows import result_table

_LEFT_TO_FILES = ("start", "end", "snippet")


def show_rows(documents: Iterable[Document], options: WriteOptions, console: Console) -> None:
    """A screen is narrow, so each row is a column, and what is empty in all of a note's rows is left out."""
    for document in documents:
        columns, rows = result_table([document], options)
        names, cells = list(columns)[1:], [row[1:] for row in rows]
        console.rule(Text(printable(str(document.id))), align="left", style="dim")
        abreast = max((console.width - 12) // 22, 1)
        for first in range(0, len(cells), abreast):
            table = Table(box=None, show_header=False, pad_edge=False)
            for name, *values in zip(names, *cells[first : first + abreast], strict=True):
                if name not in _LEFT_TO_FILES and any(value is not None for value in values):
                    style = "bold" if name == "text" else ""
                    table.add_row(Text(printable(name), "dim"), *(Text(_shown(value), style) for value in values))
            console.print(table, "")
        if not cells:
            console.print(Text(f"no {options.rows}\n", "dim"))


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else f"{value:g}" if isinstance(value, float) else printable(str(value))
