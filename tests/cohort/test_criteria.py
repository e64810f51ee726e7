from dataclasses import replace

import pytest
from helpers import annotate, relate

from clinspan import Code


def measured(test, *results):
    marked = f"[{test}|test] was found to be " + ", up from ".join(f"[{result}|result]" for result in results)
    return relate(annotate(marked), *(("result", test, result) for result in results))


def test_only_what_the_patient_has_or_had_counts(cohort, tagged):
    notes = tagged(
        ("now", "Has [CHF|problem]."),
        ("past", "PAST MEDICAL HISTORY: [HFrEF|problem temporality=historical]"),
        ("denied", "No [heart failure|problem polarity=negative]."),
        ("family", "Mother never had [CHF|problem experiencer=other polarity=negative]."),
        ("possible", "Possible [CHF|problem modality=possible]."),
        ("hypothetical", "Risk of [CHF|problem modality=hypothetical]."),
        ("under indication", "INDICATION: [heart failure|problem]"),
        ("under instructions", "PATIENT INSTRUCTIONS:\n[Heart failure|problem] means a weak pump."),
        ("other", "Has [renal failure|problem]."),
    )
    found = cohort(notes, "--has", "heart failure")
    assert (found.status, found.who()) == (0, ["now", "past"])
    statuses = {patient: row["has_heart_failure_status"] for patient, row in found.rows.items()}
    assert statuses == {patient: patient for patient in statuses} | {"now": "current", "other": ""}
    assert [patient for patient, row in found.rows.items() if row["has_heart_failure_denied"] == "1"] == ["denied"]
    assert "'heart failure' is ICD10CM I50 Heart failure" in found.err
    assert "in the cohort: 2 of 9 patients, from 9 notes" in found.err


def test_a_patients_notes_are_summed_in_any_order(cohort, tagged):
    notes = [
        ("A", "[Gout|problem] and more [gout|problem].", "2021-05-01"),
        ("B", "[Asthma|problem].", "2020-01-01"),
        ("A", "No [gout|problem polarity=negative].", "2019-01-01"),
        ("A", "His [gout|problem] is back.", "2023-02-03"),
    ]
    for order in notes, notes[::-1]:
        found = cohort(tagged(*order), "--has", "gout")
        cells = found.cells("A", "has_gout", "present", "denied", "notes", "first", "last", "evidence")
        assert cells == ("3", "1", "2", "2021-05-01", "2023-02-03", "His gout is back.")
        assert found.rows["A"]["notes"] == "3"


def test_all_that_is_asked_for_must_hold(cohort, tagged):
    notes = tagged(
        ("A", "[T2DM|problem], on [Lipitor|medication]."),
        ("B", "[T2DM|problem], on [simvastatin|medication]. [Gout|problem]."),
        ("C", "[T2DM|problem]. No [gout|problem polarity=negative]."),
        ("D", "[Type 1 diabetes|problem], on [Crestor|medication]."),
    )
    found = cohort(notes, "--has", "e11", "--has", "statins", "--lacks", "gout")
    assert (found.who(), found.who("lacks_gout"), found.who("has_statins")) == (["A"], list("ACD"), list("ABD"))
    assert "after has_e11: 3\nclinspan: after has_statins: 2\nclinspan: after lacks_gout: 1" in found.err


@pytest.mark.parametrize(("term", "patients"), [("heart failure", "ABC"), ("I50", "AB"), ("HF1", "C")])
def test_a_vocabulary_adds_to_the_shipped_ones(cohort, tagged, own_table, term, patients):
    notes = tagged(("A", "[CHF|problem]"), ("B", "[HFrEF|problem]"), ("C", "[ZPF|problem]"), ("D", "[MI|problem]"))
    assert cohort(notes, "--has", term, "--vocabulary", own_table).who() == list(patients)


def test_a_drug_that_is_named_only_by_its_class_counts(cohort, tagged):
    assert cohort(tagged(("A", "On a [statin|medication].")), "--has", "statins").who() == ["A"]


