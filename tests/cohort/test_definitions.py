"""The definitions that are shipped, and the refusal of faulty ones."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_type_2_diabetes(cohort, tagged):
    drugs = ["Glucophage", "Lantus", "insulin", "glipizide", "Actos", "Januvia", "Ozempic", "Jardiance"]
    inside = {
        "named": "[NIDDM|problem]",
        "untyped": "PMH: [diabetes|problem temporality=historical]",
        "complication": "[diabetic neuropathy|problem]",
        "IFCC": "[HbA1c|test] [58 mmol/mol|result]. Start [metformin|medication modality=proposed].",
        **{drug: f"[A1c|test] [6.5%|result], on [{drug}|medication]" for drug in drugs},
    }
    outside = {
        "type 1": "[Diabetes|problem], that is [T1DM|problem]",
        "gestational": "[gestational diabetes|problem]",
        "insipidus": "[diabetes insipidus|problem]",
        "prediabetes": "[Prediabetes|problem], [A1c|test] [6.1%|result], on [metformin|medication]",
        "no unit": "[HbA1c|test] [39|result], on [metformin|medication]",
        "one value": "[A1c|test] [7%|result], on [lisinopril|medication]",
        "family": "Mother has [T2DM|problem experiencer=other]",
    }
    assert cohort(tagged(*(inside | outside).items()), "--define", "type-2-diabetes").who() == list(inside)


def test_heart_failure_with_reduced_ejection_fraction(cohort, tagged):
    notes = tagged(
        ("named", "[HFrEF|problem]"),
        ("systolic", "[acute on chronic systolic heart failure|problem]"),
        ("apart", "PMH: [CHF|problem temporality=historical]"),
        ("apart", "[LVEF|test] [35-40%|result]"),
        ("preserved", "[HFpEF|problem], [EF|test] [60%|result]"),
        ("mild", "[CHF|problem], [EF|test] [45%|result]"),
        ("no failure", "[LVEF|test] [35%|result]"),
        ("asked", "INDICATION: [heart failure|problem]\nFINDINGS: [LVEF|test] [35%|result]"),
    )
    assert cohort(notes, "--define", "HFrEF").who() == ["named", "systolic", "apart"]


def test_smoking_status(cohort, tagged):
    now, past, denied = "[Smokes|substance]", "[Ex-smoker|substance temporality=historical]", "polarity=negative"
    notes = tagged(
        ("smokes", now, "2020-01-01"),
        ("relapsed", past, "2020-01-01"),
        ("relapsed", "[Tobacco use disorder|problem]", "2022-01-01"),
        ("quit", now, "2020-01-01"),
        ("quit", past, "2022-01-01"),
        ("no longer", f"No [tobacco|substance {denied}]", "2022-01-01"),
        ("no longer", now, "2020-01-01"),
        ("never", f"[Nonsmoker|substance {denied}], [smokes marijuana|substance], [smokeless tobacco|substance]"),
        (
            "unknown",
            "Wife [smokes|substance experiencer=other]. [Secondhand smoke exposure|problem]. [Positive PPD|problem]",
        ),
    )
    found = cohort(notes, "--define", "smoking")
    statuses = [found.who(status) for status in ("current", "former", "never")]
    assert statuses == [["smokes", "relapsed"], ["quit", "no longer"], ["never"]]
    assert found.who() == ["smokes", "relapsed", "quit", "no longer"]


@pytest.mark.parametrize(
    ("arguments", "prefix", "patients"),
    [
        (["notes.csv", "--has", "diabetes"], "P0", "15"),
        (["cardiology.csv", "--define", "hfref"], "P1", "1267"),
        (["cardiology.csv", "--define", "smoking"], "P1", "12"),
    ],
)
def test_the_examples_with_the_model(cli, arguments, prefix, patients):
    result = cli("cohort", EXAMPLES / arguments[0], *arguments[1:], "--workers", "1")
    rows = [line.split(",") for line in result.out.splitlines()]
    assert [row[0] for row in rows if row[1] == "true"] == [prefix + patient for patient in patients]


@pytest.mark.parametrize(
    ("term", "fault"),
    [
        ("diabetis", "no term is known as 'diabetis'. The nearest: ICD10CM E11.9 Type 2 diabetes"),
        ("I50.77", "no term is known as 'I50.77'"),
        ("potassium", "'potassium' is ambiguous. Give one of: 'medication:potassium'"),
        ("I50 > 3", "only a test has a threshold"),
        ("medication:metformin > 3", "only a test has a threshold"),
        ("LVEF < forty", "'< forty' is no threshold"),
        ("LVEF < 4,5", "'< 4,5' is no threshold"),
        ("LVEF < 40 furlongs", "the unit 'furlongs' is not known"),
        ("LVEF < 40 and > 50", "no value can be"),
        (" ", "the term ' ' has no name"),
    ],
)
def test_a_term_is_refused_before_anything_is_read(cohort, term, fault):
    found = cohort("missing.csv", "--has", term)
    assert (found.status, f"error: --has: {fault}" in found.err) == (2, True), found.err


GOUT = "[criteria.a]\nterms = 'gout'\n"


@pytest.mark.parametrize(
    ("toml", "line", "fault"),
    [
        (GOUT + "min_note = 2", 3, "criterion 'a': unknown key 'min_note'; did you mean 'min_notes'?"),
        ("titel = 'x'\n" + GOUT, 1, "unknown key 'titel'; did you mean 'title'?"),
        (GOUT + "cohort = 'a'", 3, "'cohort' belongs at the top of the file"),
        (GOUT + "[criteria.b]\nmin_notes = 2", 3, "criterion 'b': it needs 'terms', 'pattern' or 'rule'"),
        (GOUT + "[criteria.b]\nrule = 'a or c'\n[criteria.c]\nrule = 'not b'", 4, "a cycle: b > c > b"),
        (GOUT + "[criteria.b]\nrule = 'a'\nlatest = true", 5, "beside 'rule' there can be no 'latest'"),
        ("\ncohort = 'a and aa'\n" + GOUT, 2, "no criterion is named 'aa'; did you mean 'a'?"),
        ("cohort = 'a and'\n" + GOUT, 1, "joined by and, or, not"),
        ("cohort = 'a(a)'\n" + GOUT, 1, "joined by and, or, not"),
        (f"cohort = '{'not ' * 500}a'\n" + GOUT, 1, "over 200 words"),
        ("[criteria.a]\n\nterms = ['gout', 'diabetis']", 3, "no term is known as 'diabetis'. The nearest"),
        (GOUT + "min_notes = 0", 3, "bad value for 'min_notes'"),
        (GOUT + "since = '1/2/2020'", 3, "write a date as 2024-01-31"),
        (GOUT + "since = 2021-01-01\nuntil = 2020-01-01", 3, "'since' is after 'until'"),
        (GOUT + "skip_sections = ['indications']", 3, "did you mean 'indication'?"),
        (GOUT + "status = 'negated'", 3, "there is no status 'negated'"),
        (GOUT + "threshold = '> 3'", 3, "'threshold' goes with a 'pattern'"),
        ("[criteria.a]\npattern = '('", 2, "no regular expression"),
        ('[criteria.a]\npattern = "\\bgout"', 2, "single quotes"),
        ("[[criteria]]\nterms = 'gout'", 1, "single brackets"),
        ("[criteria.not]\nterms = 'gout'", 1, "is not and, or or not"),
        ("[criteria.a]\nterms = gout", 2, "not TOML"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_faulty_definition_is_refused_by_name_and_line(cohort, toml, line, fault):
    found = cohort("missing.csv", toml=toml)
    assert (found.status, f"mine.toml, line {line}: " in found.err, fault in found.err) == (2, True, True), found.err


def test_a_call_needs_a_definition(cohort, tagged):
    notes = tagged(("A", "[Gout|problem]"))
    for arguments in (), ("--define", "asthma"):
        found = cohort(notes, *arguments)
        assert (found.status, "hfref, smoking, type-2-diabetes" in found.err) == (2, True)
    assert "it has no criteria" in cohort(notes, toml="").err
    assert "two columns would be named 'a_first'" in cohort(notes, toml=GOUT + "[criteria.a_first]\nrule = 'a'").err
