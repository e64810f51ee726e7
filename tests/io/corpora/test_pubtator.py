import pytest
from helpers import annotate

CORPUS = (
    "11|t|Gout and lithium.\n"
    '11|a|Renal and liver failure in a "dry" eye.\n'
    "11\t0\t4\tGout\tDisease\tD006073\n"
    "11\t9\t16\tlithium\tChemical\tD008094\t\n"
    "11\t18\t41\tRenal and liver failure\tDisease\tD051437|D017093\tRenal failure|liver failure\n"
    "11\t48\t56\tdry  eye\tDisease\t-\n"
    "11\tCID\tD008094\tD006073\n"
    "11\tAssociation\t1017\t1019\tNovel\n"
    "\n"
    "12|t|Only a title.\n"
    "12|a|\n"
    "\n"
)
SPANS = [("Gout", "Disease"), ("lithium", "Chemical"), ("Renal and liver failure", "Disease"), ('dry" eye', "Disease")]


@pytest.mark.parametrize(
    "content", [CORPUS, "\ufeff\n" + CORPUS.replace("\n", "\r\n"), CORPUS.replace("\n\n", "\n").rstrip()]
)
def test_a_corpus_is_recognised_under_the_suffix_of_plain_text(read, put, content):
    found = read(put("corpus.txt", content))
    first, second = found.documents
    first.check_offsets()
    assert found.spans == SPANS
    assert first.entities[2].extra == {"concept": "D051437|D017093", "parts": "Renal failure|liver failure"}
    assert (second.id, second.text) == ("12", "Only a title.")
    assert found.notices == "PubTator's relations are not read: 2"


def test_round_trip_keeps_concepts(read, write, put):
    documents = read(put("corpus.txt", CORPUS)).documents
    path, notices = write(documents, "out.pubtator")
    assert read(path).documents == documents
    assert not notices


def test_writing_a_note_keeps_offsets_and_says_what_changed(read, write):
    path, notices = write([annotate("Plan\r\nNo\n[chest\tpain|problem].", "a|b")], "out.pubtator")
    found = read(path)
    found.documents[0].check_offsets()
    assert found.spans == [("chest\tpain", "problem")]
    assert "line breaks became spaces: 2" in notices
    assert "ids were changed: 1" in notices


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        (b"11\t0\tx\tGout\tDisease", "expected id, start"),
        (b"11\t0\t4\tGout", "expected id, start"),
        (b"the rest of a wrapped abstract", "expected id, start"),
        (b"99\t0\t4\tGout\tDisease", "id of the title"),
        (b"11\t0\t4\tGo\xfct\tDisease", "--encoding"),
    ],
)
def test_a_bad_row_fails_its_document_only(read, put, row, fault):
    found = read(put("a.pubtator", b"11|t|Gout\n11|a|x\n" + row + b"\n\n12|t|Fine\n"))
    assert [document.id for document in found.documents] == ["12"]
    assert "a.pubtator, line 3" in found.errors[0]
    assert fault in found.errors[0]


def test_a_mention_off_its_text_is_not_passed_off_as_sound(read, put):
    (document,) = read(put("a.pubtator", "1|t|No gout\n1\t0\t4\tgout\tDisease\n")).documents
    assert not document.holds(document.entities[0])


@pytest.mark.parametrize("relation", ["Translation a\tb", "CID", "Drug-Gene\t1017\t1019"])
def test_a_relation_of_any_shape_leaves_its_document_whole(read, put, relation):
    found = read(put("a.pubtator", f"1|t|Gout flare\n1|a|None.\n1\t0\t4\tGout\tDisease\t-\n1\t{relation}\n"))
    assert (found.spans, found.errors) == ([("Gout", "Disease")], [])
    assert found.notices == "PubTator's relations are not read: 1"
