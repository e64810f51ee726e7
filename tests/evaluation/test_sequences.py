from random import Random

import pytest
from helpers import annotate, write_jsonl
from seqeval.metrics import accuracy_score, f1_score, precision_score, recall_score
from seqeval.scheme import BILOU
from sklearn.metrics import precision_recall_fscore_support

from clinspan.core.scheme import Attribute, Scheme
from clinspan.evaluation.report import score

LABELS, VALUES = ("problem", "test", "drug"), ("present", "absent", "possible")
SCHEME = Scheme("toy", LABELS, (Attribute("polarity", VALUES, ("problem",)),))


def random_pair(random):
    """Gold and a damaged copy, each as a document and as its chunks: length, label and value."""
    gold, found = [], []
    for _ in range(12):
        chunk = random.randint(1, 3), random.choice((*LABELS, None)), random.choice(VALUES)
        length, label, value = chunk
        gold.append(chunk)
        found += random.choice(
            [[chunk]] * 3
            + [[(length, random.choice((*LABELS, None)), value)], [(length, label, random.choice(VALUES))]]
            + [[(1, label, value)] * length]
        )
    return gold, found


def document(chunks):
    parts = []
    for length, label, value in chunks:
        words = " ".join(["word"] * length)
        parts.append(f"[{words}|{label}{f' polarity={value}' * (label == 'problem')}]" if label else words)
    return annotate(" ".join(parts))


def tags(chunks, name_of):
    sequence = []
    for length, label, value in chunks:
        name, prefixes = name_of(label, value), "U" if length == 1 else "B" + "I" * (length - 2) + "L"
        sequence += [f"{prefix}-{name}" if name else "O" for prefix in prefixes]
    return sequence


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("path", "name_of"),
    [
        (("entities",), lambda label, value: label),
        (("attributes", "polarity", "all"), lambda label, value: label == "problem" and value),
        (
            ("attributes", "polarity", "unusual"),
            lambda label, value: label == "problem" and value != "present" and value,
        ),
    ],
)
def test_the_measures_agree_with_seqeval_and_scikit_learn(seed, path, name_of):
    random = Random(seed)
    pairs = [random_pair(random) for _ in range(8)]
    ours = score([tuple(map(document, pair)) for pair in pairs], SCHEME, resamples=50)["sequences"]
    for key in path:
        ours = ours[key]
    gold, found = ([tags(pair[side], name_of) for pair in pairs] for side in (0, 1))

    def agrees(view, expected):
        own = [ours[view][name] for name in ("precision", "recall", "f1")]
        return own == pytest.approx([100 * value for value in expected], abs=0.051)

    assert agrees(
        "span", [f(gold, found, mode="strict", scheme=BILOU) for f in (precision_score, recall_score, f1_score)]
    )
    if path[0] == "attributes":
        # seqeval reads a run of I tags as one span, which is the paper's reading of tags without prefixes.
        bare = [[tag if tag == "O" else f"I{tag[1:]}" for tag in row] for row in found]
        chunked = [[tag.replace("U-", "B-").replace("L-", "I-") for tag in row] for row in gold]
        assert agrees("unbroken", [f(chunked, bare) for f in (precision_score, recall_score, f1_score)])
    for view, first in (("bilou", 0), ("plain", 2)):
        flat = [[tag[first:] or tag for row in side for tag in row] for side in (gold, found)]
        assert agrees(view, precision_recall_fscore_support(*flat, average="macro", zero_division=0)[:3])
        assert ours[view]["accuracy"] == pytest.approx(100 * accuracy_score(*flat), abs=0.051)
        low, high = ours[view]["interval"]
        assert low < ours[view]["f1"] < high


def test_unannotated_attributes_and_line_breaks_are_not_scored():
    gold = annotate("No [rash|problem polarity=absent]\n[fever|problem] today")
    found = annotate("No [rash|problem polarity=absent]\n[fever|problem polarity=absent] [today|test]")
    sequences = score([(gold, found)], SCHEME)["sequences"]
    assert sequences["entities"]["bilou"]["accuracy"] == 75
    polarity = sequences["attributes"]["polarity"]["all"]
    assert polarity["span"]["f1"] == polarity["bilou"]["accuracy"] == 100


@pytest.mark.parametrize(("between", "f1"), [(" ", 0), (", ", 100), ("\n", 100)])
def test_neighbours_of_one_value_run_together_without_prefixes(between, f1):
    gold = annotate(f"No [rash|problem polarity=absent]{between}[Fever|problem polarity=absent]")
    polarity = score([(gold, gold)], SCHEME)["sequences"]["attributes"]["polarity"]["all"]
    assert (polarity["span"]["f1"], polarity["unbroken"]["f1"]) == (100, f1)


def test_evaluate_shows_them(cli, tmp_path):
    gold = write_jsonl(tmp_path / "gold.jsonl", [annotate("Has [chest pain|problem polarity=positive] today")])
    found = write_jsonl(tmp_path / "found.jsonl", [annotate("Has chest [pain|problem polarity=positive] today")])
    rows = [line.split() for line in cli("evaluate", gold, "--predictions", found).out.splitlines()]
    assert ["entities", "50.0", "0.0", "20.0", "73.3", "-"] in rows
    assert ["polarity,", "unusual", "only", "100.0", "-", "100.0", "100.0", "-"] in rows
