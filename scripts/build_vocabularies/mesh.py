"""MeSH, for what the other systems do not name: imaging, other examinations, procedures, devices and drug classes."""

from pathlib import Path

from draft import Draft, Rank, lines

from clinspan.terms.index import Concept

SYSTEM = "MeSH"
_TREES = {
    "test": ("E01.370", "F04.711"),
    "procedure": ("E02", "E03", "E04", "E06", "E07", "F04.570", "F04.754"),
    "medication": ("D27.505.954", "D27.505.696", "D27.505.519", "D20.215.894"),
}
_CHEMICAL_CLASSES = """Adrenal Cortex Hormones|Aminoglycosides|Amphetamines|Anthracyclines|Barbiturates|Benzodiazepines
beta-Lactams|Carbapenems|Cephalosporins|Diphosphonates|Estrogens|Fluoroquinolones|Insulins|Macrolides|Penicillins
Sulfonamides|Sulfonylurea Compounds|Tetracyclines|Thiazides|Thiazolidinediones|Tryptamines|Fibric Acids|Probiotics
Dietary Supplements|Heparin, Low-Molecular-Weight|Crystalloid Solutions|Lubricant Eye Drops|Ophthalmic Solutions
Immunoglobulins, Intravenous|Prostaglandins, Synthetic|Nitrates|Steroids|Antibodies, Monoclonal|Contrast Media
Quinolones|Salicylates|Anabolic Androgenic Steroids|Pulmonary Surfactants|Antivenins|Sulfites"""


def add_descriptors(draft: Draft, folder: Path) -> None:
    classes = set(_CHEMICAL_CLASSES.replace("\n", "|").split("|"))
    places: dict[str, Concept] = {}
    drugs = []
    for line in lines(folder / "descriptors.tsv.gz"):
        code, title, synonyms, numbers = line.split("\t")[:4]
        trees = numbers.split("|")
        domains = [domain for domain, roots in _TREES.items() if any(tree.startswith(roots) for tree in trees)]
        if title in classes:
            domains = ["medication"]
        elif not domains and (sense := draft.named("medication", title)) and len(sense) == 1:
            drugs += [(sense[0], tree) for tree in trees]
        for domain in domains:
            concept = draft.concept(SYSTEM, code, title)
            places |= dict.fromkeys(trees, concept)
            # A laboratory test that LOINC lacks has no code, rather than that of a technique.
            if domain == "test" and all(t.startswith(("E01.370.225", "E01.370.600")) for t in trees if t[:3] == "E01"):
                continue
            for name in (title, *synonyms.split("|")):
                if draft.named(domain, name) is None:
                    draft.name(domain, name, [concept], Rank.SYNONYM if name == title else Rank.VARIANT)
    for concept, tree in [*((concept, tree) for tree, concept in places.items()), *drugs]:
        above = (tree[:length] for length in range(len(tree) - 4, 0, -4))
        parent = next((places[number] for number in above if number in places), concept)
        if parent != concept and (concept.system == SYSTEM or parent.name not in ("Steroids", "Nitrates")):
            draft.edges.add((concept, parent))
