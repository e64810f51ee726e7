"""clinspan pretrain"""

from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from clinspan.cli import options
from clinspan.cli.messages import Messages, say
from clinspan.core.document import Document
from clinspan.core.errors import InputError, needs_extra

app = typer.Typer(
    name="pretrain", help="Train a language model on unlabelled text.", no_args_is_help=True, rich_markup_mode=None
)

Inputs = Annotated[list[str], typer.Argument(metavar="TEXT...", help="Whatever 'clinspan tag' reads.")]
_SMALL_MINUTES = 60


class Size(StrEnum):
    small = "small"
    paper = "paper"


def _command(kind: str) -> Callable[..., None]:
    def command(
        inputs: Inputs,
        output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write or resume.")],
        size: Annotated[Size, typer.Option(case_sensitive=False, help="small suits a CPU, paper a GPU.")] = Size.small,
        minutes: Annotated[
            float | None,
            typer.Option(
                metavar="N", help=f"Stop after training this long. With no limit, small has {_SMALL_MINUTES}."
            ),
        ] = None,
        tokens: Annotated[
            int | None, typer.Option(metavar="N", min=1, help="Stop once the model has read this many tokens in all.")
        ] = None,
        overrides: Annotated[
            list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override one of the size's settings.")
        ] = None,
        source_format: options.From = None,
        encoding: options.Encoding = "utf-8",
        text_column: options.TextColumn = None,
        id_column: options.IdColumn = None,
    ) -> None:
        from clinspan.io.base import ReadOptions
        from clinspan.io.reading import find_sources, read_sources
        from clinspan.training.pretraining.settings import choose_settings

        if minutes is not None and not minutes > 0:
            raise InputError("--minutes must be more than 0")
        if size == Size.small and minutes is None and tokens is None:
            minutes = _SMALL_MINUTES
        settings = choose_settings(kind, size, overrides or ())
        messages = Messages()
        reading = ReadOptions(
            annotations=False,
            notice=messages.notice,
            format=source_format,
            encoding=encoding,
            text_column=text_column,
            id_column=id_column,
        )
        # The run's folder may lie inside a folder of notes.
        sources = [
            (source, entry)
            for source, entry in find_sources(inputs, reading)
            if not (source.path and source.path.resolve().is_relative_to(output.resolve()))
        ]
        with needs_extra("train", "pretraining"):
            from clinspan.training.pretraining.run import Limits, pretrain

        texts = (document.text for document in messages.documents(read_sources(sources, reading)))
        pretrain(kind, texts, output, settings, Limits(minutes, tokens), say)
        raise typer.Exit(messages.status)

    return command


for _kind, _summary in (
    ("flair", "Train forward and backward character language models."),
    ("elmo", "Train a bidirectional word language model that reads characters."),
    ("masked", "Go on training a transformer, with whole words masked; --set transformer=NAME chooses it."),
):
    app.command(_kind, help=f"{_summary}\n\nThe same command resumes. A model trained on notes is patient data.")(
        _command(_kind)
    )


@app.command()
def select(
    inputs: Inputs,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write; the name tells the format.")],
    keywords: Annotated[
        list[str] | None,
        typer.Option("--keyword", metavar="WORDS", help="May be repeated. By default: case report, clinical report."),
    ] = None,
    source_format: options.From = None,
    encoding: options.Encoding = "utf-8",
    text_column: options.TextColumn = None,
) -> None:
    """Keep the PMC articles, or other documents, that match a keyword."""
    from clinspan.io.base import ReadOptions, WriteOptions
    from clinspan.io.reading import find_sources, read_sources
    from clinspan.io.writing import check_output, output_format, write_documents
    from clinspan.training.pretraining.selection import CASE_REPORTS, Keywords

    wanted, messages = Keywords(keywords or CASE_REPORTS), Messages()
    reading = ReadOptions(format=source_format, encoding=encoding, text_column=text_column, notice=messages.notice)
    sources = find_sources(inputs, reading)
    check_output(output, output_format(output, None), (source.path for source, _ in sources))

    def selected() -> Iterator[Document]:
        seen = kept = words = 0
        for document in messages.documents(read_sources(sources, reading)):
            seen += 1
            if wanted.match(document):
                kept, words = kept + 1, words + len(document.text.split())
                yield document
        if not kept:
            raise InputError(f"none of {seen:,} documents matches: {', '.join(keywords or CASE_REPORTS)}")
        say(f"kept {kept:,} of {seen:,} documents, with {words:,} words")

    write_documents(selected(), output, WriteOptions(notice=messages.notice))
    raise typer.Exit(messages.status)
