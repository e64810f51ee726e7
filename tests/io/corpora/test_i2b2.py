import pytest

NOTE = (
    "COURSE :\n"
    "He denies Back Pain but has a rash .\n"
    "\n"
    "His  father had gout .\n"
    " Possible sepsis on blood cultures .\n"
    'He has " funny " turns .\n'
    "Use codeine if nausea\n"
    "or cramps occur .\n"
)
CONCEPTS = (
    'c="codeine" 7:1 7:1||t="treatment"\n'
    'c="back pain" 2:2 2:3||t="problem"\n'
    'c="back pain" 2:2 2:3||t="problem"\n'
    "\n"
    'c="gout" 4:3 4:3||t="problem"\n'
    'c="sepsis" 5:2 5:2||t="problem"\n'
    'c="blood  cultures" 5:4 5:5||t="test"\n'
    'c="" funny " turns" 6:2 6:5||t="problem"\n'
    'c="nausea or cramps" 7:3 8:1||t="problem"\n'
)
ASSERTIONS = (
    'c="back pain" 2:2 2:3||t="problem"||a="absent"\n'
    'c="gout" 4:3 4:3||t="problem"||a="associated with someone else"\n'
    'c="sepsis" 5:2 5:2||t="problem"||a="possible"\n'
)
EXPECTED = [
    ("Back Pain", "problem", {"polarity": "absent"}),
    ("gout", "problem", {"polarity": "associated_with_someone_else"}),
    ("sepsis", "problem", {"polarity": "possible"}),
    ("blood cultures", "test", {}),
    ('" funny " turns', "problem", {}),
    ("codeine", "treatment", {}),
    ("nausea\nor cramps", "problem", {}),
]


def described(document):
    document.check_offsets()
    return [("\n".join(entity.text.splitlines()), entity.label, entity.attributes) for entity in document.entities]


@pytest.fixture
def release(put, tmp_path):
    train = "concept_assertion_relation_training_data"
    for notes, concepts, assertions, name in (
        (f"{train}/beth/txt", f"{train}/beth/concept", f"{train}/beth/ast", "record-1"),
        (f"{train}/partners/txt", f"{train}/partners/concept", f"{train}/partners/ast", "77.DH"),
        ("test_data", "reference_standard_for_test_data/concepts", "reference_standard_for_test_data/ast", "0001"),
    ):
        put(f"{notes}/{name}.txt", NOTE)
        put(f"{concepts}/{name}.con", CONCEPTS)
        put(f"{assertions}/{name}.ast", ASSERTIONS)
    put(f"{train}/beth/rel/record-1.rel", 'c="codeine" 7:1 7:1||r="TrAP"||c="nausea or cramps" 7:3 8:1\n')
    put(f"{train}/partners/unannotated/5.txt", NOTE)
    return tmp_path


@pytest.mark.parametrize(
    ("folder", "ids"),
    [
        ("", ["record-1", "77.DH", "0001"]),
        ("concept_assertion_relation_training_data", ["record-1", "77.DH"]),
        ("concept_assertion_relation_training_data/beth/txt", ["record-1"]),
        ("concept_assertion_relation_training_data/beth/concept/record-1.con", ["record-1"]),
        ("reference_standard_for_test_data", ["0001"]),
        ("test_data", ["0001"]),
    ],
)
@pytest.mark.parametrize("name", [None, "i2b2-2010"])
def test_2010_is_read_from_any_folder_of_the_release(read, release, folder, ids, name):
    found = read(release / folder, format=name)
    assert not found.errors
    assert [document.id for document in found.documents] == ids
    assert all(document.text == NOTE and described(document) == EXPECTED for document in found.documents)


def test_2010_unannotated_notes_are_tagged_but_never_trained_on(read, release):
    notices = read(release).notices
    assert "no annotations were passed over: 1" in notices
    assert "relations are not read: 1" in notices
    assert len(read(release, annotations=False).documents) == 4


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_2010_in_one_folder_with_other_line_ends(read, put, tmp_path, newline):
    for suffix, content in (("txt", NOTE), ("con", CONCEPTS), ("ast", ASSERTIONS)):
        put(f"a.{suffix}", content.replace("\n", newline))
    (document,) = read(*sorted(tmp_path.iterdir())).documents
    assert described(document) == EXPECTED


@pytest.mark.parametrize("token", [1, 2])
def test_2010_indented_line_is_counted_either_way(read, put, token):
    put("a.con", f'c="sepsis" 5:{token} 5:{token}||t="problem"\n')
    assert read(put("a.txt", NOTE)).spans == [("sepsis", "problem")]


def test_2010_concept_that_misses_is_counted(read, put):
    put("a.con", 'c="gout" 2:0 2:0||t="problem"\nc="gout" 99:0 99:0||t="problem"\nc="gout" 4:3 4:3||t="problem"\n')
    found = read(put("a.txt", NOTE))
    assert found.spans == [("gout", "problem")]
    assert "a.con: concepts that have no type or are not at their position are left out: 2" in found.notices


def test_2010_bad_files_fail_alone(read, put, tmp_path):
    for name, concepts in (("empty", ""), ("broken", '\nc="gout" 4:3||t="problem"\n')):
        put(f"{name}.txt", NOTE)
        put(f"{name}.con", concepts)
    put("orphan.con", CONCEPTS)
    found = read(tmp_path)
    assert [(document.id, document.entities) for document in found.documents] == [("empty", [])]
    assert "broken.con, line 2" in found.errors[0]
    assert "orphan.txt is not beside it" in found.errors[1]
    assert "gout" not in found.errors[0]


