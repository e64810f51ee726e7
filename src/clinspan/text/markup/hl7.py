"""The escapes of HL7 version 2's formatted text."""

import re
from collections.abc import Iterator

from clinspan.text.markup.visible import Piece

# The other escapes prove nothing, since clinicians write "F\C\N\V" for fever, chills, nausea and vomiting.
EVIDENCE = re.compile(r"\\(?:\.br|\.sp ?\d?|X0[AD](?:0A)?|E\\rtf1\\E|(?<=\w\\)T(?=\\\w))\\")

_ESCAPE = re.compile(r"\\([FSTREHN]|X(?:[0-9A-F]{2})+|\.(?:br|sp|ce|in|ti|sk|fi|nf) ?[+-]?\d{0,3})\\")
_MEANINGS = {"F": "|", "S": "^", "T": "&", "R": "~", "E": "\\", ".br": "\n", ".ce": "\n", ".sp": "\n\n", ".sk": " "}


def pieces(text: str) -> Iterator[Piece]:
    done = 0
    for escape in _ESCAPE.finditer(text):
        yield text[done : escape.start()], done, escape.start()
        name, done = escape[1], escape.end()
        meaning = bytes.fromhex(name[1:]).decode("latin-1") if name[0] == "X" else _MEANINGS.get(name[:3], "")
        yield meaning, escape.start(), done
    yield text[done:], done, len(text)
