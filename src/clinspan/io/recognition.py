"""Which format a file has: by its name, and where formats share a suffix, by its partners or its first lines."""

import re
import sys
import zlib
from pathlib import Path

from clinspan.core.document import TEXT_FIELDS
from clinspan.io.base import ReadOptions, Source
from clinspan.io.corpora import i2b2_2010, i2b2_2012
from clinspan.io.fhir.notes import describes_export
from clinspan.io.formats import FORMATS, Format, by_suffix
from clinspan.io.json import is_json_lines
from clinspan.io.tables.delimited import is_table
from clinspan.io.text import sibling

_HEAD = 1 << 16
_JSON_HEAD = 1 << 20
"""A record's telling keys may come after its note."""
_PUBTATOR = re.compile(r"[^|\t\r\n]+\|[ta]\|")
_CONLL_ROW = re.compile(r"\S.*[ \t](?:O|([BIESLU]-[^\W\d]\S*|(?<=\t)[BI]))")
_XML_ROOT = re.compile(r"<(?![?!])(?:[\w.-]+:)?([\w.-]+)")
_XML_ROOTS = {i2b2_2012.ROOT: "i2b2-2012", "collection": "bioc", "article": "jats", "pmc-articleset": "jats"}
_JSON_START = re.compile(r'(?:\[\s*)?\{\s*"')
_JSON_TOKEN = re.compile(r'"((?:[^"\\]|\\.)*+)(?:"(\s*:)?|\\?\Z)|([\[{])|[\]}]', re.DOTALL)
_DOCCANO_SPAN = re.compile(r'"labels?"\s*:\s*\[\s*\[\s*\d+\s*,\s*\d+\s*,\s*"')
_LABEL_FIELD = re.compile(r'"label"\s*:\s*(\[\s*])?')


def format_of(path: Path, options: ReadOptions) -> Format | None:
    entry = by_suffix(path.name)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    name = entry.name if entry else None
    if suffix == ".txt":
        name = _by_partners(path) or _of_text(_head(path, options), path, options)
    elif suffix == ".tsv":
        name = "conll" if not options.text_column and _is_conll(_head(path, options)) else name
    elif suffix == ".xml":
        name = _of_xml(_head(path, options))
    elif name in ("json", "jsonl"):
        head = _head(path, options, _JSON_HEAD)
        first_object = 0 if _JSON_START.match(head) else head.find("\n{") + 1  # a bad first line tells nothing
        found = _of_json(head[first_object:], options)
        name = name if found is None or (first_object and found in ("json", "jsonl")) else found
    elif suffix in ("", ".train", ".dev", ".test", ".testa", ".testb"):
        name = _of_lines(_head(path, options))
    return FORMATS[name] if name and FORMATS[name].reads else None


def format_of_standard_input(options: ReadOptions) -> Format:
    """Only the bytes that have arrived can tell, since waiting for more would stall a pipe."""
    head = _decode(getattr(sys.stdin.buffer, "peek", lambda size: b"")(_HEAD), options)
    markup = _of_xml(head) if head.startswith("<") else None
    return FORMATS[_of_json(head, options) or markup or _of_text(head, "standard input", options)]


def _by_partners(note: Path) -> str | None:
    if sibling(note, ".ann").exists():
        return "brat"
    if len(i2b2_2012.files(note)) > 1:
        return "i2b2-2012"
    return "i2b2-2010" if len(i2b2_2010.files(note)) > 1 else None


def _of_text(head: str, where: object, options: ReadOptions) -> str:
    table, corpus = is_table(head, options), _of_lines(head)
    if table and (options.text_column or not corpus):
        return "csv"
    if table is None and not corpus:
        options.notice(
            f"{where} is read as one note, though it may be a table: --text-column names the column with its notes"
        )
    elif options.text_column and not corpus:
        options.notice(f"text files with no column '{options.text_column}' are read as one note each")
    return corpus or "text"


