import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinspan.text.tokens import BREAKS, GAP, LINE_BREAK, TAB, WIDE_GAP, tokenize
from clinspan.text.windows import cut_windows


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("HR112BP120/80", ["HR", "112", "BP", "120", "/", "80"]),
        ("Aspirin81mg x5d T98.6", ["Aspirin", "81", "mg", "x", "5d", "T", "98.6"]),
        ("12.5 B12 HbA1c SpO2 q6h 1,200 .5", ["12.5", "B12", "HbA1c", "SpO2", "q6h", "1,200", ".5"]),
        ("IOP 17,22 K 5.9H", ["IOP", "17", ",", "22", "K", "5.9", "H"]),
        ("  a  b     c \t d  \n  e  ", ["a", GAP, "b", WIDE_GAP, "c", TAB, "d", LINE_BREAK, "e"]),
        ("Dr. ******* ____", ["Dr", ".", "**", "__"]),
        ("-fever - cough non-tender", ["\u2212", "fever", "-", "cough", "non", "-", "tender"]),
    ],
)
def test_the_second_rules(text, words):
    assert tokenize(text, 2).words == words


def test_the_first_rules_stay_for_the_models_that_learned_them():
    assert tokenize("HR112  120/80\t\u2610 -x **").words == ["HR112", "120/80", "\u2610", "-", "x", "*", "*"]


def test_the_default_vocabulary_tells_boxes_and_gaps_apart(tagger):
    features = tagger._pipelines["clinical"].model.features
    words = [*tokenize("\u2610 \u2612 \u2611 \u2713 \u2717 \uf0b7", 2).words, *BREAKS, "\U0001f600"]
    assert len({tuple(features([word])["transformer.ids"]) for word in words}) == len(words)


@settings(derandomize=True, max_examples=300)
@given(st.text("aX1.,/- \t\n\r*\u2610\u200b\u00a0e\u0301", max_size=30))
def test_tokens_are_in_order_and_leave_out_only_white_space(text):
    tokens = tokenize(text, 2)
    edges = [0, *(edge for span in zip(tokens.starts, tokens.ends, strict=True) for edge in span), len(text)]
    assert edges == sorted(edges)
    assert all(tokens.words)
    assert not "".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)).replace("\u200b", "").strip()


def test_a_heading_governs_the_windows_of_a_flattened_list():
    tokens = tokenize("Family History:  " + "    ".join(["Heart disease"] * 40), 2)
    *_, last = cut_windows(tokens, [1] * len(tokens), size=64, context=16)
    assert [tokens.words[index] for index in last.headings][:3] == ["Family", "History", ":"]
