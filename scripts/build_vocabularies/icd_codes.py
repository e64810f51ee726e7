"""ICD-10-CM's codes: their tree, which child is meant when no more is said, and which differ only by side or degree."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from draft import Draft, lines

from clinspan.terms.index import Concept
from clinspan.terms.words import ABSENT, words

SYSTEM = "ICD10CM"
BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
SIDES = frozenset(["left", "right", "bilateral"])
_UNSAID = re.compile(
    r"\bunspecified (as|whether|if)\b[^,]*|\bnot (intractable|specified|elsewhere classified|having)[^,]*"
    r"|(with )?\bunspecified (part|site|type|side|organism|cause|severity|laterality|degree|level|duration)s?\b"
    r"|\b(site|part|type|organism|level|stage|episode|cause) unspecified|\b(unspecified|uncomplicated|NEC)\b",
    re.IGNORECASE,
)
# A coder assumes these, or they repeat what the disease implies.
_ASSUMED = frozenset(words("eye ear side unilateral displaced female primary region joint"))
_REFINING = SIDES | frozenset(
    words(
        "upper lower acute chronic subacute recurrent mild moderate severe intermittent persistent exacerbation "
        "nondisplaced intractable male early intermediate remission paroxysmal generalized "
        "stage1 stage2 stage3 stage3a stage3b stage4 stage5 first second third degree lobe middle"
    )
)


def stated(title: str) -> list[str]:
    """The words that a mention has to say."""
    return [word for word in words(_UNSAID.sub(" ", BRACKETS.sub(" ", title))) if not word.startswith(ABSENT)]


@cache
def _telling(concept: Concept) -> frozenset[str]:
    return frozenset(stated(concept.name)) - _ASSUMED


def add_codes(draft: Draft, folder: Path) -> dict[Concept, list[str]]:
    """Returns the terms that each code includes."""
    children: dict[Concept, list[Concept]] = defaultdict(list)
    included: dict[Concept, list[str]] = {}

    def add(element: ElementTree.Element, parent: Concept | None) -> None:
        title = element.findtext("desc", "").strip()
        code = element.findtext("name", "")
        if element.tag != "diag":
            title, _, code = title.removesuffix(")").rpartition(" (")
        concept = draft.concept(SYSTEM, code, title) if element.tag == "diag" or "-" in code else parent
        if element.get("placeholder"):
            del draft.concepts[SYSTEM, code]
            concept = parent
        elif element.tag == "diag" and concept:
            notes = element.findall("inclusionTerm/note") + element.findall("includes/note")
            included[concept] = [note.text or "" for note in notes]
        if concept and parent and concept != parent:
            draft.edges.add((concept, parent))
            children[parent].append(concept)
        for child in element:
            if child.tag in ("section", "diag"):
                add(child, concept)

    for chapter in ElementTree.fromstringlist(list(lines(folder / "tabular-2026-04.xml.gz"))).findall("chapter"):
        add(chapter, None)
    for parent, below in children.items():
        if "-" not in parent.code and (child := _unspecified(parent, below)):
            draft.unspecified[parent] = child
    _add_refinements(draft, [concept for concept in included if concept not in children])
    return included


def _unspecified(parent: Concept, children: list[Concept]) -> Concept | None:
    if len(children) == 1:
        return children[0]

    def says_least(child: Concept) -> bool:
        added = _telling(child) - _telling(parent)
        if not added:
            return _telling(child) == _telling(parent) or bool(_UNSAID.search(child.name))
        before, is_open = _OPEN_END.subn("", child.name)
        if is_open and set(stated(before)) - _ASSUMED <= _telling(parent):
            return True
        return child.code[-1] in "09" and "unspecified" in child.name.lower() and len(added) == 1 and added <= _GENERIC

    fitting = [child for child in children if says_least(child)]
    return min(
        fitting,
        key=lambda child: (
            len(_telling(child) - _telling(parent)),
            child.code[-1] not in "09",
            " with " in child.name,
            -child.name.lower().count("unspecified"),
            child.code[-1] != "9",
        ),
        default=None,
    )


_OPEN_END = re.compile(r"(affecting )?\b(?<!and )(?<!or )unspecified (?!.*(unspecified|with|causing))[^,]+$")
_GENERIC = frozenset(words("disorder disease eyelid limb finger toe lung site stage leg"))


def _add_refinements(draft: Draft, leaves: list[Concept]) -> None:
    alike = defaultdict(list)
    for leaf in leaves:
        alike[leaf.code[:3], _telling(leaf) - _REFINING].append(leaf)
    for group in alike.values():
        for plain in group:
            # Of two that add the same, the one beside it in the tree is kept.
            for finer in sorted(group, key=lambda other: (other.code[:-1] != plain.code[:-1], other.code[-1] != "9")):
                if _telling(plain) < _telling(finer):
                    draft.refinements.append((plain, _telling(finer) - _telling(plain), finer))
