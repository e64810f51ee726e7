"""clinspan tag"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from clinspan.cli import options
from clinspan.cli.messages import Messages
from clinspan.document import Document
from clinspan.errors import InputError, RecordError


def tag(
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="INPUT...", help="Files or folders of notes; - is standard input.")
    ] = None,
    text: Annotated[str | None, typer.Option("--text", help="Tag this text in place of files.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Where to write; the name tells the format.")
    ] = None,
    to: options.To = None,
    model: options.Model = None,
    scheme: options.SchemeName = None,
    keep_spans: options.KeepSpans = False,
    source_format: options.From = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
) -> None:
    """Tag notes. Without -o, a terminal gets a coloured view and a pipe gets JSON Lines."""
    from clinspan.formats.base import STANDARD_STREAM, ReadOptions, Record, WriteOptions
    from clinspan.formats.reading import find_sources, read_sources
    from clinspan.formats.writing import check_output, output_format, write_documents
    from clinspan.tagger import load

    if (text is None) == (not inputs):
        raise InputError("give either files or folders to tag (- for standard input), or --text")
    messages = Messages()
    reading = ReadOptions(
        format=source_format,
        encoding=encoding,
        text_column=text_column,
        id_column=id_column,
        annotations=keep_spans,
        notice=messages.notice,
    )
    sources = find_sources(inputs or (), reading)
    output = None if str(output) == STANDARD_STREAM else output
    check_output(output, output_format(output, to), (source.path for source, _ in sources))
    tagger = load(model, scheme=scheme)

    def tagged(records: Iterable[Record]) -> Iterator[Document]:
        for record in records:
            if isinstance(record, RecordError):
                messages.failure(record)
                continue
            try:
                yield tagger(record, keep_spans=keep_spans)
            except RecordError as error:
                messages.failure(RecordError(f"id {record.id}: {error}"))

    documents = tagged(read_sources(sources, reading) if text is None else [Document(text, "text")])
    if output is None and to is None and sys.stdout.isatty():
        from rich.console import Console

        from clinspan.cli.view import show

        show(documents, tagger.scheme, Console())
    else:
        write_documents(documents, output, WriteOptions(format=to, scheme=tagger.scheme, notice=messages.notice))
    raise typer.Exit(messages.status)
