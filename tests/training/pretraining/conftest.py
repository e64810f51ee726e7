import json
from random import Random

import pytest
from helpers import toy_notes, write_jsonl

SHAPES = {
    "flair": ["hidden=24", "dimension=8", "sequence=16", "segments=2", "batch=8", "learning_rate=0.02", "warmup=2"],
    "elmo": [
        *("hidden=16", "projection=8", "dimension=4", "letters=12", "filters=[[2,8],[3,8]]"),
        *("sequence=4", "segments=2", "batch=8", "learning_rate=0.02", "warmup=2"),
    ],
    "masked": ["sequence=24", "batch=4", "learning_rate=0.005", "warmup=2"],
}


@pytest.fixture(scope="session")
def notes(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("text") / "notes.jsonl", Random(0).choices(toy_notes(), k=400))


@pytest.fixture
def tiny(request):
    """The options that make a model of a kind tiny."""

    def options(kind):
        named = [f"transformer={request.getfixturevalue('tiny_transformer')}"] if kind == "masked" else []
        return [part for setting in SHAPES[kind] + named for part in ("--set", setting)]

    return options


@pytest.fixture
def pretrain(cli, tiny, notes):
    def run(kind, output, *options, text=notes):
        return cli("pretrain", kind, text, "-o", output, *tiny(kind), *options)

    return run


@pytest.fixture
def report():
    return lambda folder: json.loads((folder / "report.json").read_text())
