"""RxNorm's ingredients, under their own names and those of their salts, brands and synonyms."""

import re
from collections import defaultdict
from pathlib import Path

from draft import Draft, Rank, Sense, table

from clinspan.terms.wording import wording
from clinspan.terms.words import key, words

SYSTEM, DOMAIN = "RxNorm", "medication"
_METALS = frozenset(
    words("sodium potassium calcium magnesium zinc iron ferrous ferric aluminum ammonium silver copper")
)


def add_drugs(draft: Draft, terms: Path) -> None:
    rows = list(table(terms / "rxnorm" / "ingredients.tsv.gz"))
    single = [row for row in rows if row["tty"] != "MIN" and not row["replaced_by"]]
    by_name = {key(words(row["name"])): row for row in sorted(single, key=lambda row: row["tty"] == "IN")}
    ingredients: dict[str, Sense] = {}
    for row in single:
        base = _base(row, by_name)
        concept = draft.concept(SYSTEM, base["rxcui"], base["name"].removesuffix(" atom"))
        ingredients[row["rxcui"]] = (concept,)
        draft.name(DOMAIN, row["name"].removesuffix(" atom"), [concept], Rank.TITLE if row["tty"] else Rank.INDEXED)
        draft.name(DOMAIN, row["dron_label"], [concept], Rank.VARIANT)
    _add_brands(draft, terms / "rxnorm", ingredients)
    _add_synonyms(draft, terms, ingredients)


def _base(row: dict[str, str], by_name: dict[str, dict[str, str]]) -> dict[str, str]:
    """The ingredient of which this is a salt or a biosimilar. Potassium chloride is an ingredient itself."""
    if row["tty"] == "IN":
        return by_name[key(words(row["name"]))]
    said = words(re.sub(r"(?<=[a-z]{5})-[a-z]{4}$", "", row["name"]))
    salts = wording(DOMAIN).modifiers | _METALS
    shorter = [
        said[:length] for length in range(len(said), 0, -1) if row["tty"] == "PIN" or set(said[length:]) <= salts
    ]
    for name in shorter:
        base = by_name.get(key(name))
        if base and base is not row and base["tty"] != "PIN" and not set(name) <= _METALS:
            return _base(base, by_name)
    return row


def _add_brands(draft: Draft, folder: Path, ingredients: dict[str, Sense]) -> None:
    brands = [
        (row["brand"], row["ingredient_rxcuis"], int(row["products"] or 0)) for row in table(folder / "brands.tsv.gz")
    ]
    known = {name.lower() for name, *_ in brands}
    # The prescribable set lacks the ingredients that begin with A, so it only fills gaps.
    for row in table(folder / "prescribable-2025-brands-NO-A.tsv.gz"):
        if row["name"].lower() not in known:
            brands.append((row["name"], row["ingredient_rxcuis_without_A"], 0))
    families = defaultdict(set)
    for name, ids, _ in sorted(brands, key=lambda brand: -brand[2]):
        if not all(one in ingredients for one in ids.split("|")):
            continue
        sense = tuple(concept for one in ids.split("|") for concept in ingredients[one])
        said = words(name)
        if set(said) <= draft.other_words | wording(DOMAIN).modifiers:
            continue  # "Pain Relief" is a brand, but seldom in a note
        if not draft.named(DOMAIN, name):
            draft.name(DOMAIN, said, sense, Rank.SYNONYM)
        families[said[0]].add(frozenset(sense))
    for first, senses in families.items():
        if len(senses) == 1 and len(first) > 4 and first not in draft.other_words:
            draft.name(DOMAIN, [first], sorted(*senses), Rank.GUESS)


def _add_synonyms(draft: Draft, terms: Path, ingredients: dict[str, Sense]) -> None:
    linked = defaultdict(set)
    for row in table(terms / "rxnorm" / "dron" / "rxcui_drugbank.tsv.gz"):
        if row["rxcui"] in ingredients:
            linked[row["drugbank"]].add(ingredients[row["rxcui"]])
    unlinked = set()
    for row in table(terms / "drug-synonyms" / "drugbank_vocabulary.csv.gz"):
        senses = linked[row["DrugBank ID"]]
        sense = draft.named(DOMAIN, row["Common name"]) or (next(iter(senses)) if len(senses) == 1 else None)
        names = [row["Common name"], *row["Synonyms"].split(" | ")]
        if not sense:
            # A drug that RxNorm lacks must not be taken for a misspelling of one that it has.
            unlinked.update(word for word in words(row["Common name"]) if word.isalpha())
        for name in names if sense else ():
            if re.fullmatch(r"[A-Za-z][a-z]{5,}( [A-Za-z][a-z]*)?", name) and not re.search(r"(um|o|a)\b", name):
                draft.name(DOMAIN, name, sense or (), Rank.GUESS)
    draft.other_words |= unlinked