TEXT = "\nAn I&D showed no pus .\nHe may have Paget &apos;s\ndisease .\n"


def event(words, kind, stated=None, shift=0, modality="FACTUAL", polarity="POS"):
    start = TEXT.index(words) + shift
    return (
        f'<EVENT id="E" start="{start}" end="{start + len(words)}" text="{stated or " ".join(words.split())}" '
        f'modality="{modality}" polarity="{polarity}" type="{kind}" />\n'
    )


def narrative(*tags):
    return (
        '<?xml version="1.0" encoding="UTF-8" ?>\n<ClinicalNarrativeTemporalAnnotation>\n'
        f"<TEXT><![CDATA[{TEXT}]]></TEXT>\n<TAGS>\n{''.join(tags)}</TAGS>\n</ClinicalNarrativeTemporalAnnotation>\n"
    )


XML = narrative(
    event("An I&D", "TREATMENT"),
    event("showed", ""),
    event("pus", "problem", polarity="neg", modality=""),
    event("Paget &apos;s\ndisease", "PROBLEM", modality="HEDGED"),
    '<TIMEX3 id="T0" start="1" end="3" text="An" type="DATE" val="" mod="NA" />\n',
)
EXTENT = (
    'EVENT="An I&D" {0}:0 {0}:1||type="TREATMENT"||modality="FACTUAL"||polarity="POS"||sec_time_rel="OVERLAP"\n'
    'EVENT="showed" {0}:2 {0}:2||type=""||modality="FACTUAL"||polarity="POS"\n'
    'EVENT="pus" {0}:4 {0}:4||type="PROBLEM"||modality=""||polarity="NEG"\n'
    'EVENT="Paget &apos;s disease" {1}:3 {2}:0||type="PROBLEM"||modality="HEDGED"||polarity="POS"\n'
    'TIMEX3="An" {0}:0 {0}:0||type="DATE"||val=""||mod="NA"\n'
)
EVENTS = [
    ("An I&D", "TREATMENT", {"polarity": "POS", "modality": "FACTUAL"}),
    ("pus", "PROBLEM", {"polarity": "NEG"}),
    ("Paget &apos;s\ndisease", "PROBLEM", {"polarity": "POS", "modality": "HEDGED"}),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_2012_xml_with_bare_ampersands_and_literal_entities(read, put, newline):
    found = read(put("23.xml", XML.replace("\n", newline)))
    (document,) = found.documents
    assert (document.id, document.text, described(document)) == ("23", TEXT, EVENTS)
    assert found.notices.splitlines() == [
        "i2b2's events with no type are left out: 1",
        "i2b2's TIMEX3 tags are not read: 1",
    ]


@pytest.mark.parametrize("first_line", [0, 1])
def test_2012_extent_with_either_line_numbering(read, put, tmp_path, first_line):
    put("23.xml.txt", TEXT[1:])
    put("23.xml.extent", EXTENT.format(*range(first_line, first_line + 3)))
    (document,) = read(tmp_path).documents
    assert (document.id, described(document)) == ("23", EVENTS)


@pytest.mark.parametrize("name", [None, "i2b2-2012"])
def test_2012_releases_give_each_note_once_from_its_xml(read, put, tmp_path, name):
    for folder in ("train", "events/xml", "test/ground_truth/merged_xml", "test/ground_truth/unmerged_xml"):
        put(f"{folder}/1.xml", XML)
    for folder in ("train", "events/i2b2", "test/ground_truth/merged_i2b2"):
        put(f"{folder}/1.xml.txt", TEXT[1:])
        put(f"{folder}/1.xml.extent", EXTENT.format(1, 2, 3))
        put(f"{folder}/1.xml.tlink", "")
    found = read(tmp_path, format=name)
    assert [document.text for document in found.documents] == [TEXT] * 3
    assert "other copies of i2b2 notes were passed over" in found.notices
    assert len(read(tmp_path / "events/i2b2").documents) == 1


def test_2012_offsets_that_miss_are_reported(read, put):
    tags = event("pus", "PROBLEM", shift=-1), event("showed", "TEST", "other"), event("pus", "TEST", shift=500)
    found = read(put("1.xml", narrative(*tags)))
    assert found.spans == [("showed", "TEST"), ("pus", "PROBLEM")]
    for notice in ("moved onto it: 1", "keep the offsets: 1", "outside the note are left out: 1"):
        assert notice in found.notices


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (XML[:-60], "cut short"),
        (XML.replace("?>", '?><!DOCTYPE x [<!ENTITY a "b">]>'), "entities of its own"),
        (XML.replace('start="1"', 'start="x"'), "tag 1: an event needs whole numbers"),
    ],
)
def test_2012_damaged_file_is_one_error(read, put, content, fault):
    (error,) = read(put("1.xml", content)).errors
    assert "1.xml" in error
    assert fault in error


def test_a_note_is_read_once_where_the_disk_ignores_letter_case(read, put):
    files = [put("1.txt", NOTE), put("1.con", CONCEPTS)]
    for file in files:
        if not (upper := file.with_suffix(file.suffix.upper())).exists():
            upper.hardlink_to(file)
    assert [document.id for document in read(*files).documents] == ["1"]
