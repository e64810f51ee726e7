import gzip
import struct
from collections import Counter

import pytest
import torch

from clinspan.core.errors import ClinspanError
from clinspan.model.recipe.embeddings import VectorsConfig
from clinspan.nn.embeddings.vectors import create
from clinspan.nn.published.word_vectors import read_vectors

GLOVE = "fever 1 2\n\u00b5g -3 4e-1\n00 5 6\n".encode()
ROWS = {"fever": (1, 2), "\u00b5g": (-3, 0.4), "00": (5, 6)}
BINARY = b"3 2\n" + b"".join(word.encode() + b" " + struct.pack("<2f", *row) + b"\n" for word, row in ROWS.items())
SAME = {
    "glove.txt": GLOVE,
    "glove.txt.gz": gzip.compress(GLOVE, mtime=0),
    "word2vec.vec": b"3 2\n" + GLOVE.replace(b"\n", b" \n"),
    "word2vec.bin": BINARY,
    "windows.txt": b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n\r\n").replace(b" ", b"\t"),
    "repeated.txt": GLOVE + b"fever 9 9",
}
BAD = {
    "short.txt": (GLOVE + b"rash 1\n", "line 4: expected a word and 2 numbers"),
    "long.txt": (GLOVE + b"rash 1 2 3\n", "line 4: expected 2 numbers, found 3"),
    "wordless.txt": (GLOVE + b"1 2\n", "line 4: expected 2 numbers, found 1"),
    "nan.txt": (GLOVE + b"rash nan 2\n", "vector 4 holds a number that is not finite"),
    "commas.txt": (b"fever,1,2\n", "line 1"),
    "empty.txt": (b"\n", "no word vectors"),
    "cut.bin": (BINARY[:-4], "promises 3 vectors, but it holds 2"),
    "cut.txt.gz": (SAME["glove.txt.gz"][:-9], "cut short"),
    "binary.txt": (BINARY, r"named \.bin"),
    "missing.txt": (None, "no such file"),
}


def embed(words, corpus=(), **keys):
    featurizer, embedding = create(VectorsConfig(**keys), Counter(corpus))
    features = {name: torch.from_numpy(rows)[None] for name, rows in featurizer(words).items()}
    return embedding.eval().encode(features, None)[0], embedding


@pytest.fixture
def glove(tmp_path):
    (tmp_path / "glove.txt").write_bytes(GLOVE)
    return str(tmp_path / "glove.txt")


@pytest.mark.parametrize("name", SAME)
def test_every_layout_gives_the_same_vectors(name, tmp_path):
    (tmp_path / name).write_bytes(SAME[name])
    words, vectors = read_vectors(tmp_path / name)
    assert words == list(ROWS)
    assert vectors.ravel() == pytest.approx([number for row in ROWS.values() for number in row])


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_by_name(name, tmp_path):
    content, message = BAD[name]
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ClinspanError, match=f"{name}.*{message}"):
        read_vectors(tmp_path / name)


def test_a_word_may_hold_spaces(tmp_path):
    (tmp_path / "v.txt").write_bytes(GLOVE + b". . . 7 8\n")
    assert read_vectors(tmp_path / "v.txt")[0][-1] == ". . ."


def test_look_up_falls_back_on_case_and_digits(glove):
    assert embed(["FEVER", "37", "rash"], path=glove, frozen=True)[0].tolist() == [[1, 2], [5, 6], [0, 0]]


def test_max_words_spares_the_words_of_the_corpus(glove):
    vectors, _ = embed(["fever", "\u00b5g", "37"], ["12"], path=glove, max_words=1)
    assert vectors.tolist() == [[1, 2], [0, 0], [5, 6]]


def test_only_the_words_of_the_corpus_are_learned(glove):
    _, embedding = embed(["fever"], ["rash", "Rash"], path=glove)
    assert [tuple(weight.shape) for weight in embedding.parameters() if weight.requires_grad] == [(2, 2)]
    vectors, _ = embed(["rash", "cough", "unseen", "other"], ["rash", "cough"], dimension=5)
    assert (vectors.shape, len(vectors.unique(dim=0))) == ((4, 5), 3)


def test_keys_that_contradict_are_refused(glove):
    with pytest.raises(ClinspanError, match="have 2 numbers, not 3"):
        embed(["a"], path=glove, dimension=3)
    with pytest.raises(ClinspanError, match="need a 'path'"):
        embed(["a"], frozen=True)
