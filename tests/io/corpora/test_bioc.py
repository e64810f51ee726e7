import json

import pytest
from helpers import annotate, relate

from clinspan import Document, Entity
from clinspan.core.facts import Code, Relation, Section, Value


def annotation(offset, length, text, infons='<infon key="type">Disease</infon>'):
    location = f'<location offset="{offset}" length="{length}"/>'
    return f'<annotation id="A">{infons}{location}<text>{text}</text></annotation>'


def passage(offset, text, *annotations, tag="passage"):
    return f"<{tag}><offset>{offset}</offset><text>{text}</text>{''.join(annotations)}</{tag}>"


def collection(*documents, prologue='<!DOCTYPE collection SYSTEM "BioC.dtd">'):
    body = "".join(f"<document><id>{number}</id>{each}</document>" for number, each in enumerate(documents, 1))
    return f"{prologue}\n<collection><source/><date/><key/>{body}</collection>"


@pytest.mark.parametrize("name", ["a.xml", "a.xml.gz", "a.bioc.json"])
def test_round_trip(read, write, name):
    text = " <a> &\r\n\U0001f600 left and right knee ]]> "
    attributes = {"polarity": "negative", "type": "acute"}
    entity = Entity(10, 29, text[10:29], "site", 0.5, attributes, {"polarity": 0.25}, [(10, 14), (25, 29)])
    entity.extra = {"concept": "D1"}
    documents = [
        Document(text, "007", {"ward": "3"}, [entity, Entity(19, 29, "right knee", "site")]),
        Document("", "2"),
    ]
    path, notices = write(documents, name)
    assert read(path).documents == documents
    assert not notices


def test_control_characters_keep_their_place(read, write):
    path, notices = write([Document("a\x0c\x00gout", "1", entities=[Entity(3, 7, "gout", "x")])], "a.xml")
    assert read(path).spans == [("gout", "x")]
    assert "became spaces: 2" in notices


@pytest.mark.parametrize("unit", ["utf-32-le", "utf-8", "utf-16-le"])
def test_offsets_count_from_the_document_in_any_unit(read, put, unit):
    def size(text):
        return len(text.encode(unit)) // len("a".encode(unit))

    title = "Ménière \U0001f600"
    mention = annotation(size(f"{title} β "), size("Sjögren"), "Sjögren")
    found = read(put("a.xml", collection(passage(0, title) + passage(size(title) + 1, "β Sjögren", mention))))
    assert found.documents[0].text.split() == [*title.split(), "β", "Sjögren"]
    assert found.spans == [("Sjögren", "Disease")]


def test_sentences_infons_and_relations(read, put):
    infons = '<infon key="type">Disease</infon><infon key="MESH">D1</infon><infon key="negation">True</infon>'
    sentences = passage(0, "Well.", tag="sentence") + passage(
        6, "No gout.", annotation(9, 4, "gout", infons), tag="sentence"
    )
    found = read(put("a.xml", collection(f'<passage><offset>0</offset>{sentences}</passage><relation id="R"/>')))
    assert found.documents[0].entities == [
        Entity(9, 13, "gout", "Disease", None, {"negation": "True"}, extra={"concept": "D1"})
    ]
    assert found.notices == "relations that do not join two spans are not read: 1"
    assert found.documents[0].relations is None


def test_passages_that_all_claim_offset_zero(read, put):
    found = read(put("a.xml", collection(passage(0, "Title") + passage(0, "No gout", annotation(3, 4, "gout")))))
    assert (found.documents[0].text, found.spans) == ("Title\nNo gout", [("gout", "Disease")])


def test_json_as_pubtator_serves_it(read, put):
    mention = {"infons": {"type": "Disease", "valid": True}, "text": "Gout", "locations": [{"offset": 0, "length": 4}]}
    document = {"id": 5, "passages": [{"offset": 0, "text": "Gout", "annotations": [mention]}]}
    for content in ({"PubTator3": [document]}, document, [{"documents": [document]}]):
        found = read(put("a.json", json.dumps(content)))
        assert (found.spans, found.documents[0].entities[0].attributes) == ([("Gout", "Disease")], {})


