import pytest
from helpers import annotate

from clinspan import Document, Entity
from clinspan.core.errors import InputError

TEXT = "No rash.\nLeft and right knee\npain \U0001f600 fever"
STANDOFF = (
    "T1\tSign 3 7\trash\n"
    "T2\tSite 9 13;24 28\tLeft knee\n"
    "T3\tSign 24 28;29 33\tknee pain\n"
    "T4\tSign 36 41\tfever\n"
    "E1\tSign:T1 Site:T2 Cause:T4\n"
    "A1\tPOLARITY E1 NEG\n"
    "A2\tcourse T3 getting worse\n"
    "M1\tNew T4\n"
    "R1\tMODIFY Arg1:T2 Arg2:T3\n"
    "*\tEquiv T1 T4\n"
    "*\tEquiv T1 T3\n"
    "#1\tAnnotatorNotes T1\tcheck\n"
    "N1\tReference T1 UMLS:C1\trash\n"
)


@pytest.fixture
def pair(put):
    put("in/a.txt", TEXT)
    return put("in/a.ann", STANDOFF)


def test_events_fragments_and_attributes(read, pair):
    (document,) = read(pair).documents
    document.check_offsets()
    assert [(entity.text, entity.attributes, entity.fragments) for entity in document.entities] == [
        ("rash", {"POLARITY": "NEG"}, None),
        ("Left and right knee", {}, [(9, 13), (24, 28)]),
        ("knee\npain", {"course": "getting worse"}, None),
        ("fever", {"New": "true"}, None),
    ]


def test_what_is_not_read_is_counted_over_all_files(read, put, pair):
    put("in/b.txt", TEXT)
    put("in/b.ann", STANDOFF)
    assert read(pair.parent).notices.splitlines() == [
        "brat's event arguments are not read: 4",
        "brat's relations are not read: 2",
        "brat's equivalences are not read: 4",
        "brat's annotator's notes are not read: 2",
        "brat's normalisations are not read: 2",
    ]


@pytest.mark.parametrize("name", [None, "brat"])
def test_a_pair_is_read_once_however_it_is_named(read, put, pair, name):
    put("in/annotation.conf", "[entities]\n")
    put("in/README.md", "About")
    note = pair.with_suffix(".txt")
    for paths in ([pair], [note], [note, pair], [pair.parent]):
        found = read(*paths, format=name)
        assert ([document.id for document in found.documents], len(found.spans), found.errors) == (["a"], 4, [])


def test_round_trip(read, write, pair):
    documents = read(pair).documents
    folder, notices = write(documents, "out", format="brat")
    assert read(folder).documents == documents
    assert "24 28;29 33\tknee pain\n" in (folder / "a.ann").read_text()
    assert "POLARITY\tArg:<ENTITY>, Value:NEG" in (folder / "annotation.conf").read_text()
    assert not notices


@pytest.mark.parametrize("saved", ["a\r\nb rash", "a\nb rash", "\ufeffa\nb rash"])
@pytest.mark.parametrize("start", [4, 5])
def test_offsets_survive_a_note_that_was_saved_again(read, put, saved, start):
    put("a.txt", saved)
    (document,) = read(put("a.ann", f"T1\tSign {start} {start + 4}\trash\r\n")).documents
    assert document.text[start : start + 4] == "rash"


@pytest.mark.parametrize("line", ["T9\tSign x 4\trash", "T1\tSign 3 7\trash", "A9\tNew T77", "rash"])
def test_a_bad_line_is_named_and_spares_tagging(read, put, pair, line):
    put("in/a.ann", f"{STANDOFF}{line}\n")
    (error,) = read(pair).errors
    assert "a.ann, line 14" in error
    assert "rash" not in error.partition("a.ann")[2]
    assert read(pair, annotations=False).documents == [Document(TEXT, "a")]


def test_a_missing_partner_and_standard_input(read, put):
    assert "a.txt is missing" in read(put("a.ann", STANDOFF)).errors[0]
    with pytest.raises(InputError, match="standard input"):
        read("-", format="brat")


def test_ids_and_labels_that_brat_cannot_spell(read, write):
    documents = [annotate("[Gout|problem]", id) for id in ("../x", "same", "SAME")]
    documents[0].entities = [Entity(0, 4, "Gout", "a problem")]
    folder, notices = write(documents, "out", format="brat")
    assert sorted(read(folder).spans) == [("Gout", "a_problem"), ("Gout", "problem"), ("Gout", "problem")]
    assert "were changed: 2" in notices
    assert "cannot spell 'a problem'" in notices
