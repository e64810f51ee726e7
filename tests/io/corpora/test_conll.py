import json
from random import Random

import pytest
from helpers import annotate

from clinspan import Document, Entity
from clinspan.io.corpora.tag_schemes import BILOU, BIO, BIOES, IOB1

WORDS = ["No", "left", "knee", "pain", "fever", "or", "U.S.", "."]
TAGS = {
    "iob1": "O I-problem I-problem I-problem B-problem O I-far-place O",
    "bio": "O B-problem I-problem I-problem B-problem O B-far-place O",
    "bioes": "O B-problem I-problem E-problem S-problem O S-far-place O",
    "bilou": "O B-problem I-problem L-problem U-problem O U-far-place O",
}
SPANS = [("left knee pain", "problem"), ("fever", "problem"), ("U.S.", "far-place")]


def sentence(tags, separator="\t"):
    return "".join(f"{word}{separator}{tag}\n" for word, tag in zip(WORDS, tags.split(), strict=False)) + "\n"


@pytest.mark.parametrize("scheme", TAGS)
@pytest.mark.parametrize("name", ["a.conll", "a.tsv", "a.txt", "eng.train"])
def test_every_scheme_is_recognised_and_read(read, put, scheme, name):
    found = read(put(name, sentence(TAGS[scheme]) * 2))
    assert [document.text for document in found.documents] == [" ".join(WORDS)] * 2
    assert found.spans == SPANS * 2
    assert ("IOB1" in found.notices) == (scheme == "iob1")


@pytest.mark.parametrize("scheme", TAGS)
def test_a_change_of_scheme_keeps_tokens_and_sentences(read, write, put, scheme):
    documents = read(put("in.conll", sentence(TAGS["bio"]) * 2)).documents
    for path, notices in (write(documents, "out.conll", format=f"conll-{scheme}"), write(documents, f"out.{scheme}")):
        assert path.read_text() == sentence(TAGS[scheme]) * 2
        assert not notices


def test_docstart_groups_sentences_whatever_the_columns(read, put):
    body = sentence(TAGS["bio"], " NN B-NP ")
    content = f"-DOCSTART- -X- -X- O\n\n{body}{body}-DOCSTART-\n{body}".replace("\n", "\r\n")
    found = read(put("a.txt", content))
    assert [document.text.count("\n") for document in found.documents] == [1, 0]
    assert found.spans == SPANS * 3
    assert all(document.holds(entity) for document in found.documents for entity in document.entities)


def test_header_comments_hash_tokens_and_bare_tags(read, put):
    found = read(put("a.tsv", "token\ttag\n# id = 4\n#\tO\nchest\tB\npain\tI\n"))
    assert [document.text for document in found.documents] == ["# chest pain"]
    assert found.spans == [("chest pain", "entity")]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("bio", "O I-x I-x"),
        ("bio", "O E-x"),
        ("bioes", "O B-x I-x O"),
        ("bioes", "O I-x E-x"),
        ("bilou", "O B-x"),
        ("bilou", "O L-x"),
    ],
)
def test_an_ill_formed_run_gives_no_span_and_is_reported(read, put, good, bad):
    found = read(put("a.conll", sentence(TAGS[good]) * 4 + sentence(bad)))
    assert found.spans == SPANS * 4
    assert f"ill-formed in {good.upper()} (first at line 38) give no span: 1" in found.notices


def test_a_named_scheme_is_enforced(read, put):
    found = read(put("a.conll", sentence(TAGS["iob1"])), format="conll-bio")
    assert found.spans == [("fever", "problem")]


def test_ill_formed_predictions_get_no_credit(cli, put):
    gold = put("gold.conll", sentence("O B-x I-x O B-x"))
    result = cli("evaluate", gold, "--predictions", put("found.conll", sentence("O I-x I-x O B-x")), "--json")
    perfect = cli("evaluate", gold, "--predictions", gold, "--json")
    half = cli("evaluate", gold, "--predictions", put("half.conll", sentence("O O O O B-x")), "--json")
    assert json.loads(result.out) == json.loads(half.out) != json.loads(perfect.out)
    assert "ill-formed" in result.err


@pytest.mark.parametrize(("ours", "theirs"), [(BIO, "IOB2"), (BIOES, "IOBES"), (BILOU, "BILOU")])
def test_random_tags_decode_as_in_strict_seqeval(ours, theirs):
    from seqeval import scheme

    random = Random(0)
    choices = ["O", *(f"{prefix}-{label}" for prefix in sorted({"B", "I", ours.last, ours.single}) for label in "xy")]
    for _ in range(500):
        tags = random.choices(choices, k=6)
        expected = [(span.start, span.end) for span in scheme.Entities([tags], getattr(scheme, theirs)).entities[0]]
        runs = ours.runs([(tag[0], tag[2:]) for tag in tags])
        assert [(run.start, run.stop) for run, well_formed in runs if well_formed] == expected, tags


def test_iob1_allows_b_only_between_spans_of_one_label():
    tags = [("B", "x"), ("O", ""), ("I", "x"), ("B", "x"), ("B", "y")]
    assert [well_formed for _, well_formed in IOB1.runs(tags)] == [False, True, True, False]


def test_a_bad_line_fails_its_sentence_only(read, put):
    found = read(put("a.tsv", sentence(TAGS["bio"]).encode() * 3 + b"secret\n\ncaf\xe9\tO\n\nok\tO\n"))
    assert len(found.documents) == 4
    assert "a.tsv, line 28: expected a token" in found.errors[0]
    assert "secret" not in found.errors[0]
    assert "line 30" in found.errors[1]
    assert "--encoding" in found.errors[1]


def test_writing_cuts_tokens_at_spans_and_no_span_at_a_sentence(read, write):
    document = annotate("Took [40|dosage]mg.\nHas [St. Vitus\ndance|problem]. Well.")
    path, notices = write([document, Document(""), document], "a.conll")
    found = read(path)
    assert found.documents[0].text == "Took 40 mg .\nHas St . Vitus dance .\nWell ."
    assert found.spans == [("40", "dosage"), ("St . Vitus dance", "problem")] * 2
    assert "lose their id and their spacing: 3" in notices


def test_writing_says_which_spans_are_lost(read, write):
    document = annotate("No [left knee pain|problem polarity=negative].")
    document.entities[0].label = "a problem"
    document.entities.append(Entity(3, 12, "left knee", "anatomy"))
    path, notices = write([document], "a.conll")
    assert read(path).spans == [("left knee pain", "a_problem")]
    for notice in ("overlap a longer or earlier one", "attributes of entities: 1", "no white space"):
        assert notice in notices


def test_label_studios_export_gives_a_document_a_task_and_labels_with_spaces(read, put):
    tasks = "Has -X- _ O\nchest -X- _ B-Sign or symptom\npain -X- _ I-Sign or symptom\n\nB12 -X- _ B-Vitamin B\n\n"
    found = read(put("export.conll", f"-DOCSTART- -X- O\n{tasks}"))
    assert [document.text for document in found.documents] == ["Has chest pain", "B12"]
    assert found.spans == [("chest pain", "Sign or symptom"), ("B12", "Vitamin B")]