def test_a_declared_encoding_is_honoured(read, put):
    content = collection(passage(0, "café"), prologue='<?xml version="1.0" encoding="ISO-8859-1"?>')
    assert read(put("a.xml", content.encode("latin-1"))).documents[0].text == "café"


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (passage(0, "No gout", annotation(0, 4, "gout")), "miss its text"),
        (passage(0, "No gout", annotation(3, 40, "gout")), "no stretch of the text"),
        (passage(0, "No gout", annotation(3, 4, "gout", "")), "no infon 'type'"),
        (passage(99_999_999_999, "No gout"), "an offset within"),
        (annotation(3, 4, "gout"), "no passage with a text"),
    ],
)
def test_a_bad_document_fails_alone(read, put, bad, fault):
    found = read(put("a.xml", collection(bad, passage(0, "Fine"))))
    assert [document.text for document in found.documents] == ["Fine"]
    assert "a.xml, document 1 (id 1)" in found.errors[0]
    assert fault in found.errors[0]


def test_a_file_cut_short_keeps_its_whole_documents(read, put):
    found = read(put("a.xml", collection(passage(0, "One"), passage(0, "Two"))[:-30]))
    assert [document.text for document in found.documents] == ["One"]
    assert "a.xml, line 2: the XML is damaged or cut short" in found.errors[0]


@pytest.mark.parametrize(
    "declaration", ['[<!ENTITY b "ha"><!ENTITY a "&b;&b;">]', '[<!ENTITY a SYSTEM "{other}">]', 'SYSTEM "{other}"']
)
def test_entities_are_never_expanded_or_fetched(read, put, declaration):
    other = put("other.dtd", '<!ENTITY a "from another file">')
    prologue = f"<!DOCTYPE collection {declaration.format(other=other.as_uri())}>"
    found = read(put("a.xml", collection(passage(0, "&a;"), prologue=prologue)))
    assert not found.documents
    assert "entities of its own" in found.errors[0]


def test_other_xml_is_not_an_empty_collection(read, put):
    assert "root is not <collection>" in read(put("a.xml", "<notes/>"), format="bioc").errors[0]


@pytest.mark.parametrize("name", ["a.xml", "a.bioc.json"])
def test_relations_codes_values_and_sections_come_back(read, write, name):
    document = annotate("PLAN: [Lasix|medication value=x section=y] [40 mg|dosage]")
    drug, dose = document.entities
    drug.codes, drug.source = [Code(system="RxNorm", code="4603", name="furosemide", score=0.9)], "rule"
    dose.value, dose.section = Value(parts=(5, 20.5), unit="mg"), "plan"
    document.relations = [Relation(label="dosage", head=(6, 11), child=(12, 17), score=0.75)]
    document.sections = [Section(start=0, end=17, name="plan", heading="PLAN")]
    documents = [document, Document("None.", "2", relations=[], sections=[]), Document("Not annotated.", "3")]
    path, notices = write(documents, name)
    assert (read(path).documents, notices) == (documents, "")
    assert "RxNorm:4603" in path.read_text()
    assert read(path, annotations=False).documents == [Document(each.text, each.id) for each in documents]


def relation(*nodes, label="dose"):
    ends = "".join(f'<node refid="{refid}" role="{role}"/>' for refid, role in nodes)
    return f'<relation id="R"><infon key="type">{label}</infon>{ends}</relation>'


def dosed(offset=0, *relations):
    drug, dose = annotation(offset, 5, "Lasix"), annotation(offset + 6, 2, "40").replace('"A"', '"B"')
    return passage(offset, "Lasix 40", drug, dose, *relations)


@pytest.mark.parametrize(
    "nodes", [[("A", "Arg2"), ("B", "Arg1")], [("A", "Head"), ("B", "")], [("B", "Dose"), ("A", "Drug")]]
)
def test_the_roles_or_else_the_order_of_nodes_tell_the_head(read, put, nodes):
    (document,) = read(put("a.xml", collection(dosed() + relation(*nodes)))).documents
    assert document.relations == relate(annotate("Lasix 40"), ("dose", "Lasix", "40")).relations


def test_an_id_that_passages_share_counts_within_its_own(read, put):
    tie = relation(("B", ""), ("A", ""))
    found = read(put("a.xml", collection(dosed() + dosed(9, tie) + tie + relation(("A", ""), ("B", ""), ("A", "")))))
    assert found.documents[0].relations == [Relation(label="dose", head=(9, 14), child=(15, 17))]
    assert found.notices == "relations that do not join two spans are not read: 2"


def test_a_damaged_infon_of_ours_is_named(read, put):
    infons = '<infon key="type">x</infon><infon key="clinspan_value">{"number": gout</infon>'
    (error,) = read(put("a.xml", collection(passage(0, "gout", annotation(0, 4, "gout", infons))))).errors
    assert error.endswith("(id 1): the infon 'clinspan_value' is not as clinspan writes it")
