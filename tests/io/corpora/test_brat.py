import pytest
from helpers import annotate

from clinspan import Document, Entity
from clinspan.core.errors import InputError
from clinspan.core.facts import Code, Relation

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
        "brat's equivalences are not read: 4",
        "brat's annotator's notes are not read: 2",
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


def arrows(document):
    return [
        (own.label, document.text[slice(*own.child)], document.text[slice(*own.head)]) for own in document.relations
    ]


def test_relations_run_from_child_to_head_and_an_event_stands_for_its_trigger(read, put, pair):
    put("in/a.ann", f"R2\tBEFORE Arg2:E1 Arg1:T3\t\n{STANDOFF}R3\tBEFORE Arg1:T3 Arg2:T1\nE2\tSign:T4 Site2:T2\n")
    (document,) = read(pair).documents
    assert arrows(document) == [
        ("BEFORE", "knee\npain", "rash"),
        ("Site", "Left and right knee", "rash"),
        ("Cause", "fever", "rash"),
        ("MODIFY", "Left and right knee", "knee\npain"),
        ("Site", "Left and right knee", "fever"),
    ]
    assert document.entities[0].codes == [Code(system="UMLS", code="C1", name="rash")]


@pytest.mark.parametrize("line", ["R9\tX Arg1:T1 Arg2:T77", "R9\tX Arg1:T1 Arg2:E1", "R9\tX", "N9\tReference T77 a:b"])
def test_a_line_that_joins_nothing_is_counted_and_spares_the_note(read, put, pair, line):
    before = read(pair)
    put("in/a.ann", f"{STANDOFF}{line}\n")
    after = read(pair)
    assert after.documents == before.documents
    assert len(after.notices.splitlines()) == len(before.notices.splitlines()) + 1


@pytest.mark.parametrize(
    ("types", "relations"),
    [
        (None, None),
        ("# dose Arg1:A, Arg2:B\n<OVERLAP> Arg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>", None),
        ("Equiv Arg1:A, Arg2:A, <REL-TYPE>:symmetric-transitive", None),
        ("dose\tArg1:A, Arg2:B", []),
    ],
)
def test_no_relations_means_none_only_where_the_config_offers_some(read, put, types, relations):
    if types:
        put("in/annotation.conf", f"[entities]\r\nA\r\n[relations]\r\n{types}\r\n[attributes]\r\nNew Arg:<ENTITY>")
    put("in/train/a.txt", TEXT)
    assert read(put("in/train/a.ann", "T1\tSign 3 7\trash\n")).documents[0].relations == relations


def test_relations_and_codes_are_written(read, write):
    document = annotate("[Lasix|medication] [40 mg|dosage]", "a")
    document.entities[0].codes = [Code(system="RxNorm", code="4603", name="furosemide"), Code(system="X", code="a:1")]
    dose = Relation(label="dosage", head=(0, 5), child=(6, 11))
    document.relations = [dose, Relation(label="dosage", head=(0, 4), child=(6, 11))]
    folder, notices = write([document, Document("None.", "b", relations=[])], "out", format="brat")
    assert "R1\tdosage Arg1:T2 Arg2:T1\n" in (folder / "a.ann").read_text()
    first, second = read(folder).documents
    assert (first.entities, first.relations, second.relations) == (document.entities, [dose], [])
    assert notices == "relations whose head or child is no span are left out: 1"
