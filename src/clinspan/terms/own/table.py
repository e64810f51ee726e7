"""A table of codes and names, with a row for each name, as an index."""

import re
from collections import defaultdict
from pathlib import Path

from clinspan.core.errors import InputError
from clinspan.terms.index import ANY, Concept, Grade
from clinspan.terms.indexing import IndexWriter
from clinspan.terms.own.sheet import Reader
from clinspan.terms.shipped import ShippedIndex
from clinspan.terms.wording import domain_of

COLUMNS = {
    "code": ("code", "conceptcode", "cui", "conceptid", "id"),
    "name": ("name", "names", "term", "conceptname", "preferredname", "display", "description"),
    "synonyms": ("synonyms", "synonym", "aliases", "alias"),
    "parents": ("parents", "parent", "parentcode", "parentcodes", "parentid", "parentids"),
    "system": ("system", "vocabulary", "vocabularyid"),
    "label": ("label",),
}
_FIRST_NAME = 1.5
"""Its votes: a name is more surely the code's whose first name it is than another's that lists it later."""


def index_table(path: Path, read: Reader, writer: IndexWriter) -> None:
    ids: dict[str, dict[str, int]] = defaultdict(dict)
    ties: list[tuple[int, str, int, str]] = []
    unnamed = path.name.removesuffix(".gz").rpartition(".")[0] or path.name
    for line, row in read(path, COLUMNS, ("code", "name")):
        code, system, label = row["code"], row.get("system") or unnamed, row.get("label", "")
        names = [name.strip() for name in f"{row['name']}|{row.get('synonyms', '')}".split("|") if name.strip()]
        is_new = code not in ids[system]
        if not code or (is_new and not names):
            raise InputError(f"{path}, line {line}: the row has no {'name' if code else 'code'}")
        if is_new:
            ids[system][code] = writer.concept(Concept(system, code, names[0]))
        id, domain = ids[system][code], domain_of(label) or label.casefold() or ANY
        for place, name in enumerate(names):
            writer.spelt(name, domain, id, Grade.OFFICIAL, votes=_FIRST_NAME if is_new and not place else 1)
        ties += [(line, system, id, one.strip()) for one in re.split("[|;]", row.get("parents", "")) if one.strip()]
    if not ids:
        raise InputError(f"{path}: the vocabulary has a header and no codes")
    above: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for line, system, child, written in ties:
        for parent in _parents(written, system, ids, writer, f"{path}, line {line}"):
            writer.edge(child, parent)
            above[child].append((parent, line))
    if cycle := _cycle(above):
        codes = {id: code for own in ids.values() for code, id in own.items()}
        chain = " > ".join(codes[id] for id, _ in [*cycle[:10], cycle[0]])
        raise InputError(f"{path}, line {max(line for _, line in cycle)}: the parents form a cycle: {chain}")


def _parents(written: str, system: str, ids: dict[str, dict[str, int]], writer: IndexWriter, where: str) -> list[int]:
    """A parent is a code of the table, or else one that ships. Commas part codes, unless one is within a code."""
    prefix, _, bare = written.partition(":")
    for own, code in [(system, written), (prefix, bare), *((other, written) for other in ids)]:
        if code in ids.get(own, ()):
            return [ids[own][code]]
    shipped = ShippedIndex()
    for concept in [*shipped.coded(written), *(one for one in shipped.coded(bare) if one.system == prefix)]:
        # A bare number is far more often a slip than the drug that happens to have it.
        if concept.system == prefix or not written.isdigit():
            if concept.code not in ids[concept.system]:
                ids[concept.system][concept.code] = writer.concept(concept)
            return [ids[concept.system][concept.code]]
    if "," in written:
        parts = filter(None, map(str.strip, written.split(",")))
        return [id for part in parts for id in _parents(part, system, ids, writer, where)]
    raise InputError(f"{where}: the parent '{written}' is no code of this table, nor of the shipped vocabularies")


def _cycle(above: dict[int, list[tuple[int, int]]]) -> list[tuple[int, int]]:
    """Its codes, each with the line that gives its parent. graphlib would take a gigabyte for two million codes."""
    done: set[int] = set()
    for start in above:
        path, lines = [(start, iter(above[start]))], {start: 0}
        while path and start not in done:
            child, parents = path[-1]
            parent, lines[child] = next(parents, (None, 0))
            if parent is None:
                done.add(child)
                del lines[path.pop()[0]]
            elif parent in lines:
                return list(lines.items())[list(lines).index(parent) :]
            elif parent not in done:
                path.append((parent, iter(above.get(parent, ()))))
                lines[parent] = 0
    return []
