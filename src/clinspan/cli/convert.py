"""clinspan convert"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clinspan.cli import options
from clinspan.cli.messages import Messages, say
from clinspan.core.document import Document, Entity
from clinspan.core.errors import InputError
from clinspan.core.scheme import Scheme

if TYPE_CHECKING:
    from clinspan.io.base import WriteOptions

_SAMPLE = 1000
"""The documents that tell which of a model's schemes the annotations follow."""


def convert(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Files or folders in any format; - is standard input.")
    ],
    output: options.Output = None,
    to: options.To = None,
    rows: options.Rows = None,
    fold_details: options.FoldDetails = False,
    source_format: options.From = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    line_column: options.LineColumn = None,
    join_with: options.JoinWith = None,
    quotes: options.Quotes = None,
    keep_columns: options.KeepColumns = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="DIR", help="The model whose scheme decides `present`; it is not run."),
    ] = None,
    scheme: options.SchemeName = None,
    vocabulary: Annotated[
        list[Path] | None,
        typer.Option("--vocabulary", metavar="PATH", help="Code the spans again, with your table or Athena folder."),
    ] = None,
    output_table: options.OutputTable = None,
    resume: options.Resume = False,
) -> None:
    """Write notes and their annotations in another format, and say what that format cannot hold."""
    from clinspan.io.base import STANDARD_STREAM, ReadOptions, WriteOptions
    from clinspan.io.reading import find_sources, input_files, read_sources
    from clinspan.io.tables.rows import row_kind
    from clinspan.io.writing import check_output, output_format, write_documents
    from clinspan.jobs.database import is_database

    messages = Messages()
    reading = ReadOptions(
        format=source_format,
        encoding=encoding,
        text_column=text_column,
        id_column=id_column,
        line_column=line_column,
        join_with=join_with,
        quotes=quotes,
        notice=messages.notice,
    )
    sources = find_sources(inputs, reading)
    database = output if output is not None and is_database(output) else None
    path = None if output is None or output == STANDARD_STREAM else Path(output)
    rows = None if rows is None else row_kind(rows)
    entry = None if database else output_format(path, to, rows)
    if entry:
        if output_table or resume:
            raise InputError("--output-table and --resume need a database as the output (-o)")
        check_output(path, entry, input_files(sources))
    needs_scheme = entry is None or entry.needs_scheme

    documents = messages.sound_documents(read_sources(sources, reading))
    if vocabulary:
        from clinspan.pipeline.codes import CodeStage
        from clinspan.pipeline.vocabularies import Vocabularies, terminology_of

        documents = map(CodeStage(terminology_of(Vocabularies.read(vocabulary, say))).coded, documents)
    sample = list(islice(documents, _SAMPLE if needs_scheme else 1))
    if messages.failures and not sample:
        raise InputError("no document could be read, so nothing was written")
    if not sample:
        messages.notice("the input has no documents")
    if needs_scheme:
        _require_columns(sample, keep_columns or ())
        documents, chosen = _with_scheme(sample, documents, model, scheme)
    else:
        documents, chosen = chain(sample, documents), None
    writing = WriteOptions(
        format=to,
        rows=rows,
        fold_details=fold_details,
        scheme=chosen,
        keep_columns=tuple(keep_columns or ()),
        notice=messages.notice,
    )
    if database:
        _store(documents, database, writing, messages, table=output_table, resume=resume)
    elif entry:
        writing.check_folding(entry.name)
        write_documents(documents, path, writing)
    raise typer.Exit(messages.status)


def _store(
    documents: Iterable[Document],
    url: str,
    writing: WriteOptions,
    messages: Messages,
    *,
    table: str | None,
    resume: bool,
) -> None:
    from clinspan.jobs.endpoints import Endpoints
    from clinspan.jobs.job import Tally, store_documents

    tally = Tally(messages.failure)
    with Endpoints() as endpoints:
        store_documents(documents, endpoints.table_store(url, writing, table), tally, resume=resume)
    if tally.skipped:
        messages.notice(f"notes that were passed over, since the table has them: {tally.skipped:,}")


def _require_columns(sample: list[Document], columns: Iterable[str]) -> None:
    from clinspan.io.tables.columns import listing, matching

    fields = dict.fromkeys(name for document in sample for name in document.extra | document.meta)
    for column in columns if sample else ():
        if not matching(fields, column):
            raise InputError(f"the input has no column '{column}' to keep; {listing(fields)}")


def _with_scheme(
    sample: list[Document], documents: Iterator[Document], model: Path | None, name: str | None
) -> tuple[Iterator[Document], Scheme]:
    """The scheme that is named, or the model's first that fits, or else one that is drawn from the annotations."""
    from clinspan.model.bundle import read_manifest

    manifest = read_manifest(model)
    entities = [entity for document in sample for entity in document.entities]
    for scheme in [manifest.scheme(name), *manifest.schemes]:
        if name or all(entity.label in scheme.labels and _has_values(scheme, entity) for entity in entities):
            return chain(sample, documents), scheme
    everything = [*sample, *documents]
    return iter(everything), Scheme.of("custom", everything)


def _has_values(scheme: Scheme, entity: Entity) -> bool:
    values = {attribute.name: attribute.values for attribute in scheme.attributes}
    return all(value in values.get(name, ()) for name, value in entity.attributes.items())
