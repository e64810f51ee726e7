import pickle

import pytest
from helpers import annotate

import clinspan
from clinspan import ClinspanError, Code
from clinspan.pipeline.context import Context
from clinspan.pipeline.rules.checking import Rules
from clinspan.pipeline.rules.file import RuleFile
from clinspan.pipeline.rules.stages import RuleStage, set_attributes
from clinspan.pipeline.sections import SectionStage
from clinspan.terms.terminology import Terminology
from clinspan.text.tokens import tokenize

NEGATIVE = 'attributes = { polarity = "negative" }'
TERM = '[[term]]\ntext = "IDDM2"\nlabel = "problem"\n'
HEADING = f'[[heading]]\ntext = "Registry checklist"\n{NEGATIVE}\n'


@pytest.fixture
def apply(tagger):
    """The rules, over a model that finds the marked spans and calls each of them positive."""

    def run(content, marked, **options):
        rules, given = Rules(RuleFile("site.toml", content), tagger.scheme, Terminology()), annotate(marked)
        note = Context(text=given.text, tokens=tokenize(given.text), entities=given.entities, **options)
        SectionStage(rules.sectioner)(note)
        RuleStage(rules, tagger.scheme)(note)
        for entity in note.entities:
            entity.attributes = {} if entity.label == "dosage" else {"polarity": "positive"}
        set_attributes(note)
        return note

    return run


def texts(note):
    return [entity.text for entity in note.entities]


def negated(note):
    return [entity.text for entity in note.entities if entity.attributes.get("polarity") == "negative"]


def problems(text):
    return text.replace("]", "|problem]")


def test_a_term_has_its_code_and_the_status_that_the_model_gives(tmp_path):
    (path := tmp_path / "site.toml").write_text(TERM + 'code = "e119"\n')
    tagger = clinspan.load(rules=path)
    path.unlink()
    for own in tagger, pickle.loads(pickle.dumps(tagger)):
        for text, polarity in ("She has iddm2.", "positive"), ("<p>No history of <b>IDDM2</b>.</p>", "negative"):
            (entity,) = own(text).entities
            assert (entity.text.upper(), entity.label, entity.source) == ("IDDM2", "problem", "rule")
            assert entity.attributes["polarity"] == polarity
            assert [(code.system, code.code) for code in entity.codes] == [("ICD10CM", "E11.9")]
    assert all(entity.label == "Disease" for entity in tagger("She has IDDM2.", scheme="disease").entities)


@pytest.mark.parametrize(
    ("words", "marked", "found"),
    [
        ("IDDM2", "iddm2/HTN, NIDDM2 and IDDM22", ["iddm2"]),
        ("crohn's  flare", "CROHN\u2019S\r\nflare", ["CROHN\u2019S\r\nflare"]),
        ("red eye", "red\n\neye", []),
        ("c/o-x", "C/O\u2013X.", ["C/O\u2013X"]),
        ("sugar disease", "[high sugar|test] [disease|problem] and [gout|problem]", ["sugar disease", "gout"]),
    ],
)
def test_a_term_is_whole_words_and_displaces_what_it_overlaps(apply, words, marked, found):
    assert texts(apply(f'[[term]]\ntext = "{words}"\nlabel = "problem"', marked)) == found


def test_the_longer_term_wins_and_may_have_a_new_label_and_system(apply):
    rules = (
        'labels = ["device"]\n[[term]]\ntext = ["port", "line"]\nlabel = "problem"\n'
        "[[term]]\npattern = 'port \\d+'\nlabel = 'device'\ncode = 17\nsystem = 'Local'\nname = 'Port'"
    )
    first, second = apply(rules, "port 12 and line").entities
    assert (first.text, first.label, second.text, second.label) == ("port 12", "device", "line", "problem")
    assert first.codes == [Code(system="Local", code="17", name="Port", score=1.0)]


