import pytest
from helpers import annotate

from clinspan import Document
from clinspan.pipeline.codes import CodeStage
from clinspan.terms.terminology import Terminology


@pytest.mark.parametrize(
    ("label", "code", "wordings"),
    [
        ("problem", "I50.9", ["CHF", "congestive heart failure", "Heart Failure", "failure, heart", "cardiac failure"]),
        ("problem", "I50.22", ["chronic HFrEF", "chronic systolic heart failure"]),
        ("problem", "E11.9", ["T2DM", "diabetes mellitus type II", "DM2", "type-2 diabetic"]),
        ("problem", "R19.7", ["diarrhoea", "diarhea", "loose stools"]),
        ("problem", "K25.9", ["gastric ulcers", "stomach ulcer"]),
        ("problem", "M25.561+M25.562", ["bilateral knee pain"]),
        ("problem", "R07.9+R10.9", ["chest and abdominal pain"]),
        ("problem", "R50.9", ["afebrile", "fevers", "pyrexia"]),
        ("medication", "4603", ["Lasix", "furosemide", "frusemide", "furosemid", "IV Lasix drip"]),
        ("medication", "6918", ["metoprolol succinate ER", "Toprol-XL"]),
        ("medication", "83367", ["atorvastatin calcium", "atorvastatin (LIPITOR)"]),
        ("medication", "17767+18867", ["amlodipine/benazepril", "Lotrel", "benazepril-amlodipine"]),
        ("medication", "2418+47613", ["calcium citrate/vitamin D3"]),
        ("medication", "31994+4124", ["norgestimate-ethinyl estradiol"]),
        ("allergen", "2670", ["codeine"]),
        ("test", "10230-1", ["LVEF", "ejection fraction", "EF"]),
        ("test", "4548-4", ["HbA1c", "hemoglobin A1c"]),
        ("test", "D008279", ["MRI", "MRI of the left knee"]),
        ("procedure", "D001062", ["appendectomy", "lap appy"]),
    ],
)
def test_wordings_of_one_thing_have_its_code(coded, label, code, wordings):
    assert {text: coded(f"[{text}|{label}]") for text in wordings} == {text: [code] for text in wordings}


@pytest.mark.parametrize(
    ("label", "first", "second"),
    [
        ("problem", "hypokalemia", "hyperkalemia"),
        ("problem", "hypothyroidsm", "hyperthyroidsm"),
        ("problem", "left knee pain", "right knee pain"),
        ("problem", "type 1 diabetes", "type 2 diabetes"),
        ("problem", "diabetes", "diabetes insipidus"),
        ("problem", "migraine with aura", "migraine without aura"),
        ("problem", "burn", "burning"),
        ("problem", "dysphagia", "dysphasia"),
        ("medication", "hydralazine", "hydroxyzine"),
        ("medication", "Celebrex", "Celexa"),
        ("medication", "prednisone", "prednisolone"),
        ("test", "free T4", "T4"),
        ("test", "urine sodium", "sodium"),
    ],
)
def test_near_wordings_of_different_things_have_different_codes(coded, label, first, second):
    one, other = coded(f"[{first}|{label}] and [{second}|{label}]")
    assert one
    assert other
    assert one != other


@pytest.mark.parametrize(
    "marked",
    [
        "[lesion|problem]",
        "[zorkitis|problem]",
        "[Segond fracture|problem]",
        "[hydrazyline|medication]",
        "[shellfish|allergen]",
        "[anti-zork IgG|test]",
        "[...|problem]",
        f"[{'pain ' * 1000}|problem]",
    ],
    ids=lambda marked: marked[:30],
)
def test_doubt_gives_no_code(coded, marked):
    assert coded(marked) == [""]


@pytest.mark.parametrize(
    ("marked", "codes"),
    [
        ("[MS|problem] on ocrelizumab", ["G35.D"]),
        ("Echo shows severe [MS|problem] of the valve", ["I05.0"]),
        ("[PE|problem] on apixaban", ["I26.99"]),
        ("[PVD|problem] with floaters OD", ["H43.819"]),
        ("[PT|test] 12.1", ["5902-2"]),
        ("Has major depression (MD). The [MD|problem] is worse.", ["F32.9"]),
        ("Has zork syndrome (MS is not meant). Morning stiffness (MS) too; [MS|problem] lasts an hour.", ["M25.60"]),
        ("No [f|problem]/[c|problem]/[n|problem]/[v|problem]", ["R50.9", "R68.83", "R11.0", "R11.10"]),
        ("No c/[c|problem]/[e|problem]", ["R68.3", "R60.9"]),
        ("UA: [glucose|test] negative", ["5792-7"]),
        ("UA clear. BMP: Na 140, BUN 9, [glucose|test] 99", ["2345-7"]),
    ],
)
def test_the_note_decides_what_a_short_form_means(coded, marked, codes):
    assert coded(marked) == codes


def test_a_site_and_a_degree_refine_the_code(coded):
    assert coded("[Pain|problem] in the [right knee|anatomy]", ("anatomy", "Pain", "right knee")) == ["M25.561"]
    assert coded("[CKD|problem], [stage IV|severity]", ("severity", "CKD", "stage IV")) == ["N18.4"]
    marked = "[Pain|problem] in the [left knee|anatomy] and [right shoulder|anatomy]"
    assert coded(marked, ("anatomy", "Pain", "left knee"), ("anatomy", "Pain", "right shoulder")) == ["R52"]


def test_a_looser_match_has_a_lower_score():
    document = annotate("[hypertension|problem], [hypertention|problem], [zork hypertension|problem]")
    exact, misspelt, partial = (entity.codes[0] for entity in CodeStage(Terminology()).coded(document).entities)
    assert {exact.code, misspelt.code, partial.code} == {"I10"}
    assert 1 > exact.score > misspelt.score > partial.score


def test_a_drug_class_has_a_heading_and_no_ingredient():
    document = CodeStage(Terminology()).coded(annotate("On a [beta blocker|medication]."))
    [entity] = Document.from_dict(document.to_dict()).entities
    assert (entity.codes, entity.drug_class.name) == ([], "Adrenergic beta-Antagonists")
