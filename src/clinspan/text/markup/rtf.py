"""RTF. The libraries that read it give no offsets."""

import codecs
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from clinspan.text.markup.visible import Piece

EVIDENCE = re.compile(r"\{\\rtf")

_TOKEN = re.compile(
    r"""\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?[0-9]{1,10})?[ ]?
      | \\'(?P<byte>[0-9a-fA-F]{2}) | \\(?P<symbol>.) | (?P<brace>[{}]) | (?P<text>[^\\{}\r\n]+) | .""",
    re.VERBOSE | re.DOTALL,
)
_UNSEEN_GROUPS = {
    *("*", "fonttbl", "colortbl", "stylesheet", "info", "pict", "object", "fldinst", "filetbl", "revtbl"),
    *("listtable", "listoverridetable", "nonshppict", "nonesttables", "template", "xe", "tc"),
}
_MEANINGS = {
    **dict.fromkeys(("par", "line", "row", "nestrow", "sect", "page", "column", "\n", "\r"), "\n"),
    **dict.fromkeys(("tab", "cell", "nestcell"), "\t"),
    **dict.fromkeys(("~", "emspace", "enspace", "qmspace"), " "),
    **{mark: mark for mark in "\\{}"},
    **{"_": "-", "endash": "\u2013", "emdash": "\u2014", "bullet": "\u2022"},
    **{"lquote": "\u2018", "rquote": "\u2019", "ldblquote": "\u201c", "rdblquote": "\u201d"},
}


@dataclass(frozen=True)
class _Group:
    """What holds until the closing brace."""

    unseen: bool = False
    hidden: bool = False
    """Hidden or deleted text, which unlike an unseen group can be switched off again."""
    stand_ins: int = 1
    r"""How many characters follow a \u for the readers that do not know it."""


def pieces(text: str) -> Iterator[Piece]:
    """Exports put a plain heading above a document, or several documents in one note."""
    done = 0
    while opening := EVIDENCE.search(text, done):
        yield text[done : opening.start()], done, opening.start()
        done = yield from _document(text, opening.start())
        if text.startswith("{", done):
            yield "\n", done - 1, done
    yield text[done:].rstrip("\0"), done, done + len(text[done:].rstrip("\0"))


def _document(text: str, place: int) -> Generator[Piece, None, int]:
    groups: list[_Group] = []
    group, skip, last = _Group(), 0, ""
    decoder = codecs.getincrementaldecoder("cp1252")("replace")
    units = codecs.getincrementaldecoder("utf-16-le")("replace")
    while token := _TOKEN.match(text, place):
        start, place = token.span()
        word, number, shown = token["word"] or token["symbol"], int(token["number"] or 1), ""
        if token["brace"] == "{":
            groups.append(group)
        elif token["brace"]:
            group, skip = groups.pop(), 0
            if not groups:
                break
        elif token["text"]:
            shown, start, skip = token[0][skip:], start + skip, max(skip - len(token[0]), 0)
        elif token["byte"]:
            shown, skip = "" if skip else decoder.decode(bytes.fromhex(token["byte"])), max(skip - 1, 0)
        elif word == "u":
            shown, skip = units.decode((number % 0x10000).to_bytes(2, "little")), group.stand_ins
        elif word == "bin":
            place += max(number, 0)
        elif word == "ansicpg":
            with suppress(LookupError):
                decoder = codecs.getincrementaldecoder(f"cp{number}")("replace")
        elif word == "super" and last.isdigit():
            shown = "^"
        elif word:
            group, shown, skip = _after(group, word, number), _MEANINGS.get(word, ""), 0
        if shown and not (group.unseen or group.hidden):
            yield shown.replace("\xa0", " "), start, place
            last = shown[-1]
    return min(place, len(text))


def _after(group: _Group, word: str, number: int) -> _Group:
    if word in _UNSEEN_GROUPS:
        return replace(group, unseen=True)
    if word in ("v", "deleted", "plain"):
        return replace(group, hidden=word != "plain" and number != 0)
    return replace(group, stand_ins=max(number, 0)) if word == "uc" else group
