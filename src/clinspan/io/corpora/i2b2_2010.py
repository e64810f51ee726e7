"""The i2b2 2010 challenge: a `.txt` note with its concepts (`.con`) and assertions (`.ast`), paired by name."""

from collections import Counter
from pathlib import Path

from clinspan.core.document import Document, Entity
from clinspan.core.errors import RecordError
from clinspan.io.base import ReadOptions, Source
from clinspan.io.corpora.token_positions import TokenGrid, read_rows
from clinspan.io.losses import Reading
from clinspan.io.text import read_lines, read_note, sibling

_TEST_NOTES, _TEST_LABELS = "test_data", "reference_standard_for_test_data"
_FOLDERS = {".txt": ("txt",), ".con": ("concept", "concepts"), ".ast": ("ast",), ".rel": ("rel",)}


def files(path: Path) -> list[Path]:
    """The files of the note that `path` belongs to, the note itself first."""
    return [file for file in _locate(path).values() if file] if path.suffix.lower() in _FOLDERS else []


def read(source: Source, options: ReadOptions) -> Reading:
    """`source` is any of the note's files."""
    assert source.path is not None
    found = {suffix: Source(path, source.id) for suffix, path in _locate(source.path).items() if path}
    if ".txt" not in found:
        raise RecordError(f"{source}: its note {source.path.stem}.txt is not beside it, in txt/ or in {_TEST_NOTES}/")
    document = Document(read_note(found[".txt"], options.encoding), source.path.stem)
    left_out: Counter[str] = Counter()
    if options.annotations:
        if ".con" not in found:
            raise RecordError(f"{source}: its concepts, {source.path.stem}.con, are not beside it or in concept/")
        standoff = [found[suffix] for suffix in (".con", ".ast") if suffix in found]
        document.entities = _concepts(document.text, standoff, options.encoding, left_out)
        if ".rel" in found:
            left_out["i2b2's relations are not read"] += len(read_lines(found[".rel"], options.encoding))
    yield document
    return left_out


def _locate(path: Path) -> dict[str, Path | None]:
    folder = path.absolute().parent
    found = {}
    for suffix, names in _FOLDERS.items():
        places = [path.parent, *(folder.parent / name for name in names)]
        if folder.name == _TEST_NOTES:
            places += [folder.parent / _TEST_LABELS / name for name in names]
        elif folder.parent.name == _TEST_LABELS and suffix == ".txt":
            places.append(folder.parent.parent / _TEST_NOTES)
        candidates = (sibling(place / path.name, suffix) for place in places)
        found[suffix] = path if path.suffix.lower() == suffix else next(filter(Path.exists, candidates), None)
    return found


def _concepts(text: str, sources: list[Source], encoding: str, left_out: Counter[str]) -> list[Entity]:
    """Rows come in any order and may repeat. An assertion joins the concept at its position."""
    grid = TokenGrid(text)
    concepts: dict[tuple[int, int, str], Entity] = {}
    for source in sources:
        for row in read_rows(source, encoding, "t"):
            place, label = grid.place(row, _fold), row.fields["t"].lower()
            if place is None or not label:
                left_out[f"{source}: concepts that have no type or are not at their position are left out"] += 1
                continue
            concept = concepts.setdefault((*place, label), Entity(*place, text[slice(*place)], label))
            assertion = "_".join(row.fields.get("a", "").lower().split())
            if assertion and concept.attributes.setdefault("polarity", assertion) != assertion:
                left_out[f"{source}: second assertions of one concept are left out"] += 1
    return [concepts[key] for key in sorted(concepts)]


def _fold(text: str) -> str:
    return "".join(text.casefold().split())
