"""Tagged notes, for a person at a terminal."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from clinspan.core.document import Document
from clinspan.core.printing import printable
from clinspan.core.scheme import Scheme
from clinspan.views.facts import details_of, relation_words

_COLOURS = ("magenta", "green", "cyan", "bright_magenta", "bright_cyan", "blue", "red", "yellow", "bright_blue")


def show(documents: Iterable[Document], scheme: Scheme, console: Console) -> None:
    """Each note with its spans coloured by label and struck out if not present, then a table of them."""
    colours = {label: _COLOURS[index % len(_COLOURS)] for index, label in enumerate(scheme.labels)}
    for document in documents:
        console.rule(Text(printable(str(document.id))), align="left", style="dim")
        table = _table(document, scheme, colours) if document.entities else Text("no entities", "dim")
        console.print(_note(document, scheme, colours), "", table, "", sep="\n")


def _note(document: Document, scheme: Scheme, colours: dict[str, str]) -> Text:
    # One character for one, so that the offsets stand.
    note = Text(printable(document.text.replace("\r\n", " \n").replace("\r", "\n")))
    # The longest first, so that a span inside another has its own look.
    for entity in sorted(document.entities, key=lambda entity: entity.start - entity.end):
        look = "bold not strike" if scheme.is_present(entity) else "strike not bold"
        for start, end in entity.fragments or [(entity.start, entity.end)]:
            note.stylize(f"{look} {colours.get(entity.label, 'default')}", start, end)
    note.rstrip()
    return note


def _table(document: Document, scheme: Scheme, colours: dict[str, str]) -> Table:
    relations = relation_words(document)
    entities = document.entities
    further = {
        "section": [entity.section or "" for entity in entities],
        "details": ["\n".join(details_of(entity, relations)) for entity in entities],
    }
    further = {heading: cells for heading, cells in further.items() if any(cells)}
    table = Table("mention", "label", "status", "score", *further, box=None, header_style="dim", pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"  # a code that is cut short is another code
    for entity, *cells in zip(entities, *further.values(), strict=True):
        table.add_row(
            Text(printable(" ".join(entity.text.split()))),
            Text(printable(entity.label), colours.get(entity.label, "default")),
            Text(printable(", ".join(scheme.status(entity).values())), "bold"),
            "" if entity.score is None else f"{entity.score:.2f}",
            *(Text(printable(cell)) for cell in cells),
        )
    return table
