import textwrap

import pytest
from helpers import annotate
from hypothesis import given, settings
from hypothesis import strategies as st

from clinspan import Entity
from clinspan.model.tags import Span, tag_names, to_spans, to_tags
from clinspan.text.alignment import flatten, token_range
from clinspan.text.tokens import tokenize
from clinspan.text.windows import cut_windows

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("BP 120/80, Hb 12.5.", ["BP", "120/80", ",", "Hb", "12.5", "."]),
        ("n/v/d since 08:30", ["n", "/", "v", "/", "d", "since", "08:30"]),
        ("Crohn's; .5mg q4h", ["Crohn's", ";", ".5mg", "q4h"]),
        ("a\r\nb\r\n \r\nc\n", ["a", "\n", "b", "\n\n", "c"]),
        ("\ufeffpneu\u200bmonia \U0001f600\ufe0f Me\u0301nie\u0300re", ["pneumonia", "\U0001f600", "Ménière"]),
        (" \n\t\u200b", []),
    ],
)
def test_words(text, words):
    assert tokenize(text).words == words


@seeded
@given(st.text(st.sampled_from("ab1.,/' \r\n\u200b\u0301\U0001f600\ufeff\ud800_") | st.characters()))
def test_tokens_are_in_order_and_cover_every_letter(text):
    tokens = tokenize(text)
    edges = [edge for span in zip(tokens.starts, tokens.ends, strict=True) for edge in span]
    assert edges == sorted(edges)
    covered = {index for span in zip(tokens.starts, tokens.ends, strict=True) for index in range(*span)}
    assert all(index in covered for index, mark in enumerate(text) if mark.isalnum())
    assert all(tokens.words)


@pytest.mark.parametrize("width", [40, 60, 80])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_hard_wrap_is_no_token(width, newline):
    text = "She denies any chest pain, shortness of breath or swelling of the legs, and takes Lasix 20 mg daily. " * 4
    assert tokenize(newline.join(textwrap.wrap(text, width))).words == tokenize(text).words


def test_the_lines_of_a_list_stay_apart():
    text = "pmh: hypertension, diabetes and chronic gout\nmeds: aspirin\n- no fever\ncough\nrash"
    assert tokenize(text).words.count("\n") == 4


@seeded
@given(
    st.lists(
        st.tuples(st.sampled_from(["pain", "No", ".", "\n", "\n\n", "PLAN", ":"]), st.integers(1, 12)), max_size=300
    ),
    st.integers(32, 120),
    st.booleans(),
)
def test_window_cores_tile_the_note_and_windows_fit(words, size, sentences):
    tokens = tokenize(" ".join(word for word, _ in words))
    sizes = [pieces for _, pieces in words][: len(tokens)]
    windows = list(cut_windows(tokens, sizes, size=size, context=size // 4, sentences=sentences))
    assert [index for window in windows for index in window.indices[window.core_slice]] == list(range(len(tokens)))
    assert all(sum(sizes[index] for index in window.indices) <= size for window in windows)


def test_a_window_carries_the_heading_that_governs_it():
    tokens = tokenize("Seen today.\n\nFAMILY HISTORY:\n" + "- colon cancer\n" * 100)
    *_, last = cut_windows(tokens, [1] * len(tokens), size=64, context=16)
    assert [tokens.words[index] for index in last.headings] == ["FAMILY", "HISTORY", ":", "\n"]
    assert last.body.start < last.core.start


def test_a_span_that_cuts_a_token_takes_it_whole():
    assert token_range(tokenize("for x5d\nthen"), 5, 8) == range(1, 2)


def test_of_overlapping_spans_the_longer_is_kept():
    document = annotate("[left knee pain|problem] and [rash|problem]")
    kept = flatten(tokenize(document.text), [Entity(0, 9, "left knee", "anatomy"), *document.entities])
    assert [entity.text for _, entity in kept] == ["left knee pain", "rash"]


def test_spans_survive_as_tags():
    spans = [Span(0, 1, 1), Span(1, 4, 0), Span(5, 7, 0)]
    tags = to_tags(spans, 8)
    assert [tag_names(["a", "b"])[tag] for tag in tags] == ["U-b", "B-a", "I-a", "L-a", "O", "B-a", "L-a", "O"]
    assert to_spans(tags) == spans


@pytest.mark.parametrize("names", ["I-a L-a", "B-a I-a", "B-a O L-a", "B-a L-b", "B-a I-b L-a", "L-a"])
def test_an_ill_formed_run_is_no_span(names):
    assert to_spans(tag_names(["a", "b"]).index(name) for name in names.split()) == []