@pytest.mark.parametrize(
    ("rule", "marked", "left"),
    [
        (r"pattern = '\(CMS/HCC\)'", "[Sepsis (CMS/HCC)], ([CMS]/[HCC]) and [HCC]", ["Sepsis", "HCC"]),
        ('text = "discharge"', "[Discharge] today, [vaginal discharge]", ["vaginal discharge"]),
        ('text = "stroke clinic"', "[stroke], seen in [stroke] clinic", ["stroke"]),
        ('text = "MS"\nlabel = "medication"', "[MS]", ["MS"]),
        ('text = "IDDM2 study"\n' + TERM, "iddm2, in the IDDM2 study", ["iddm2"]),
    ],
)
def test_ignored_text_is_in_no_span(apply, rule, marked, left):
    assert texts(apply(f"[[ignore]]\n{rule}", problems(marked))) == left


def test_kept_spans_are_described_but_not_changed(apply):
    rules = f'{TERM}{NEGATIVE}\n[[ignore]]\ntext = "gout"'
    note = apply(rules, problems("[IDDM2], [gout], IDDM2, [severe IDDM2]"), keep_spans=True)
    assert (texts(note), negated(note)) == (["IDDM2", "gout", "severe IDDM2"], ["IDDM2"])


@pytest.mark.parametrize(
    "marked",
    [
        "Registry checklist: [asthma], [gout]\nShe has [fever].",
        "Has [fever]. REGISTRY CHECKLIST: [asthma]; [gout]. Assessment: [cough]",
        "Has [fever].\nRegistry checklist - [asthma], [gout]\nPlan: treat [cough]",
        "[fever]\r\n\r\n**Registry checklist**\r\n- [asthma]\r\n- [gout]\r\nShe has a [cough].",
        "Registry checklist:\n\n1. [asthma]\n\n2. [gout]\n\nShe has [fever].",
        "Registry checklist:\n[asthma]\n[gout]\n\n[fever] since May",
        "Registry checklist:\nLungs: [asthma]\nJoints: [gout]\n\nShe has [fever].",
        "Registry checklist: [asthma],\n[gout]\nLocal problems:\n- [fever]",
        "Registry checklist (2024): [asthma], [gout]. Found today: [fever]",
        "Registry checklist:\n[asthma]\nScreened: 2019\n[gout]\nfound today: [fever]",
        "Registry checklist:\n[asthma]\n[gout]\nPatient reports a [fever].",
        "Registry checklist:\n- [asthma]. Onset: never\n- [gout]\nLocal registry checklist: [fever]",
        "[fever]  Registry Checklist  Diagnosis\tDate  \u2022 [asthma]\t2010  \u2022 [gout]\t2011    Plan: [cough]",
        "Has [fever].    Registry checklist:  - [asthma]  - [gout]    She has a [cough].",
    ],
)
def test_a_heading_reaches_to_the_end_of_its_list(apply, marked):
    note = apply(HEADING, problems(marked))
    assert negated(note) == ["asthma", "gout"]
    assert [entity.text for entity in note.entities if entity.source == "rule"] == ["asthma", "gout"]


def test_a_heading_names_a_section_and_may_reach_over_all_of_it(apply):
    marked = problems("Registry checklist: [asthma]\n\nAlso [gout].\n\nPlan: [fever]")
    note = apply(HEADING + 'section = "screening"\nwhole_section = true', marked)
    assert (negated(note), [section.name for section in note.sections]) == (["asthma", "gout"], ["screening", "plan"])
    assert negated(apply(HEADING, problems("The registry checklist shows [asthma]."))) == []


def test_a_known_heading_keeps_its_section_and_a_longer_one_is_another(apply):
    assert negated(apply(HEADING, problems("Old Registry Checklist: [gout]"))) == []
    note = apply(HEADING.replace("Registry checklist", "plan"), "Plan: [aspirin|medication] [81 mg|dosage]")
    assert (negated(note), note.sections[0].name) == (["aspirin"], "plan")


