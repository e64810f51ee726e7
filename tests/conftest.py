import os
import string
from dataclasses import dataclass

import pytest
from helpers import toy_notes, write_jsonl

import clinspan
from clinspan.cli import main

# Fixtures that the tests of several packages share.
pytest_plugins = ["fixtures.browser", "fixtures.files", "fixtures.jobs", "fixtures.published", "fixtures.vocabularies"]

# Tiny networks gain nothing from threads, and test processes run side by side.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Runs the command line in this process. An error that it does not handle fails the test."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Result(stop.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def tagger():
    return clinspan.load()


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("corpus") / "toy.jsonl", toy_notes())


@pytest.fixture(scope="session")
def tiny_transformer(tmp_path_factory):
    """The folder of an untrained one-layer BERT, so that no test needs a model hub."""
    import torch
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    folder = tmp_path_factory.mktemp("transformer")
    words = sorted({word.strip(".").lower() for note in toy_notes() for word in note.text.split()})
    letters = [prefix + letter for letter in string.ascii_letters + string.digits for prefix in ("", "##")]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *".,:?\u00b6\u00a7", *words, *letters]
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(pieces), hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64
    )
    BertForMaskedLM(config).save_pretrained(folder)
    return folder
