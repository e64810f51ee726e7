"""clinspan train"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clinspan.cli import options
from clinspan.cli.messages import Messages, say
from clinspan.core.errors import InputError, needs_extra

if TYPE_CHECKING:
    from clinspan.model.bundle import Manifest

NEW_SCHEME = "custom"


def train(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The model folder to write.")],
    recipe_name: Annotated[
        str | None,
        typer.Argument(
            metavar="[RECIPE]", help="A TOML file or a shipped recipe's name. Without one, a model is fine-tuned."
        ),
    ] = None,
    train_paths: Annotated[
        list[str] | None,
        typer.Option(
            "--train", metavar="[SCHEME=]PATH", help="Annotated files or folders to learn from; may be repeated."
        ),
    ] = None,
    dev_paths: Annotated[
        list[str] | None,
        typer.Option(
            "--dev", metavar="[SCHEME=]PATH", help="Annotated data that chooses the best epoch and calibrates scores."
        ),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a recipe's value by its dotted key."),
    ] = None,
    model: options.Model = None,
    teacher_path: Annotated[
        Path | None, typer.Option("--teacher", metavar="DIR", help="A model whose answers the recipe's is to learn.")
    ] = None,
    text_paths: Annotated[
        list[str] | None,
        typer.Option("--text", metavar="[SCHEME=]PATH", help="Notes for the teacher to read; may be repeated."),
    ] = None,
    text_column: options.TextColumn = None,
    scheme: Annotated[
        str | None, typer.Option("--scheme", metavar="NAME", help="The scheme of paths that name none.")
    ] = None,
    source_format: options.From = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Train a model, or fine-tune one on your annotations. After an interruption, the same command resumes.

    With both a recipe and --model, the recipe is trained from that model's weights. With --teacher, it is distilled.
    """
    from rich.console import Console

    from clinspan.io.base import ReadOptions
    from clinspan.io.reading import read_documents, without_unreviewed
    from clinspan.model.bundle import Bundle
    from clinspan.model.recipe import load_recipe

    if text_paths and not teacher_path:
        raise InputError("--text needs --teacher; annotated notes go with --train")
    if teacher_path and not recipe_name:
        raise InputError("--teacher needs a recipe for the student, such as: clinspan train fast --teacher ...")
    if not (train_paths or text_paths):
        raise InputError("name the data: --train, or with a teacher --text")
    train_paths, teacher = train_paths or [], Bundle.open(teacher_path) if teacher_path else None
    recipe = load_recipe(recipe_name, overrides or ()) if recipe_name else None
    wanted = any(override.partition("=")[0].strip() == "transformer" for override in overrides or ())
    if recipe and wanted and all(config.kind != "transformer" for config in recipe.embeddings.values()):
        say("the recipe has no transformer, so --set transformer does nothing")
    with needs_extra("train", "training"):
        from clinspan.training import finetune, run
        from clinspan.training.monitor import Monitor

    reading = ReadOptions(format=source_format, encoding=encoding, text_column=text_column, notice=Messages().notice)
    data: dict[str, run.Splits] = defaultdict(run.Splits)
    for name, path in map(_split, train_paths):
        data[name].train += without_unreviewed(read_documents([path], reading), reading.notice)
        data[name].sources.append(Path(path).name)
    for name, path in map(_split, dev_paths or ()):
        data[name].dev += without_unreviewed(read_documents([path], reading), reading.notice)
    base, start = None, Bundle.open(model) if recipe and model else None
    for name, path in map(_split, text_paths or ()):
        data[name].text += read_documents([path], reading)
        data[name].sources.append(Path(path).name)
    if teacher:
        scheme = scheme or teacher.manifest.default_scheme
    if recipe is None:
        base = Bundle.open(model)
        recipe = finetune.fine_tuning_recipe(base.manifest, overrides or ())
        taken = {own.name for own in base.manifest.schemes}
        free = next(
            name for name in (NEW_SCHEME, *(f"{NEW_SCHEME}-{n + 2}" for n in range(len(taken)))) if name not in taken
        )
        known = finetune.covering_scheme(base.manifest, data[""].train) if "" in data else None
        scheme = scheme or known or free
    scheme = scheme or next(iter(recipe.schemes), NEW_SCHEME)
    if "" in data and scheme in data:
        raise InputError(f"some paths name the scheme '{scheme}' and some imply it: write {scheme}= before all of them")
    named = {name or scheme: splits for name, splits in data.items()}
    manifest = run.train(recipe, named, output, Monitor(Console(stderr=True)), base, start=start, teacher=teacher)
    for remark in _remarks(manifest, output):
        say(remark)
    for name, scores in manifest.scores.items():
        listed = ", ".join(f"{measure} {value:.1f}" for measure, value in scores["dev"].items())
        say(f"{name}: dev F1 of the saved model: {listed}")
    say(f"saved {output}; tag with: clinspan tag --model {output} INPUT")
    for name, scores in manifest.scores.items():
        if tally := scores.get("corrections"):
            say(
                f"{name}: the saved model reproduces {tally['reproduced']:,} of the {tally['made']:,} corrections "
                f"in the training notes; mistakes there that the original did not make: {tally['broken']:,}"
            )


def _remarks(manifest: "Manifest", folder: Path) -> Iterator[str]:
    """Whatever in the saved model may not be as its user expects."""
    from clinspan.model.bundle import GRAPH
    from clinspan.nn.quantize import int8_share

    for scheme in manifest.schemes:
        if notice := scheme.unknown_values():
            yield f"{scheme.name}: {notice}"
        for attribute in scheme.attributes:
            if len(attribute.values) == 1 and scheme.default(attribute.name) is None:
                yield (
                    f"{scheme.name}: the corpus has only {attribute.name}={attribute.values[0]}, so every span gets "
                    f"it; give the other spans a value with --set schemes.{scheme.name}.defaults.{attribute.name}=VALUE"
                )
    if manifest.recipe.export == "int8" and GRAPH in manifest.files and (share := int8_share(folder / GRAPH)) < 0.5:
        yield f"only {share:.0%} of the weights are in int8: small matrices and those of an LSTM stay in float"


def _split(argument: str) -> tuple[str, str]:
    """The scheme, which may be empty, and the path."""
    name, equals, path = argument.partition("=")
    return (name, path) if equals and not Path(argument).exists() else ("", argument)