def test_an_allergy_is_not_a_drug_that_is_taken(cohort, tagged):
    notes = tagged(("A", "Allergic to [amoxicillin|allergen]."), ("B", "On [amoxicillin|medication]."))
    assert cohort(notes, "--has", "amoxicillin").who() == ["B"]
    assert cohort(notes, "--has", "allergen:amoxicillin").who() == ["A"]


def test_given_codes_are_trusted_and_an_uncoded_wording_is_shown(cohort, tagged):
    coded, uncoded = annotate("[Podagra majora|problem]"), annotate("[Quixotic gout|problem]")
    coded.entities[0].codes, uncoded.entities[0].codes = [Code(system="ICD10CM", code="M10.9")], []
    found = cohort(tagged(("A", coded), ("B", uncoded)), "--has", "gout")
    assert (found.who(), found.cells("B", "has_gout", "status")) == (["A"], ("no code",))
    assert "have a term's words but no code were set aside: 1" in found.err


@pytest.mark.parametrize(
    ("term", "patients"),
    [("smoking", "A"), ("alcohol", "CD"), ("alcohol use disorder", "D"), ("drug use", "B"), ("substance:crack", "B")],
)
def test_substances_are_known_by_their_words(cohort, tagged, term, patients):
    uses = {"A": "cigarettes", "B": "smokes crack", "C": "drinks wine", "D": "alcohol abuse"}
    notes = tagged(*((patient, f"[{use}|substance]") for patient, use in uses.items()))
    assert cohort(notes, "--has", term).who() == list(patients)


@pytest.mark.parametrize(
    ("term", "test", "result", "status"),
    [
        ("LVEF < 40", "EF", "35%", "within the threshold"),
        ("LVEF < 40 %", "ejection fraction", "40%", "outside the threshold"),
        ("LVEF \u2264 40%", "LVEF", "35-40 %", "within the threshold"),
        ("LVEF < 40 %", "LVEF", "35-45%", "across the threshold"),
        ("LVEF < 40 %", "LVEF", "<40%", "within the threshold"),
        ("LVEF < 40 %", "LVEF", ">55%", "outside the threshold"),
        ("LVEF < 40 %", "LVEF", "0.55", "outside the threshold"),
        ("LVEF < 40 %", "LVEF", "reduced", "no number"),
        ("LVEF > 40 and < 50 %", "LVEF", "45", "within the threshold"),
        ("HbA1c >= 6.5 %", "A1c", "42 mmol/mol", "another unit"),
        ("hemoglobin < 10 g/dL", "Hb", "99 g/L", "within the threshold"),
        ("hemoglobin < 10 g/dL", "Hb", "100 g/L", "outside the threshold"),
        ("weight > 100 kg", "weight", "210 lbs", "outside the threshold"),
        ("temperature >= 38 C", "Temp", "100.4 F", "within the threshold"),
        ("systolic blood pressure >= 140", "BP", "150/80", "within the threshold"),
        ("diastolic blood pressure >= 90 mmHg", "BP", "150/80 mmHg", "outside the threshold"),
        ("LVEF < 40", "heart rate", "35", ""),
    ],
)
def test_thresholds(cohort, tagged, term, test, result, status):
    found = cohort(tagged(("A", measured(test, result))), toml=f"[criteria.c]\nterms = '{term}'")
    assert found.cells("A", "c", "status", "result") == (status, result if status else "")
    assert found.who() == ["A"] * (status == "within the threshold")


def test_a_value_needs_its_relation(cohort, tagged):
    notes = tagged(("A", relate(annotate("[LVEF|test] [20%|result]"))), ("B", "Check [EF|test modality=proposed]"))
    found = cohort(notes, "--has", "LVEF<40")
    assert (found.who(), found.cells("A", "has_lvef_lt_40", "status")) == ([], ("no value",))
    assert "with no value tied to them were set aside: 1" in found.err


def test_a_threshold_without_a_unit_warns_of_mixed_units(cohort, tagged):
    notes = tagged(("A", measured("A1c", "5.1%")), ("B", measured("A1c", "31 mmol/mol")))
    assert "values in %, mmol/mol were all compared" in cohort(notes, "--has", "HbA1c > 6.5").err


