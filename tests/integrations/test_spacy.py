import shutil
import subprocess
import sys

import pytest
import spacy
from helpers import annotate, relate
from spacy.tokens import Doc, Span

from clinspan import ClinspanError, Entity
from clinspan.core.facts import Code, Section, Value
from clinspan.core.resources import MODELS

TEXTS = ["No chest pain.", "\U0001f600\r\nHer father had colon cancer.  Takes aspirin.", "", " \n"]
FLAGS = ("is_negated", "is_uncertain", "is_hypothetical", "is_historical", "is_family")


def pipeline(*phrases, spans_key=None, **config):
    """A pipeline whose first component finds the phrases, as entities or in a span group."""
    nlp = spacy.blank("en")
    if phrases:
        ruler = nlp.add_pipe("span_ruler", config={"spans_key": spans_key, "annotate_ents": spans_key is None})
        ruler.add_patterns([{"label": "RULE", "pattern": phrase} for phrase in phrases])
    nlp.add_pipe("clinspan", config=config)
    return nlp


def results(doc):
    return [(span.text, span.label_, span._.clinspan, span._.polarity, span._.is_negated) for span in doc.ents]


def answer(nlp, monkeypatch, *entities):
    """Makes the pipeline's model find just these entities."""
    tagger = nlp.get_pipe("clinspan").tagger
    monkeypatch.setattr(tagger._pipelines[tagger.scheme.name], "stages", [lambda note: note.entities.extend(entities)])


@pytest.fixture(scope="module")
def nlp():
    return pipeline()


def test_entities_group_and_attributes(nlp, tagger):
    [span] = nlp("No chest pain.").ents
    assert (span.text, span.label_, span._.polarity, span._.is_negated) == ("chest pain", "problem", "negative", True)
    for text in TEXTS:
        doc = nlp(text)
        wanted = [e.to_dict() | {"present": tagger.scheme.is_present(e)} for e in tagger(text).entities]
        assert [span._.clinspan for span in doc.spans["clinspan"]] == [span._.clinspan for span in doc.ents] == wanted


@pytest.mark.parametrize(
    ("name", "value", "raised"),
    [
        ("polarity", "negative", ["is_negated"]),
        ("modality", "possible", ["is_uncertain"]),
        ("modality", "hypothetical", ["is_hypothetical"]),
        ("modality", "proposed", ["is_hypothetical"]),
        ("modality", "conditional", []),
        ("temporality", "historical", ["is_historical"]),
        ("experiencer", "other", ["is_family"]),
    ],
)
def test_medspacy_flags(nlp, monkeypatch, name, value, raised):
    answer(nlp, monkeypatch, Entity(0, 4, "pain", "problem", attributes={name: value}))
    [span] = nlp("pain").ents
    assert [flag for flag in FLAGS if span._.get(flag)] == raised


def test_two_entities_in_one_token_share_a_span_and_both_are_kept(nlp, monkeypatch):
    fever = Entity(0, 5, "fever", "problem", attributes={"polarity": "positive"})
    chills = Entity(6, 12, "chills", "problem", attributes={"polarity": "negative"})
    answer(nlp, monkeypatch, fever, chills)
    doc = nlp(Doc(nlp.vocab, ["fever-chills"]))
    [span] = doc.ents
    assert (span.text, span._.is_negated) == ("fever-chills", False)
    assert span._.clinspan == fever.to_dict() | {"present": True, "merged": [chills.to_dict()]}


def test_earlier_entities_stay_unless_they_overlap():
    doc = pipeline("Boston", "chest")("Seen in Boston. No chest pain.")
    assert [(span.text, span.label_) for span in doc.ents] == [("Boston", "RULE"), ("chest pain", "problem")]


def test_keep_spans_labels_earlier_entities():
    doc = pipeline("chest pain", keep_spans=True)("No chest pain. Takes aspirin.")
    assert [(span.text, span.label_, span._.is_negated) for span in doc.ents] == [("chest pain", "RULE", True)]


def test_keep_spans_labels_a_group_with_overlaps():
    nlp = pipeline("chest pain", "pain", spans_key="rules", keep_spans=True, source="rules")
    doc = nlp("No chest pain.")
    assert ([span._.is_negated for span in doc.spans["rules"]], doc.ents) == ([True, True], ())
    with pytest.raises(ClinspanError, match="no span group 'rules'"), nlp.select_pipes(enable="clinspan"):
        nlp("No chest pain.")


