"""clinspan tag"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import closing, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from clinspan.cli import options
from clinspan.cli.messages import Messages, say
from clinspan.core.document import Document
from clinspan.core.errors import ClinspanError, InputError

if TYPE_CHECKING:
    from clinspan.io.base import WriteOptions
    from clinspan.jobs.notes import Item


def tag(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="INPUT...", help="Files or folders of notes, or a database URL; - is standard input."),
    ] = None,
    text: Annotated[str | None, Option("--text", help="Tag this text in place of files.")] = None,
    output: options.Output = None,
    to: options.To = None,
    rows: options.Rows = None,
    fold_details: options.FoldDetails = False,
    model: options.Model = None,
    scheme: options.SchemeName = None,
    rules: options.Rules = None,
    vocabulary: options.Vocabulary = None,
    keep_spans: options.KeepSpans = False,
    source_format: options.From = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    line_column: options.LineColumn = None,
    join_with: options.JoinWith = None,
    quotes: options.Quotes = None,
    keep_columns: options.KeepColumns = None,
    table: options.Table = None,
    query: options.Query = None,
    output_table: options.OutputTable = None,
    workers: options.Workers = None,
    resume: options.Resume = False,
) -> None:
    """Tag notes. Without -o, a terminal gets a coloured view and a pipe JSON Lines, or with --rows CSV."""
    from clinspan.cli.progress import JobProgress
    from clinspan.io.base import STANDARD_STREAM, ReadOptions, WriteOptions
    from clinspan.io.tables.rows import checked_kind
    from clinspan.jobs.endpoints import Endpoints
    from clinspan.jobs.job import Tally, run_job
    from clinspan.jobs.notes import GivenText, requiring_columns
    from clinspan.jobs.workers import tag_in_order, usable_cores
    from clinspan.pipeline.rules.file import RuleFile
    from clinspan.pipeline.settings import Settings
    from clinspan.pipeline.vocabularies import Vocabularies

    if (text is None) == (not inputs):
        raise InputError("give either files or folders to tag (- for standard input), or --text")
    output = None if output == STANDARD_STREAM else output
    workers = workers or usable_cores()
    messages = Messages()
    tally = Tally(messages.failure)
    reading = ReadOptions(
        format=source_format,
        encoding=encoding,
        text_column=text_column,
        id_column=id_column,
        line_column=line_column,
        join_with=join_with,
        quotes=quotes,
        annotations=keep_spans,
        notice=messages.notice,
    )
    with Endpoints() as endpoints:
        notes = endpoints.notes(inputs or (), reading, table=table, query=query) if text is None else GivenText(text)
        settings = Settings(
            model=model,
            scheme=scheme,
            keep_spans=keep_spans,
            rules=RuleFile.read(rules),
            vocabulary=Vocabularies.read(vocabulary, say),
        )
        writing = WriteOptions(
            format=to,
            rows=None if rows is None else checked_kind(rows, settings.chosen_scheme),
            scheme=settings.chosen_scheme,
            fold_details=fold_details,
            keep_columns=tuple(keep_columns or ()),
            model=settings.bundle.fingerprint,
            notice=messages.notice,
        )
        store = endpoints.store(output, writing, table=output_table)
        if resume and store is None:
            raise InputError("--resume needs the file, folder or database that the job was writing (-o)")
        feed = endpoints.enter_context(closing(requiring_columns(notes, writing.keep_columns)))
        progress = JobProgress(tally, notes.count)
        # Results that go to the screen show the progress themselves.
        with nullcontext() if output is None and sys.stdout.isatty() else progress.showing():
            if store is None:
                with closing(tag_in_order(feed, settings, workers)) as items:
                    _stream(tally.count(items), None if output is None else Path(output), writing)
            else:
                try:
                    run_job(
                        feed,
                        settings,
                        store,
                        tally,
                        fingerprint=notes.fingerprint(),
                        workers=workers,
                        resume=resume,
                        notice=messages.notice,
                    )
                except (ClinspanError, OSError, KeyboardInterrupt):
                    if tally.stored:
                        say(f"stopped with {tally.stored:,} of the notes stored; add --resume to go on from there")
                    raise
    if output is not None or progress.was_shown:
        say(progress.summary())
    raise typer.Exit(messages.status)


def _stream(items: Iterable[Item], output: Path | None, writing: WriteOptions) -> None:
    from clinspan.io.writing import write_documents

    documents = (item.record for item in items if isinstance(item.record, Document))
    first = list(islice(documents, 1))  # not even a header goes out if the input is unreadable
    if output is None and writing.format is None and writing.scheme and sys.stdout.isatty():
        from rich.console import Console

        from clinspan.views.rows import show_rows
        from clinspan.views.terminal import show

        if writing.rows:
            show_rows(chain(first, documents), writing, Console())
        else:
            show(chain(first, documents), writing.scheme, Console())
    else:
        write_documents(chain(first, documents), output, writing)
