"""clinspan evaluate"""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clinspan.cli import options
from clinspan.cli.messages import Messages
from clinspan.core.document import Document
from clinspan.core.errors import InputError
from clinspan.core.scheme import Scheme

if TYPE_CHECKING:
    from clinspan.io.base import Record
    from clinspan.model.recipe.conventions import Conventions

_PAGE_SUFFIXES = (".html", ".htm")


def evaluate(
    gold: Annotated[list[str], typer.Argument(metavar="GOLD...", help="Annotated files or folders.")],
    model: options.Model = None,
    predictions: Annotated[
        str | None, typer.Option("--predictions", metavar="FILE", help="Score this output in place of a model.")
    ] = None,
    scheme: options.SchemeName = None,
    rules: options.Rules = None,
    keep_spans: options.KeepSpans = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Also write a page with the errors in context (.html), or the scores (.json)."
        ),
    ] = None,
    source_format: options.From = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Score a model, or a file of predictions, against gold annotations."""
    from rich.console import Console

    from clinspan.cli.score_tables import show_report
    from clinspan.core.atomic import replacing
    from clinspan.evaluation.pairing import bare_spans, pair_by_id
    from clinspan.evaluation.report import score
    from clinspan.io.base import ReadOptions
    from clinspan.io.reading import find_sources, read_sources
    from clinspan.pipeline.rules.file import RuleFile
    from clinspan.pipeline.settings import Settings
    from clinspan.pipeline.tagger import Tagger
    from clinspan.views.evaluation import evaluation_page

    if (model or rules) and predictions:
        raise InputError(f"give {'--model' if model else '--rules'} or --predictions, not both")
    messages = Messages()
    reading = ReadOptions(format=source_format, encoding=encoding, notice=messages.notice)
    native = ReadOptions(notice=messages.notice)
    sources, predicted = find_sources(gold, reading), find_sources([predictions] if predictions else [], native)
    if output:
        _check_output(output, (source.path for source, _ in sources + predicted))
    settings = Settings(model=model, scheme=scheme, keep_spans=keep_spans, rules=RuleFile.read(rules))
    labels = settings.chosen_scheme
    conventions = settings.bundle.manifest.recipe.conventions(labels.name)
    documents = _gold(read_sources(sources, reading), conventions, messages)
    used = Scheme.of("custom", documents)
    foreign = [label for label in used.labels if label not in labels.labels]
    if predictions:
        found = messages.sound_documents(read_sources(predicted, native))
        pairs = pair_by_id(documents, found, messages.notice)
        labels = used if scheme is None and len(foreign) == len(used.labels) else labels
    else:
        if foreign and not keep_spans:
            messages.notice(
                f"the scheme '{labels.name}' lacks gold labels, which count as missed: {', '.join(foreign)}"
            )
        tagger = Tagger(settings)
        pairs = [(document, tagger(bare_spans(document))) for document in documents]
    report = score(pairs, labels) | {"keep_spans": keep_spans}
    as_text = json.dumps(report, indent=1)
    if output:
        is_page = output.suffix.lower() in _PAGE_SUFFIXES
        with replacing(output) as draft:
            draft.write_bytes(evaluation_page(report, pairs, labels) if is_page else f"{as_text}\n".encode())
    if as_json:
        print(as_text)
    else:
        show_report(report, Console())
    raise typer.Exit(messages.status)


def _check_output(output: Path, inputs: Iterable[Path | None]) -> None:
    from clinspan.io.formats import FORMATS
    from clinspan.io.writing import check_output

    if output.suffix.lower() not in (*_PAGE_SUFFIXES, ".json"):
        raise InputError(f"{output}: name the output .html for a page or .json for the scores")
    if output.exists() and not output.is_file():
        raise InputError(f"{output} exists and is not a file: name another output")
    check_output(output, FORMATS["html"], inputs)


def _gold(records: Iterable[Record], conventions: Conventions, messages: Messages) -> list[Document]:
    from clinspan.io.reading import without_unreviewed

    read = without_unreviewed(messages.sound_documents(records), messages.notice)
    documents = [conventions.apply(document) for document in read]
    if dropped := sum(
        len(before.entities) - len(after.entities) for before, after in zip(read, documents, strict=True)
    ):
        messages.notice(f"gold spans with labels that the scheme's recipe leaves out are not scored: {dropped}")
    if not any(document.entities for document in documents):
        raise InputError("the gold has no annotated spans to score against")
    return documents
