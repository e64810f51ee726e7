"""The command line. Each command has a module, which imports its heavy libraries only when it runs."""

import os
from typing import Annotated

import typer

from clinspan.cli import codes, cohort, convert, ending, evaluate, experiment, pretrain, serve, tag, train
from clinspan.core.version import __version__

# A traceback with its local variables would show note text.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(tag.tag)
app.command()(cohort.cohort)
app.command()(evaluate.evaluate)
app.command()(train.train)
app.add_typer(pretrain.app, name="pretrain")
app.command()(convert.convert)
app.command()(codes.codes)
app.command()(serve.serve)
app.command()(experiment.experiment)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"clinspan {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find problems, tests, medications and procedures in clinical notes, with the status of each."""


def main(arguments: list[str] | None = None) -> None:
    # NumPy's products are small here, and its other threads would only spin. It reads this as it is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    ending.run(lambda: app(arguments, prog_name="clinspan"))
