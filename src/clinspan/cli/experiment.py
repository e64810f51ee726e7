"""clinspan experiment"""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

import typer

from clinspan.cli.messages import say
from clinspan.core.errors import InputError, needs_extra, suggest


def experiment(
    plan_path: Annotated[Path, typer.Argument(metavar="PLAN", help="A TOML file of corpora, systems and tables.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder of results.")],
    data: Annotated[
        Path | None,
        typer.Option(
            "--data", metavar="DIR", help="The folder of the plan's corpora. Without it, only the tables are rewritten."
        ),
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a value in every recipe.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            "--only", metavar="PATTERN", help="Do only the runs whose CORPUS/SYSTEM matches; may be repeated."
        ),
    ] = None,
    keep_models: Annotated[bool, typer.Option("--keep-models", help="Keep each model beside its result.")] = False,
) -> None:
    """Train and score the systems of a plan, and write its tables. After an interruption, the same command resumes."""
    from rich.console import Console

    from clinspan.experiments.plan import load_plan
    from clinspan.experiments.results import Results
    from clinspan.experiments.tables import FILE, write_tables

    plan, results = load_plan(plan_path), Results(output)
    if plan.plots:
        with needs_extra("experiments", "a plan with plots"):
            from clinspan.experiments.plots import write_plot
    rows = {run: f"{run.corpus}/{run.system}" for run in plan.runs()}
    for pattern in only or ():
        if not any(fnmatchcase(row, pattern) for row in rows.values()):
            raise InputError(f"--only {pattern}: no run matches; {suggest(pattern, dict.fromkeys(rows.values()))}")
    if data is not None:
        with needs_extra("train", "running a plan"):
            from clinspan.experiments.runner import Runner

        runner = Runner(
            plan=plan,
            home=plan_path.parent,
            data=data,
            results=results,
            overrides=overrides or (),
            keep_models=keep_models,
            console=Console(stderr=True),
        )
        runner.do([run for run, row in rows.items() if any(fnmatchcase(row, pattern) for pattern in only or "*")])
    elif not any(results.path(run).exists() for run in rows):
        raise InputError(f"{output} has no results of this plan; to run it, name its corpora's folder with --data")
    write_tables(plan, results)
    for plot in plan.plots:
        write_plot(plan, plot, results)
    say(f"wrote {output / FILE}")