@pytest.mark.parametrize(
    ("more", "marked", "reached"),
    [
        ("", "[cough], xx [fever], [E. coli sepsis] or [gout]. Has [rash]", ["fever", "E. coli sepsis", "gout"]),
        ("", "XX: [fever] but [rash]", ["fever"]),
        ("", "(xx [fever]) [rash]", ["fever"]),
        ("", "xx [fever]\n- [rash]", ["fever"]),
        ("words = 2", "xx high [fever], [rash]", ["fever"]),
        ("position = 'after'", "Has [CHF], [PE] - xx, [rash]", ["PE"]),
        ("position = 'after'", "[CHF]. [MI], [PE] and [DVT] xx", ["MI", "PE", "DVT"]),
        ("label = 'test'", "xx [fever]", []),
        ("[[cue]]\ntext = 'not xx'\nattributes = { modality = 'possible' }", "not xx [fever]", []),
        ("[[cue]]\ntext = 'yy'\nattributes = { polarity = 'positive' }", "xx [fever], yy [rash]", ["fever"]),
    ],
)
def test_a_cue_reaches_to_the_end_of_its_clause(apply, more, marked, reached):
    assert negated(apply(f'[[cue]]\ntext = "xx"\n{NEGATIVE}\n{more}', problems(marked))) == reached


def test_a_term_beats_a_cue_and_a_cue_beats_a_heading(apply):
    rules = f"{TERM}{NEGATIVE}\n{HEADING}[[cue]]\ntext = 'has'\nattributes = {{ polarity = 'positive' }}"
    assert negated(apply(rules, problems("Registry checklist: [gout], has [asthma], IDDM2"))) == ["gout", "IDDM2"]


@pytest.mark.parametrize(
    ("content", "line", "fault"),
    [
        ('[[term]]\ntext = "x"', 1, "'label' is missing"),
        ('[[term]]\ntext = "x"\nlable = "problem"', 3, "did you mean 'label'"),
        ('[[term]]\ntext = "x"\nlabel = "problm"', 3, "did you mean 'problem'"),
        ('[[term]]\ntext = " "\nlabel = "problem"', 2, "empty"),
        (TERM + 'pattern = "x"', 1, "either 'text' or 'pattern'"),
        (TERM + 'code = "E11.99999"', 4, "no vocabulary"),
        (TERM + "code = 250.00", 4, "put it in quotes"),
        (TERM + 'attributes = { polarity = "negatve" }', 4, "did you mean 'negative'"),
        (TERM + '[term.attributes]\npolarty = "negative"', 1, "did you mean 'polarity'"),
        (TERM.replace("problem", "dosage") + NEGATIVE, 4, "has no polarity"),
        (TERM + TERM.replace("problem", "test").lower(), 5, "of line 4 gives the same words"),
        ("[[ignore]]\npattern = '(a'", 2, "not a regular expression"),
        ("[[ignore]]\npattern = 'a*'", 2, "no text"),
        ('[[ignore]]\npattern = "\\bx"', 2, "single quotes"),
        ('[[ignore]]\npattern = "\\(x"', 2, "single quotes"),
        ('[[heading]]\ntext = "x"', 1, "'attributes', 'section' or both"),
        ('[[heading]]\ntext = "x: y"\nsection = "plan"', 2, "ends at a colon"),
        (f'[[cue]]\ntext = "x"\nposition = "left"\n{NEGATIVE}', 3, "'before' or 'after'"),
        ('[[terms]]\ntext = "x"', 1, "did you mean 'term'"),
        ('[term]\ntext = "x"', 1, "double brackets"),
    ],
)
def test_a_bad_rule_is_refused_by_its_line(apply, content, line, fault):
    with pytest.raises(ClinspanError, match=f"^site.toml, line {line + 3}: ") as refusal:
        apply(f"[[cue]]\ntext = 'fine'\n{NEGATIVE}\n{content}", "")
    assert fault in str(refusal.value)
