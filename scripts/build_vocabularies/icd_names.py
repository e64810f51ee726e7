"""The names of ICD-10-CM's codes, from its titles, index and table of neoplasms and from two disease ontologies."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from xml.etree import ElementTree

from draft import Draft, Rank, lines, table
from icd_codes import BRACKETS, SIDES, SYSTEM, stated

from clinspan.terms.index import Concept
from clinspan.terms.words import key, words

DOMAIN = "problem"
# Nobody writes these wordings, or they are not problems: causes, poisonings by substance, and reasons for a visit.
_UNSPOKEN = re.compile(r"\b(other|specified|elsewhere|sequelae?|encounter|by site|by type)\b", re.IGNORECASE)
_UNNAMED = re.compile(r"[VWXY]|T3[6-9]|T[45]|T6[0-5]|Z8[0-7]|Z79")
_OPTIONAL = frozenset(words("joint region traumatic site type meaning acquired area nontraumatic essential"))
_EITHER = re.compile(r"([\w'-]+) (?:and/or|or) ([\w'-]+)")
_BEHAVIOURS = {"2": "cancer", "3": "metastasis", "4": "carcinoma in situ", "5": "benign neoplasm", "7": "neoplasm"}
_MOST_COPIED = 40


def add_names(draft: Draft, terms: Path, included: dict[Concept, list[str]]) -> None:
    by_side = {finer for _, added, finer in draft.refinements if added <= SIDES}
    for concept, inclusions in included.items():
        if concept not in by_side:
            _add(draft, concept.name, concept, Rank.SYNONYM if concept in draft.unspecified else Rank.TITLE)
        for inclusion in inclusions:
            _add(draft, inclusion, concept, Rank.SYNONYM)
    _add_neoplasms(draft, terms / "icd10cm")
    _add_index(draft, terms / "icd10cm")
    _add_ontologies(draft, terms)
    for name, (rank, senses) in draft.names[DOMAIN].items():
        # Rivals within one category differ in what the name does not say.
        if len(senses) > 1 and len({sense[0].code[:3] for sense in senses}) == 1:
            draft.names[DOMAIN][name] = rank, [min(senses, key=lambda sense: (len(stated(sense[0].name)), sense))]


def _add(draft: Draft, name: str, concept: Concept | None, rank: Rank) -> None:
    name = BRACKETS.sub(" ", name).replace(", not elsewhere classified", "")
    if concept is None or _UNNAMED.match(concept.code) or _UNSPOKEN.search(name):
        return
    sense = [draft.leaf(concept)]
    for wording in {_EITHER.sub(r"\1", name), _EITHER.sub(r"\2", name)}:
        said = stated(wording)
        draft.name(DOMAIN, said, sense, rank if wording == name else min(rank, Rank.VARIANT))
        # That an injury is traumatic goes without saying, but not that a cataract is.
        optional = _OPTIONAL if concept.code[0] in "ST" else _OPTIONAL - set(words("traumatic"))
        if len(shorter := set(said) - optional) > 1:
            draft.name(DOMAIN, shorter, sense, min(rank, Rank.VARIANT))


def _coded(draft: Draft, code: str) -> Concept | None:
    """The index leaves a code open with a dash, and may give a seventh character."""
    code = code.rstrip(".-")
    while len(code) > 3 and (SYSTEM, code) not in draft.concepts:
        code = code[:-1].rstrip(".")
    return draft.concepts.get((SYSTEM, code))


def _wordings(path: tuple[str, ...]) -> Iterator[str]:
    """In the index, commas part the forms of one word ("Abdomen, abdominal"), or else add a word."""
    choices = []
    for step in path:
        first, *others = [part.strip() for part in step.split(",")]
        forms = [first, *(other for other in others if other[:3].lower() == first[:3].lower())]
        rest = " ".join(other for other in others if other not in forms)
        choices.append([f"{form} {rest}" for form in forms])
    return map(" ".join, islice(product(*choices), 8))


def _add_index(draft: Draft, folder: Path) -> None:
    entries = {tuple(row["path"].split(" > ")): row for row in table(folder / "index-paths.tsv.gz")}
    below, paths = defaultdict(list), {}
    for path, row in entries.items():
        for wording in _wordings(path):
            paths.setdefault(key(set(stated(wording)) - _OPTIONAL), path)
        if concept := _coded(draft, row["code"]):
            for depth in range(1, len(path) + 1):
                below[path[:depth]].append((path[depth:], concept))
            for wording in _wordings(path):
                _add(draft, wording, concept, Rank.INDEXED)
            if len(path) <= 2:
                for extra in re.findall(r"\(([a-z-]{4,})\)", row["nonessential"]):
                    if not extra.startswith(("-", "ing", "ness", "ic")):
                        _add(draft, f"{extra} {next(_wordings(path))}", concept, Rank.GUESS)
    for path, row in entries.items():
        if row["see"] and not row["code"]:
            target = re.sub(r",? by (site|type)", "", row["see"])
            found = below.get(paths.get(key(set(stated(target)) - _OPTIONAL), ()), [])
            if len(found) > _MOST_COPIED:
                found = [(rest, concept) for rest, concept in found if not rest]
            if not found and (
                sense := draft.named(DOMAIN, target.replace("Neoplasm, ", "").replace("malignant", "cancer"))
            ):
                found = [((), sense[0])]
            for rest, concept in found:
                if len(rest) <= 1:
                    for wording in _wordings(path + rest):
                        _add(draft, wording, concept, Rank.GUESS if rest else Rank.VARIANT)


def _add_neoplasms(draft: Draft, folder: Path) -> None:
    def add(term: ElementTree.Element, path: tuple[str, ...]) -> None:
        for cell in term.findall("cell"):
            if behaviour := _BEHAVIOURS.get(cell.get("col", "")):
                for site in _wordings(path):
                    _add(draft, f"{site} {behaviour}", _coded(draft, cell.text or ""), Rank.INDEXED)
        if len(path) < 2:
            for child in term.findall("term"):
                add(child, (*path, child.findtext("title", "")))

    root = ElementTree.fromstringlist(list(lines(folder / "icd10cm-neoplasm-April-1-2026-XML.xml.gz")))
    add(root.findall("letter/mainTerm")[0], ())


def _add_ontologies(draft: Draft, terms: Path) -> None:
    codes = {
        row["subject_id"].removeprefix("MONDO:"): row["object_id"].removeprefix("ICD10CM:")
        for row in table(terms / "mondo" / "mondo_exactmatch_icd10cm.sssom.tsv.gz")
    }
    for row in table(terms / "doid" / "ICD10inDO.tsv.gz"):
        if found := re.fullmatch(r'"ICD10CM:([\w.]+)"', row["xrefs"]):
            codes[row["id"].strip('"')] = found[1]
    for name in ("mondo/mondo.json.gz", "doid/doid.json.gz"):
        for disease in json.loads("".join(lines(terms / name))):
            concept = draft.concepts.get((SYSTEM, codes.get(disease["id"], "")))
            for synonym in [disease.get("name", ""), *disease.get("synonyms", ())]:
                # Their abbreviations are those of genetics, and mean other things in a note.
                if concept and "-" not in concept.code and not re.search(r"[A-Z]{2}|^\w{1,4}$", synonym):
                    _add(draft, synonym, concept, Rank.GUESS)
