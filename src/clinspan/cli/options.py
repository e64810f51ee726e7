"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Model = Annotated[
    Path | None, Option("--model", metavar="DIR", help="A model folder, or `fast`, in place of the default model.")
]
SchemeName = Annotated[
    str | None,
    Option("--scheme", metavar="NAME", help="The label set. The default model has clinical, case-report and disease."),
]
KeepSpans = Annotated[
    bool, Option("--keep-spans", help="Keep the input's spans and labels, and find only what is said of them.")
]
Rules = Annotated[
    Path | None,
    Option("--rules", metavar="FILE.toml", help="Your own terms, headings and cues, which overrule the model."),
]
Vocabulary = Annotated[
    list[Path] | None,
    Option("--vocabulary", metavar="PATH", help="Your own table of codes and names, or a folder from OHDSI's Athena."),
]
From = Annotated[str | None, Option("--from", metavar="FORMAT", help="The input's format, if its name does not tell.")]
To = Annotated[str | None, Option("--to", metavar="FORMAT", help="The output's format, if its name does not tell.")]
Encoding = Annotated[str, Option("--encoding", metavar="NAME", help="The input's text encoding.")]
TextColumn = Annotated[str | None, Option("--text-column", metavar="C", help="The column or field with the note.")]
IdColumn = Annotated[str | None, Option("--id-column", metavar="C", help="The column or field with the note's id.")]
LineColumn = Annotated[
    str | None, Option("--line-column", metavar="C", help="Join the rows that share an id, in this column's order.")
]
JoinWith = Annotated[
    str | None, Option("--join-with", metavar="WHAT", help="What goes between those rows: nothing, space or newline.")
]
Quotes = Annotated[
    bool | None,
    Option("--quotes/--no-quotes", help="Whether a delimited file quotes its cells, where that is in doubt."),
]
Table = Annotated[str | None, Option("--table", metavar="NAME", help="The database's table of notes.")]
Query = Annotated[str | None, Option("--query", metavar="SQL", help="A SELECT that gives the notes.")]
Workers = Annotated[
    int | None, Option("--workers", metavar="N", min=1, help="The most processes to tag in; by default one a core.")
]
FoldDetails = Annotated[
    bool, Option("--fold-details", help="In NOTE_NLP, a dose, value or site is only in its head's term_modifiers.")
]
Output = Annotated[
    str | None, Option("--output", "-o", metavar="OUT", help="A file, whose name tells the format, or a database URL.")
]
OutputTable = Annotated[
    str | None, Option("--output-table", metavar="NAME", help="The table to fill; note_nlp is OMOP's.")
]
Resume = Annotated[bool, Option("--resume", help="Go on with the job that was writing this output.")]
Rows = Annotated[
    str | None,
    Option("--rows", metavar="KIND", help="A table's rows: mentions (default), medications, measurements or problems."),
]
KeepColumns = Annotated[
    list[str] | None,
    Option("--keep-column", metavar="C", help="Repeat a column of the notes in each row of a table; give it for each."),
]