def _of_lines(head: str) -> str | None:
    return "pubtator" if _PUBTATOR.match(head) else "conll" if _is_conll(head) else None


def _is_conll(head: str) -> bool:
    """Nearly every line ends in a tag. A few may not, so that the reader gets to name them."""
    lines = [line.strip() for line in head.splitlines()[:400] if line.strip() and not line.startswith("# ")]
    if not lines or any(cell.strip('" ').lower() in TEXT_FIELDS for cell in lines[0].split("\t")[:-1]):
        # A table's header, unless the first word of a corpus happens to be "Text".
        lines = lines if lines and _CONLL_ROW.fullmatch(lines[0]) else []
    if lines and lines[0].upper().startswith("-DOCSTART-"):
        return True
    rows = [row for line in lines if (row := _CONLL_ROW.fullmatch(line))]
    tagged = sum(bool(row[1]) for row in rows)
    telling = 0 < tagged < len(rows) or len(rows) >= 20 or any("\t" in row[0] for row in rows)
    return telling and len(rows) >= max(0.9 * len(lines) - 1, 0.6 * len(lines))


def _of_xml(head: str) -> str | None:
    root = _XML_ROOT.search(re.sub(r"<!--.*?(?:-->|\Z)", "", head, flags=re.DOTALL))
    return _XML_ROOTS.get(root[1]) if root else None


def _of_json(head: str, options: ReadOptions) -> str | None:
    if not _JSON_START.match(head):
        return None
    keys, end = _first_keys(head)
    has_text = bool(options.text_column) or any(key.strip().lower() in TEXT_FIELDS for key in keys)
    if "resourceType" in keys or (not has_text and describes_export(keys)):
        return "fhir"
    if not has_text and ("passages" in keys or "PubTator3" in keys or ("documents" in keys and '"passages"' in head)):
        return "bioc-json"
    if re.search(r'"data"\s*:\s*\{', head) and "data" in keys and not set(TEXT_FIELDS) & keys:
        return "label-studio"
    if {"annotation_id", "annotator"} <= keys:
        return "label-studio"  # its JSON-MIN export, which the reader refuses by name
    first, second = [*(line.strip() for line in head.split("\n", 2)), ""][:2]
    is_lines = is_json_lines(first, second) or not (head.startswith("[") or "\n" in head[:end])
    if _is_doccano(head, keys, end):
        return "doccano"
    return "jsonl" if is_lines and (has_text or "documents" not in keys) else "json"


def _is_doccano(head: str, keys: set[str], end: int) -> bool:
    """The first notes may have no spans, and a field `label` may as well be the user's class of the whole note."""
    if "entities" in keys:
        return '"start_offset"' in (head if "relations" in keys else head[:end])
    all_empty = "label" in keys and all(_LABEL_FIELD.findall(head))
    return all_empty or bool({"label", "labels"} & keys and _DOCCANO_SPAN.search(head))


def _first_keys(head: str) -> tuple[set[str], int]:
    """The keys of the first object, which may be cut short, and where it ends."""
    keys, depth = set(), 0
    for token in _JSON_TOKEN.finditer(head, head.index("{")):
        if token[1] is None:
            depth += 1 if token[3] else -1
        elif token[2] and depth == 1:
            keys.add(token[1])
        if not depth:
            return keys, token.end()
    return keys, len(head)


def _head(path: Path, options: ReadOptions, size: int = _HEAD) -> str:
    if not path.is_file():
        return ""  # a pipe can be read only once
    try:
        with Source(path, "").open() as stream:
            return _decode(stream.read(size), options)
    except (OSError, EOFError, zlib.error):
        return ""  # the reader reports it


def _decode(head: bytes, options: ReadOptions) -> str:
    # Without its zero bytes, UTF-16 that was not announced still reaches the reader that can name the remedy.
    return head.decode(options.encoding, "ignore").replace("\0", "").lstrip("\ufeff \t\r\n")
