"""Common LOINC codes, named by what they measure. Of several for one analyte, the usual US one has the bare name."""

import re
from collections.abc import Iterator
from pathlib import Path

from draft import Draft, Rank, table

from clinspan.terms.words import key, words

SYSTEM, DOMAIN = "LOINC", "test"
_PARTS = re.compile(
    r"(?P<component>.+?)(?: \[(?P<property>[^]]*)\])?(?: (?:in|of|-) (?P<specimen>[A-Z2].*?))?(?: by .*)?"
)
_BLOOD = re.compile(r"Serum|Blood|Plasma|Platelet poor plasma|Red Blood Cells")


def add_tests(draft: Draft, folder: Path) -> None:
    best: dict[str, tuple[tuple[bool, ...], str, Rank]] = {}
    for code, title in filter(all, _codes(folder)):
        draft.concept(SYSTEM, code, title)
        parts = _PARTS.fullmatch(title)
        if not parts or "--" in title:
            continue
        specimen = parts["specimen"] or "Blood"
        name = parts["component"] + ("" if _BLOOD.match(specimen) else f" {specimen}")
        name = re.sub(r"\b(identified|panel|sediment)\b", "", name)
        # Sources come in the order of trust, so of equals the first stays.
        fault = ("Moles" in title, " by " in title and "Automated" not in title, "Titer" in title)
        filed = key(words(re.sub(r"\bAb\b", "antibody", re.sub(r"\bAg\b", "antigen", name))))
        if filed not in best or fault < best[filed][0]:
            best[filed] = fault, code, Rank.VARIANT
    for filed, (_, code, rank) in best.items():
        draft.name(DOMAIN, filed.split(), [draft.concepts[SYSTEM, code]], rank)


def _codes(folder: Path) -> Iterator[tuple[str, str]]:
    items = [row for row in table(folder / "d_labitems_to_loinc.csv.gz") if row["omop_vocabulary_id"] == "LOINC"]
    for row in sorted(items, key=lambda row: -float(row["labevents_row_count"] or 0)):
        yield row["omop_concept_code"], row["omop_concept_name"]
    for row in table(folder / "LoincUniversalLabOrdersValueSet.csv"):
        yield row["LOINC_NUM"], row["LONG_COMMON_NAME"]
    for row in table(folder / "chartevents_to_loinc.csv"):
        if row["object_id"].startswith("loinc:"):
            yield row["object_id"].removeprefix("loinc:"), row["object_label"]
    for row in table(folder / "TOP_2000_COMMON_LAB_RESULTS_SI_LOINC_V1-1.CSV"):
        yield row["LOINC_NUM"], row["LONGNAME"]