def test_the_latest_value_decides(cohort, tagged):
    notes = tagged(
        ("recovered", measured("LVEF", "55%"), "2024-01-01"),
        ("recovered", measured("LVEF", "30%"), "2020-01-01"),
        ("worse", measured("LVEF", "55%"), "2020-01-01"),
        ("worse", measured("LVEF", "30%"), "2024-01-01"),
        ("recalled", measured("LVEF", "55%", "30%"), "2024-01-01"),
    )
    found = cohort(notes, toml="criteria.ever.terms = 'EF < 40'\ncriteria.now = {terms = 'EF < 40', latest = true}")
    assert (found.who("ever"), found.who("now")) == (["recovered", "worse", "recalled"], ["worse"])
    assert found.cells("recovered", "now", "result") == found.cells("recalled", "now", "result") == ("55%",)


def test_the_least_number_of_notes_counts_a_repeated_note_once(cohort, tagged):
    notes = tagged(("A", "[Gout|problem], [gout|problem]."), ("B", "[Gout|problem]."), ("B", "[Gout|problem]."))
    assert cohort(notes, notes, toml="[criteria.c]\nterms = 'gout'\nmin_notes = 2").who() == ["B"]


@pytest.mark.parametrize(
    ("keys", "patients"),
    [
        ("", "ACD"),
        ("skip_sections = []", "ABCD"),
        ("skip_sections = 'Past History'", "ABD"),
        ("sections = ['indication', 'assessment']", "AB"),
        ("status = 'current'", "AD"),
        ("status = ['family', 'past']", "CE"),
        ("except = 'type 1 diabetes'", "AC"),
        ("since = 2022-01-01", "CD"),
        ("since = '2020-01-01'\nuntil = 2022-01-01", "AC"),
    ],
)
def test_limits(cohort, tagged, keys, patients):
    notes = tagged(
        ("A", "ASSESSMENT: [diabetes|problem]", "2020-01-01"),
        ("B", "INDICATION: [diabetes|problem]", "2021-01-01"),
        ("C", "PMH: [diabetes|problem temporality=historical]", "2022-01-01T23:59:00"),
        ("D", "Has [T1DM|problem]", "2023-01-01"),
        ("E", "Father: [diabetes|problem experiencer=other]"),
    )
    assert cohort(notes, toml=f"[criteria.c]\nterms = 'diabetes'\n{keys}").who() == list(patients)


def test_a_pattern_finds_what_no_vocabulary_names(cohort, tagged):
    notes = tagged(("A", measured("Wombat index", "12")), ("B", measured("wombat", "3")), ("C", "[Wombat 12|problem]"))
    found = cohort(notes, toml="[criteria.c]\npattern = '^wombat'\nlabels = 'test'\nthreshold = '>= 10'")
    assert (found.who(), found.cells("B", "c", "denied"), found.cells("C", "c", "status")) == (["A"], ("1",), ("",))


@pytest.mark.parametrize(
    ("top", "patients"),
    [
        ("", "A"),
        ("cohort = 'gout or asthma and cough'", "AB"),
        ("cohort = '(gout OR asthma) AND NOT cough'", "BC"),
        ("cohort = 'not either'", "D"),
    ],
)
def test_logic(cohort, tagged, top, patients):
    notes = tagged(
        ("A", "[asthma|problem], [cough|problem]"),
        ("B", "[gout|problem]"),
        ("C", "[asthma|problem]"),
        ("D", "[cough|problem]"),
    )
    criteria = "".join(f"[criteria.{name}]\nterms = '{name}'\n" for name in ("gout", "asthma", "cough"))
    assert cohort(notes, toml=f"{top}\n[criteria.either]\nrule = 'gout or asthma'\n{criteria}").who() == list(patients)


def test_evidence_is_quoted_without_markup(cohort, tagged):
    note = annotate("<html><body><p>Has <b>[gout|problem]</b> again.</p></body></html>")
    found = cohort(tagged(("A", replace(note, sections=[]))), "--has", "gout")
    assert found.cells("A", "has_gout", "evidence") == ("Has gout again.",)
