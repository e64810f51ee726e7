"""Tagged notes, for a person at a terminal."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from clinspan.core.document import Document
from clinspan.core.printing import printable
from clinspan.core.scheme import Scheme

_COLOURS = ("magenta", "green", "cyan", "bright_magenta", "bright_cyan", "blue", "red", "yellow", "bright_blue")


def show(documents: Iterable[Document], scheme: Scheme, console: Console) -> None:
    """Each note with its spans coloured by label and struck out if not present, then a table of them."""
    colours = {label: _COLOURS[index % len(_COLOURS)] for index, label in enumerate(scheme.labels)}
    for document in documents:
        # One character for one, so that the offsets stand.
        note = Text(printable(document.text.replace("\r\n", " \n").replace("\r", "\n")))
        table = Table("mention", "label", "status", "score", box=None, header_style="dim", pad_edge=False)
        for entity in document.entities:
            colour = colours.get(entity.label, "default")
            note.stylize(
                f"bold {colour}" if scheme.is_present(entity) else f"strike {colour}", entity.start, entity.end
            )
            table.add_row(
                Text(printable(" ".join(entity.text.split()))),
                Text(printable(entity.label), colour),
                Text(printable(", ".join(scheme.status(entity).values())), "bold"),
                "" if entity.score is None else f"{entity.score:.2f}",
            )
        note.rstrip()
        console.rule(Text(printable(str(document.id))), align="left", style="dim")
        console.print(note, "", table if document.entities else Text("no entities", "dim"), "", sep="\n")
