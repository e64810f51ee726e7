import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinspan.text.sections import Sectioner, section_names

NOTE = """Chief Complaint: cough
History of Present Illness: Three days of cough.
Past Medical History: asthma
Family History: mother with diabetes
Medications: albuterol
Allergies: penicillin
Physical Exam: wheezes
Impression: bronchitis
Plan: rest"""
NAMES = ["chief_complaint", "present_illness", "past_history", "family_history", "medications", "allergies", "exam"]
LAYOUTS = {
    "as it is": lambda note: note,
    "from Windows": lambda note: "\ufeff" + note.replace("\n", "\r\n"),
    "paragraphs": lambda note: note.replace("\n", "\n\n").replace(": ", ":\n"),
    "no colons": lambda note: note.replace("\n", "\n\n").replace(": ", "\n"),
    "underlined": lambda note: note.replace(": ", "\n-------\n"),
    "Markdown": lambda note: re.sub(r"(?m)^(.*): ", r"## \1\n", note),
    "bold": lambda note: re.sub(r"(?m)^(.*:)", r"**\1**", note),
    "dashes": lambda note: note.replace(": ", " - "),
    "tabs": lambda note: note.replace(": ", "\t"),
    "breaks as gaps": lambda note: note.replace("\n", "    ").replace(": ", "  "),
    "breaks as spaces": lambda note: note.replace("\n", " "),
    "breaks as full stops": lambda note: note.replace("\n", ". "),
}


def section_of(word, text):
    return next(section_names(Sectioner()(text), [text.index(word)]))


@pytest.mark.parametrize("case", [str, str.upper])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_sections(layout, case):
    assert [section.name for section in Sectioner()(case(LAYOUTS[layout](NOTE)))] == [*NAMES, "impression", "plan"]


def test_a_section_reaches_from_its_heading_to_the_next():
    sections = Sectioner()("Seen today.\nHPI: Cough.\nPLAN: Rest.")
    assert [section.to_dict() for section in sections] == [
        {"start": 12, "end": 24, "name": "present_illness", "heading": "HPI"},
        {"start": 24, "end": 35, "name": "plan", "heading": "PLAN"},
    ]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("FAMILY HISTORY: diabetes\nTRANSPORT NEEDS: word", None),
        ("Family History:\ndiabetes\n\nTransport Needs:\nword", None),
        ("Family History\ndiabetes\n\nTransport Needs\nword", None),
        ("Family history: diabetes. Transport needs: word", None),
        ("FAMILY HISTORY: DIABETES. TRANSPORT NEEDS: WORD word", None),
        ("Medications: aspirin\nLungs: word", None),
        ("Family History: see below\nMother: diabetes\nMaternal aunt: word", "family_history"),
        ("EXAM: alert\nHEENT: clear\nLUNGS: word", "exam"),
        ("Plan:\n\nGout:\nrest\n\nAsthma:\nword", "plan"),
        ("PLAN:\nSee below.\nAsthma: word", "plan"),
        ("Medications:\nnaloxone\nFreq: once  Indication: word", "medications"),
        ("Vitals: T: 98 P: 88 word", "vitals"),
        ("Vitals: stable\nP: 88 word", "vitals"),
        ("S: cough\nO: clear\nA: cold\nP: word", "plan"),
        ("Labs: low. Vitamin A: 30 word", "results"),
        ("HPI: SHE STOPPED ALL HER\nMEDICATIONS.\nword", "present_illness"),
        ("HPI: No family history of stroke, and the plan is word", "present_illness"),
        ("Past Medical History:  Diagnosis  Date  word", "past_history"),
        ("HISTORY OF PRESENT ILLNESS Cough. PAST MEDICAL HISTORY Asthma and word", "past_history"),
        ("Current Outpatient Medications on File Prior to Visit\nword", "medications"),
        ("Eye meds: word", "medications"),
        ("Medical and Surgical History: word", "past_history"),
        ("Prior hospitalizations: word", "past_history"),
        ("1. FINDINGS: word", "findings"),
        ("PMH- gout\nPlan- word", "plan"),
        ("Past illnesses: word", "past_history"),
        ("Ocular family history: word", "family_history"),
        ("Family ocular history: word", "family_history"),
        ("Labs: low\nMedications per parent: word", "medications"),
        ("HPI: cough\nLabs 10/9: word", "results"),
        ("HPI: cough\nLast Filed Vital Signs: word", "vitals"),
        ("Medications: none\nMedications to avoid: word", "allergies"),
        ("Source of history: word", None),
        ("Annual Well Woman Exam\nword", None),
        ("History   Smoking Status   word", "social_history"),
        ("HISTORY: word\nCOMPARISON: none", "indication"),
        ("Family history: gout\n\nSpecialty Comments\nword", None),
        ("Family history: gout\nSummary: word", None),
        ("Social history: single\nTobacco Comment: word", "social_history"),
        ("Instructions: rest\nGet help right away if: word", "instructions"),
        (f"Seen.\nHPI: {'She has a cough. ' * 20}The scan showed two things: word", "present_illness"),
    ],
)
def test_what_ends_a_section(text, name):
    assert section_of("word", text) == name


def test_further_headings_come_first():
    sectioner = Sectioner([(re.compile("(?i)screened and absent"), "screening"), (re.compile("Plan"), None)])
    found = sectioner("HPI: cough\nScreened and absent\nfever\nPlan: rest")
    assert [(section.heading, section.name) for section in found][1:] == [
        ("Screened and absent", "screening"),
        ("Plan", "plan"),
    ]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"\n\r\t :.-#*(/&1\u00a0", "  ", "PLAN", "Exam", "Zebra", "of", "O/E"])).map("".join))
def test_sections_tile_the_text_from_the_first_heading(text):
    sections = Sectioner()(text)
    assert all(text.startswith(each.heading, each.start) and each.start < each.end for each in sections)
    assert [each.end for each in sections] == [*(each.start for each in sections), len(text)][1:]
