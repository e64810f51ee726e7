"""clinspan evaluate"""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from clinspan.cli import options
from clinspan.cli.messages import Messages
from clinspan.document import Document
from clinspan.errors import InputError, RecordError
from clinspan.scheme import Scheme

if TYPE_CHECKING:
    from clinspan.formats.base import Record
    from clinspan.recipe.conventions import Conventions


def evaluate(
    gold: Annotated[list[str], typer.Argument(metavar="GOLD...", help="Annotated files or folders.")],
    model: options.Model = None,
    predictions: Annotated[
        str | None, typer.Option("--predictions", metavar="FILE", help="Score this output in place of a model.")
    ] = None,
    scheme: options.SchemeName = None,
    keep_spans: options.KeepSpans = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    source_format: options.From = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Score a model, or a file of predictions, against gold annotations."""
    from rich.console import Console

    from clinspan.bundle import Bundle
    from clinspan.cli.score_tables import show_report
    from clinspan.evaluation.pairing import bare_spans, pair_by_id
    from clinspan.evaluation.report import score
    from clinspan.formats.base import ReadOptions
    from clinspan.formats.reading import read_records
    from clinspan.tagger import Tagger

    if model and predictions:
        raise InputError("give --model or --predictions, not both")
    messages = Messages()
    bundle = Bundle.open(model)
    labels = bundle.manifest.scheme(scheme)
    records = read_records(gold, ReadOptions(format=source_format, encoding=encoding, notice=messages.notice))
    documents = _gold(records, bundle.manifest.recipe.conventions(labels.name), messages)
    used = Scheme.of("custom", documents)
    foreign = [label for label in used.labels if label not in labels.labels]
    if predictions:
        found = _sound(read_records([predictions], ReadOptions(notice=messages.notice)), messages)
        pairs = pair_by_id(documents, found, messages.notice)
        labels = used if scheme is None and len(foreign) == len(used.labels) else labels
    else:
        if foreign and not keep_spans:
            messages.notice(
                f"the scheme '{labels.name}' lacks gold labels, which count as missed: {', '.join(foreign)}"
            )
        tagger = Tagger(bundle, scheme=scheme)
        pairs = [(document, tagger(bare_spans(document), keep_spans=keep_spans)) for document in documents]
    report = score(pairs, labels) | {"keep_spans": keep_spans}
    if as_json:
        print(json.dumps(report, indent=1))
    else:
        show_report(report, Console())
    raise typer.Exit(messages.status)


def _gold(records: Iterable[Record], conventions: Conventions, messages: Messages) -> list[Document]:
    read = _sound(records, messages)
    documents = [conventions.apply(document) for document in read]
    if dropped := sum(
        len(before.entities) - len(after.entities) for before, after in zip(read, documents, strict=True)
    ):
        messages.notice(f"gold spans with labels that the scheme's recipe leaves out are not scored: {dropped}")
    if not any(document.entities for document in documents):
        raise InputError("the gold has no annotated spans to score against")
    return documents


def _sound(records: Iterable[Record], messages: Messages) -> list[Document]:
    documents = []
    for record in records:
        if isinstance(record, RecordError):
            messages.failure(record)
            continue
        try:
            record.check_length()
            record.check_offsets()
            documents.append(record)
        except RecordError as error:
            messages.failure(RecordError(f"id {record.id}: {error}"))
    return documents
