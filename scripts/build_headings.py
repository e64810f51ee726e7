"""Map the public lists of section headings to clinspan's section names.

    python scripts/build_headings.py FOLDER > src/clinspan/text/sections/published.tsv

FOLDER holds SecTag.section.txt.gz and medspaCy's section_patterns.json.
"""

import gzip
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

CREDIT = """\
# Made by scripts/build_headings.py from the headings of SecTag (Denny et al., Vanderbilt University; the Mayo Clinic's
# copy, Apache-2.0) and of medspaCy (Eyre et al., MIT licence). A name in brackets is a kind of part, not a section."""

# By SecTag's place in its hierarchy. The longest that fits counts, and None leaves a branch out.
SECTAG = {
    "5.21.38": "disposition",
    "5.22": "diagnosis",
    "5.22.49": None,
    "5.23": "procedure",
    "5.25": "past_history",
    "5.26": "chief_complaint",
    "5.27": "chief_complaint",
    "5.28": "present_illness",
    "5.28.": None,
    "5.29": "indication",
    "5.32": "course",
    "5.32.": "[body]",
    "5.34": "family_social_history",
    "5.34.78": "social_history",
    "5.34.78.": "[habit]",
    "5.34.79": "family_history",
    "5.34.79.": "[relative]",
    "5.35": "past_history",
    "5.35.84": "surgical_history",
    "5.35.85": None,
    "5.35.91": "obstetric_history",
    "5.35.91.": None,
    "5.35.94.": None,
    "5.35.99": None,
    "5.36.102": "immunizations",
    "5.37": "medications",
    "5.37.107.": None,
    "5.38": "allergies",
    "5.39": "review_of_systems",
    "5.39.": "[body]",
    "6": "exam",
    "6.40.": "[body]",
    "6.40.136": "vitals",
    "6.40.136.": "[test]",
    "6.41": "results",
    "6.41.": "[test]",
    "6.41.144": "results",
    "6.41.144.": "[test]",
    "6.41.149": "imaging",
    "6.41.149.": "[test]",
    "8": "instructions",
    "9": "follow_up",
    "11": "problem_list",
    "13": "plan",
    "13.48": None,
    "13.49": "assessment",
    "13.50": "assessment",
    "13.51.": "[body]",
    "13.51.155": "instructions",
    "13.53": "findings",
    "18": "addendum",
    "21": "addendum",
}
MEDSPACY = {
    "allergy": "allergies",
    "chief_complaint": "chief_complaint",
    "diagnoses": "diagnosis",
    "family_history": "family_history",
    "history_of_present_illness": "present_illness",
    "hospital_course": "course",
    "medications": "medications",
    "past_medical_history": "past_history",
    "patient_instructions": "instructions",
    "physical_exam": "exam",
    "problem_list": "problem_list",
    "social_history": "social_history",
}
HEADING = re.compile(r"[a-z][a-z/&'-]+(?: [a-z/&'-]+){0,4}")


def sectag_name(place: str) -> str | None:
    """A key that ends in a dot is for what lies below that place only."""
    fitting = [key for key in SECTAG if place == key or place.startswith(key.rstrip(".") + ".")]
    return SECTAG[max(fitting, key=len)] if fitting else None


def main(folder: Path) -> None:
    names = defaultdict(set)
    with gzip.open(folder / "SecTag.section.txt.gz", "rt", encoding="utf-8", errors="replace") as lines:
        for heading, place, _ in (fields for line in lines if len(fields := line.split("\t")) == 3):
            names[heading.replace("_", " ").strip()].add(sectag_name(place))
    for rule in json.loads((folder / "section_patterns.json").read_bytes())["section_rules"]:
        if rule["category"] in MEDSPACY:
            names.setdefault(rule["literal"].lower().strip(": "), {MEDSPACY[rule["category"]]})
    headings = defaultdict(list)
    for heading, found in sorted(names.items()):
        # One that the hierarchy has in several places is a part wherever it can be one, and else too doubtful.
        for name in {name for name in found if name and (name[0] == "[" or len(found) == 1)}:
            if HEADING.fullmatch(heading) and (name[0] == "[" or " " in heading):  # one word says too little
                headings[name].append(heading)
    print(CREDIT)
    for name, own in sorted(headings.items()):
        print(*(f"{name}\t{heading}" for heading in own), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