def test_a_flag_that_the_scheme_cannot_judge_is_left_alone():
    nlp = pipeline(scheme="case-report", keep_spans=True)
    doc = nlp.make_doc("No chest pain.")
    doc.ents = [Span(doc, 1, 3, "RULE")]
    doc.ents[0]._.is_family = True
    [span] = nlp(doc).ents
    assert (span._.is_family, span._.polarity is not None) == (True, True)


def test_wrong_settings_are_named(tmp_path):
    for config, cause in (({"scheme": "clinicl"}, "did you mean"), ({"source": "x"}, "keep_spans")):
        with pytest.raises(ClinspanError, match=cause):
            pipeline(**config)
    with pytest.raises(ClinspanError, match="no such folder"):
        pipeline(model=str(tmp_path / "none"))("No fever.")


def test_a_saved_pipeline_carries_its_model_to_other_processes(nlp, tmp_path):
    model = shutil.copytree(MODELS["default"], tmp_path / "model")
    pipeline(model=str(model)).to_disk(tmp_path / "pipeline")
    shutil.rmtree(model)
    spacy.load(tmp_path / "pipeline").to_disk(tmp_path / "pipeline")
    script = f"""
import sys, spacy
spacy.blank("en")("A pipeline without the component.")
assert "clinspan.integrations.spacy" in sys.modules
assert not {{"clinspan.pipeline.tagger", "clinspan.model.bundle", "onnxruntime"}} & set(sys.modules)
docs = spacy.load(sys.argv[1]).pipe({TEXTS!a}, n_process=2, batch_size=1)
print(ascii([[(s.text, s.label_, s._.clinspan, s._.polarity, s._.is_negated) for s in doc.ents] for doc in docs]))
"""
    # spaCy imports torch if it can, which would take most of this test's time.
    script = "import sys; sys.modules['torch'] = None" + script
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "pipeline"], capture_output=True, text=True)
    assert done.stdout.strip() == ascii([results(nlp(text)) for text in TEXTS]), done.stderr


@pytest.mark.parametrize("stored", [False, True])
def test_relations_values_codes_and_sections(nlp, monkeypatch, stored):
    note = annotate("PLAN: [Lasix|medication] and [aspirin|medication] [daily|frequency]")
    relate(note, ("frequency", "Lasix", "daily"), ("frequency", "aspirin", "daily"))
    note.sections = [Section(start=0, end=len(note.text), name="plan")]
    note.entities[0].codes, note.entities[0].section = [Code(system="RxNorm", code="4603")], "plan"
    note.entities[2].value = Value(per_day=1)

    def stage(context):
        context.entities, context.relations, context.sections = note.entities, note.relations, note.sections

    tagger = nlp.get_pipe("clinspan").tagger
    monkeypatch.setattr(tagger._pipelines[tagger.scheme.name], "stages", [stage])
    doc = nlp(note.text)
    if stored:  # as it comes back from another process
        doc = Doc(nlp.vocab).from_bytes(doc.to_bytes())
    lasix, aspirin, daily = doc.ents
    assert (lasix._.details, lasix._.describes) == ({"frequency": [daily]}, {})
    assert daily._.describes == {"frequency": [lasix, aspirin]}
    assert lasix._.details["frequency"][0]._.value == {"per_day": 1}
    assert (lasix._.codes[0]["code"], lasix._.section_name, aspirin._.codes) == ("4603", "plan", None)
    assert [(span.label_, span.text) for span in doc.spans["clinspan_sections"]] == [("plan", note.text)]
    assert [list(relation["head"]) for relation in doc._.clinspan["relations"]] == [[6, 11], [16, 23]]


def test_rules_apply_and_are_saved_with_the_pipeline(tmp_path):
    (rules := tmp_path / "site.toml").write_text('[[term]]\ntext = "Zork"\nlabel = "procedure"')
    nlp = pipeline(rules=str(rules))
    nlp.to_disk(tmp_path / "saved")
    rules.unlink()
    for own in nlp, spacy.load(tmp_path / "saved"):
        assert [(span.label_, span._.clinspan["source"]) for span in own("Zork").ents] == [("procedure", "rule")]


def test_vocabularies_apply_and_are_saved_with_the_pipeline(tmp_path, own_table, athena):
    nlp = pipeline(vocabulary=[str(own_table), str(athena)], keep_spans=True)
    nlp.to_disk(tmp_path / "saved")

    def codes(own):
        doc = own.make_doc("ZPF and zorkosis")
        doc.ents = [Span(doc, at, at + 1, "problem") for at in (0, 2)]
        return [span._.codes[0]["code"] for span in own(doc).ents]

    before = codes(nlp)
    own_table.unlink()
    (athena / "CONCEPT.csv").unlink()
    assert before == codes(spacy.load(tmp_path / "saved")) == ["HF1", "400"]
