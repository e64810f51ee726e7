from collections import Counter
from itertools import islice

import pytest
import torch

from clinspan.training.pretraining import corpus as corpora
from clinspan.training.pretraining import elmo, flair, masked
from clinspan.training.pretraining.corpus import spooled
from clinspan.training.pretraining.objective import Passages
from clinspan.training.pretraining.settings import choose_settings

NUMBERED = [f"w{number:05}" for number in range(7000)]


@pytest.fixture
def corpus(tmp_path):
    with spooled([" ".join(NUMBERED)], tmp_path) as spools:
        yield spools


def every_word(spool):
    return list(islice(spool.words_from(0), spool.tokens))


def test_each_token_is_either_learned_from_or_held_out(corpus, tmp_path):
    train, held_out = every_word(corpus.train), every_word(corpus.held_out)
    assert sorted(train + held_out) == sorted([*NUMBERED, "\n\n"])
    assert max(held_out) > "w06000"
    assert corpus.words.keys() == set(train)
    assert not list(tmp_path.iterdir())


def test_reading_starts_at_a_whole_word_from_any_byte(tmp_path):
    words = ["\u00e9t\u00e9", "\u767a\u71b1", "x"] * 4
    with spooled([" ".join(words)], tmp_path) as corpus:
        firsts = [next(corpus.train.words_from(offset)) for offset in range(corpus.train.size)]
    assert firsts[:15] == [words[0], *[words[1]] * 6, *[words[2]] * 7, words[0]]
    assert firsts[-1] == words[0]


def test_the_word_counts_stay_bounded_and_keep_the_frequent(tmp_path, monkeypatch):
    monkeypatch.setattr(corpora, "_MAX_COUNTED_WORDS", 500)
    with spooled([" the ".join(NUMBERED)], tmp_path) as corpus:
        assert len(corpus.words) <= 500
        assert corpus.words["the"] == every_word(corpus.train).count("the")


def test_one_pass_reads_all_the_text_about_once(corpus):
    passages = Passages(corpus.train, elmo.create(choose_settings("elmo", "small", ["hidden=4"]), corpus))
    read = Counter(word for index in range(passages.count) for word in passages[index])
    assert read.keys() == corpus.words.keys()
    assert read.total() < 1.02 * corpus.train.tokens


@pytest.mark.parametrize(("kind", "module"), [("flair", flair), ("elmo", elmo)])
def test_no_prediction_sees_its_target_or_beyond(kind, module, tmp_path):
    """Changing a passage's middle changes neither direction's losses before it gets there."""
    settings = choose_settings(kind, "small", ["hidden=8", "sequence=5", "segments=1"])
    passages = [list("abcde"), list("abxde")] if kind == "elmo" else [["abcde"], ["abxde"]]
    with spooled(["a b c d e x " * 5], tmp_path) as corpus:
        objective = module.create(settings, corpus)
    [(inputs, targets)] = objective.steps(passages)
    targets = targets[:, [0, 0]]
    losses = objective((inputs, targets), None)[0].view(2, 2, 5)  # [direction, passage, place]
    differs = (losses[:, 0] - losses[:, 1]).abs() > 1e-6
    assert differs.tolist() == [[False, False, False, True, True]] * 2


def test_words_are_masked_whole(corpus, tiny_transformer):
    objective = masked.create(choose_settings("masked", "small", [f"transformer={tiny_transformer}"]), corpus)
    words = objective.passage(corpus.train.words_from(0))
    torch.manual_seed(0)
    [(inputs, _, chosen, ids)] = objective.steps([words] * 50)
    assert not chosen[:, [0, -1]].any()
    assert inputs[~chosen].equal(ids[~chosen])
    by_word = chosen[:, 1:-1].view(50, len(words), 6)  # each word is six pieces
    assert by_word.any(2).equal(by_word.all(2))
    assert by_word.float().mean() == pytest.approx(0.15, abs=0.02)
    assert (inputs[chosen] == objective.tokenizer.mask_token_id).float().mean() == pytest.approx(0.8, abs=0.1)


def test_the_paper_sizes(corpus):
    corpus.characters = Counter(map(chr, range(300)))
    with torch.device("meta"):
        characters = flair.create(choose_settings("flair", "paper"), corpus)
        words = elmo.create(choose_settings("elmo", "paper"), corpus)
    assert round(sum(weight.numel() for weight in characters.groups()[0]["params"]) / 1e6, 1) == 18.2
    assert round(sum(weight.numel() for weight in words.lm.parameters()) / 1e6, 1) == 28.0
