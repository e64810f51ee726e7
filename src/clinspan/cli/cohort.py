"""clinspan cohort"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from clinspan.cli import options
from clinspan.cli.messages import Messages, say
from clinspan.core.document import Document
from clinspan.core.errors import InputError, RecordError, needs_extra, with_id

if TYPE_CHECKING:
    from clinspan.cohort.definition import Definition
    from clinspan.cohort.intake import Intake, Note
    from clinspan.cohort.patients import Cohort
    from clinspan.jobs.job import Tally
    from clinspan.jobs.notes import Notes
    from clinspan.pipeline.settings import Settings

_TABLE = "cohort_patients"
"""OMOP has a table COHORT of its own."""


def cohort(
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="Notes or tagged documents: files, folders or a database URL."),
    ],
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="OUT", help="A table, an .html page for review, or a database URL."),
    ] = None,
    has: Annotated[
        list[str] | None,
        Option("--has", metavar="TERM", help='A name or a code, with all below it, or a threshold: "LVEF < 40 %".'),
    ] = None,
    lacks: Annotated[
        list[str] | None, Option("--lacks", metavar="TERM", help="What no note may say that the patient has.")
    ] = None,
    define: Annotated[
        str | None, Option("--define", metavar="FILE", help="A TOML definition, or type-2-diabetes, hfref or smoking.")
    ] = None,
    patient_column: Annotated[
        str | None, Option("--patient-column", metavar="C", help="The column or field with the patient's id.")
    ] = None,
    date_column: Annotated[
        str | None, Option("--date-column", metavar="C", help="The column or field with the note's date.")
    ] = None,
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="Whether 1/2/2024 is in February or in January.")
    ] = None,
    to: options.To = None,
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
    table: options.Table = None,
    query: options.Query = None,
    output_table: Annotated[
        str | None, Option("--output-table", metavar="NAME", help=f"The table to fill; by default {_TABLE}.")
    ] = None,
    workers: options.Workers = None,
) -> None:
    """Find the patients who meet some criteria, with the evidence. Without -o, a pipe gets CSV."""
    from clinspan.cohort import definition as definitions
    from clinspan.cohort.intake import Intake
    from clinspan.cohort.patients import Cohort
    from clinspan.io.base import STANDARD_STREAM, ReadOptions
    from clinspan.jobs.endpoints import Endpoints
    from clinspan.jobs.job import Tally
    from clinspan.jobs.workers import usable_cores
    from clinspan.pipeline.rules.file import RuleFile
    from clinspan.pipeline.settings import Settings
    from clinspan.pipeline.vocabularies import Vocabularies, terminology_of
    from clinspan.text.sections.names import lexicon

    messages = Messages()
    settings = Settings(
        model=model,
        scheme=scheme,
        keep_spans=keep_spans,
        rules=RuleFile.read(rules),
        vocabulary=Vocabularies.read(vocabulary, say),
    )
    terminology = terminology_of(settings.vocabulary)
    definition = definitions.define(
        define,
        has or (),
        lacks or (),
        terminology=terminology,
        labels=[*settings.chosen_scheme.labels, *(settings.rules.parse()[0] if settings.rules else ())],
        sections=lexicon().names,
    )
    for name, lines in definition.describe(terminology).items():
        for line in lines:
            say(f"{name}: {line}")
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
    intake = Intake(
        patient_column=patient_column,
        date_column=date_column,
        id_column=id_column,
        day_first=day_first,
        needs_dates=any(criterion.since or criterion.until for criterion in definition.criteria),
        orders_by_date=any(criterion.latest for criterion in definition.criteria),
        notice=messages.notice,
    )
    tally = Tally(messages.failure)
    with Endpoints() as endpoints:
        notes = endpoints.notes(inputs, reading, table=table, query=query)
        output = None if output == STANDARD_STREAM else output
        write, kept = _writer(definition, output, to, output_table, endpoints.files, messages)
        found = Cohort(definition, settings.chosen_scheme, terminology, quotes=kept)
        _gather(notes, intake, found, settings, workers or usable_cores(), tally)
    remarks = [*intake.remarks(), *found.remarks()]
    if tally.failed:
        remarks.append(f"records that failed, and whose evidence is missing: {tally.failed:,}")
    for remark in remarks:
        messages.notice(remark)
    if not tally.notes and (tally.failed or remarks):
        raise InputError("no record of the input could be used, so nothing was written")
    write(found, remarks)
    counts = found.counts()
    for step, remaining in zip(definition.steps, counts.remaining, strict=True) if len(definition.steps) > 1 else ():
        say(f"after {step}: {remaining:,}")
    say(f"in the cohort: {counts.remaining[-1]:,} of {counts.patients:,} patients, from {counts.notes:,} notes")
    raise typer.Exit(messages.status)


def _writer(
    definition: Definition,
    output: str | None,
    to: str | None,
    output_table: str | None,
    inputs: Sequence[Path | None],
    messages: Messages,
) -> tuple[Callable[[Cohort, list[str]], None], int]:
    """What writes a cohort and the remarks on it, and the number of quotes that it has room for."""
    from rich.console import Console

    from clinspan.cohort import page, table
    from clinspan.cohort.output import PAGE, checked_format, show, write
    from clinspan.jobs.database import is_database

    columns = table.columns(definition)
    if output is not None and is_database(output):
        if to:
            raise InputError("a database gets a plain table: leave out --to")
        with needs_extra("sql", "a database"):
            from clinspan.jobs.database.whole_table import WholeTable
        target = WholeTable(output, output_table or _TABLE, columns)
        return lambda found, _: target.write(lambda: table.rows(found)), 1
    if output_table:
        raise InputError("--output-table needs a database as the output (-o)")
    if output is None and to is None and sys.stdout.isatty():
        return lambda found, _: show(found, Console()), 1
    path = None if output is None else Path(output)
    name = checked_format(path, to, inputs)
    return lambda found, remarks: write(found, path, name, remarks, messages.notice), page.QUOTES if name == PAGE else 1


def _gather(feed: Notes, intake: Intake, found: Cohort, settings: Settings, workers: int, tally: Tally) -> None:
    """Tagged documents go straight to their patients, so that no model is loaded unless a note needs one."""
    from clinspan.cli.progress import JobProgress
    from clinspan.jobs.notes import Item
    from clinspan.jobs.workers import tag_in_order

    waiting: deque[Note] = deque()

    def fail(error: RecordError) -> None:
        tally.failed += 1
        tally.failure(error)

    def documents() -> Iterator[tuple[str, Document]]:
        for item in filter(None, feed):
            if isinstance(item.record, RecordError):
                fail(item.record)
            elif item.record is not None:
                yield item.where, item.record

    def add(note: Note) -> None:
        try:
            found.add(note)
            tally.notes += 1
        except RecordError as error:
            fail(RecordError(f"{with_id(note.where, note.document.id)}: {error}"))

    def untagged() -> Iterator[Item]:
        for note in intake(documents()):
            found.enrol(note)
            if (note.document.entities or note.document.sections is not None) and not settings.keep_spans:
                if settings.rules:
                    intake.notice("--rules do not change documents that are tagged already, unless with --keep-spans")
                add(note)
            else:
                waiting.append(note)
                yield Item(note.where, note.document)

    # Counting reads the input once more, which for tagged documents would double the work.
    progress = JobProgress(tally, lambda: feed.count() if waiting else None)
    with progress.showing(), closing(tag_in_order(untagged(), settings, workers)) as items:
        for item in items:
            note = waiting.popleft()
            if isinstance(item.record, Document):
                note.document = item.record
                add(note)
            elif item.record is not None:
                fail(item.record)
