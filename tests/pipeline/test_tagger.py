"""The shipped model, through the Python interface."""

import pickle
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import annotate

import clinspan
from clinspan import Document, Entity

NOTE = (
    "She has hypertension and takes lisinopril 12.5 mg daily. Blood pressure was 120/80 at the last visit. "
    "She denies chest pain, shortness of breath or fever. Her mother had breast cancer."
)
EXAMPLES = [path.read_text() for path in sorted((Path(__file__).parents[2] / "examples").glob("*.txt"))]


def found(document):
    return [(" ".join(entity.text.lower().split()), entity.label, entity.attributes) for entity in document.entities]


def test_the_cue_is_not_part_of_the_span(tagger):
    (entity,) = tagger("No chest pain.").entities
    assert (entity.text, entity.label, entity.start, entity.end) == ("chest pain", "problem", 3, 13)
    assert entity.attributes["polarity"] == "negative"
    assert 0.5 < entity.score <= 1
    assert entity.attribute_scores.keys() == {"polarity", "modality", "experiencer", "temporality"}


def test_numbers_and_words_stay_whole(tagger):
    assert {"12.5 mg", "120/80"} <= {entity.text for entity in tagger(NOTE).entities}
    text = " ".join([*EXAMPLES, "pseudohypoparathyroidism xfeverx painless pain2"])
    for entity in tagger(text).entities:
        assert not (text[entity.start - 1 : entity.start] + text[entity.end : entity.end + 1]).strip(" ").isalnum()


def test_a_new_drug_is_known_by_its_context(tagger):
    labels = {entity.text: entity.label for entity in tagger("He was started on zorvaxelin 10 mg daily.").entities}
    assert labels["zorvaxelin"] == "medication"


@pytest.mark.parametrize("separator", [" ", "\n", ", "])
def test_nothing_is_lost_doubled_or_cut_in_a_long_note(tagger, separator):
    sentence = "she denies shortness of breath" if separator == ", " else "She denies shortness of breath."
    entities = tagger(separator.join([sentence] * 150)).entities
    assert [(entity.text, entity.attributes["polarity"]) for entity in entities] == [
        ("shortness of breath", "negative")
    ] * 150


@pytest.mark.parametrize(
    "before", ["\ufeff", "Seen.\r\n\r\n", "\u200b\u200d", "\U0001f600 \U0001d4d0. ", "\u0130\u00df. ", "\ud83d "]
)
def test_offsets_do_not_drift(tagger, before):
    text = f"{before}No chest pain.\r\nHas pneu\u200bmonia."
    entities = tagger(text).entities
    assert [text[entity.start : entity.end] for entity in entities][-2:] == ["chest pain", "pneu\u200bmonia"]
    assert all(text[entity.start : entity.end] == entity.text for entity in entities)


def test_a_result_does_not_depend_on_other_notes(tagger):
    notes = [NOTE, *EXAMPLES, "", NOTE * 8]
    alone = [tagger(note) for note in reversed(notes)][::-1]
    assert list(tagger.pipe(notes)) == alone
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(tagger, notes)) == alone


@pytest.mark.parametrize(
    "retyped", [NOTE.upper(), NOTE.lower(), textwrap.fill(NOTE, 35), textwrap.fill(NOTE.upper(), 50)]
)
def test_capitals_and_hard_wraps_change_nothing(tagger, retyped):
    assert found(tagger(retyped)) == found(tagger(NOTE))


@pytest.mark.parametrize("text", ["", " \r\n\t", "\u200b"])
def test_an_empty_note_has_no_entities(tagger, text):
    assert tagger(text).entities == []


def test_a_note_over_the_limit_is_refused(tagger):
    with pytest.raises(clinspan.ClinspanError, match="10,000,001 characters"):
        tagger("a" * 10_000_001)


def test_keep_spans_keeps_overlaps_foreign_labels_and_other_attributes(tagger):
    document = annotate("No [chest pain|SYMPTOM polarity=positive side=left]. Takes [10 mg|dosage].")
    document.entities.append(Entity(9, 13, "pain", "problem"))
    first, dose, inner = tagger(document, keep_spans=True).entities
    assert (first.label, first.attributes["polarity"], first.attributes["side"]) == ("SYMPTOM", "negative", "left")
    assert (inner.text, inner.attributes["polarity"], dose.attributes) == ("pain", "negative", {})
    assert document.entities[0].attributes["polarity"] == "positive"


def test_keep_spans_refuses_offsets_that_miss(tagger):
    with pytest.raises(clinspan.ClinspanError, match="offsets 0-5"):
        tagger(Document("No fever.", entities=[Entity(0, 5, "fever", "problem")]), keep_spans=True)


def test_pipe_is_lazy_and_keeps_ids_and_metadata(tagger):
    def notes():
        yield Document("No fever.", "007", {"patient": 7})
        raise AssertionError("read too far")

    first = next(tagger.pipe(notes()))
    assert (first.id, first.meta) == ("007", {"patient": 7})


def test_schemes(tagger):
    text = "A 45-year-old man was diagnosed with cystic fibrosis. There was no fever."
    assert ("cystic fibrosis", "Disease") in [(e.text, e.label) for e in tagger(text, scheme="disease").entities]
    report = {e.text: (e.label, e.attributes["polarity"]) for e in tagger(text, scheme="case-report").entities}
    assert (report["45-year-old"], report["fever"]) == (("Age", "positive"), ("Sign_symptom", "negative"))
    with pytest.raises(clinspan.ClinspanError, match="did you mean 'disease'"):
        tagger(text, scheme="diseases")


def test_a_tagger_can_be_sent_to_another_process():
    sent = pickle.loads(pickle.dumps(clinspan.load(scheme="disease")))
    assert sent.scheme.name == "disease"


def test_tagging_imports_no_torch_and_opens_no_socket():
    program = (
        "import sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and sys.exit(event));"
        "import clinspan; assert clinspan.load()('No fever.').entities;"
        "assert not {'torch', 'transformers', 'pyarrow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
