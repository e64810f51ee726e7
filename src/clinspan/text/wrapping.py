"""Telling the line breaks that an editor put in to wrap a paragraph from those that the author meant."""

import re
from itertools import pairwise

LINE_END = r"(?<!\r)\r*+\n|\r"
"""Some exports double the CR of CRLF. Only the first of a run looks for the LF, which keeps the time linear."""

_WIDTHS = range(30, 133)
_LINE = re.compile(rf"([^\r\n]*)(?:{LINE_END}|\Z)")
_FIRST_WORD = re.compile(r"\S+")
# A bullet, a numbered item, a tick box, or a heading or form field with its colon.
_NEW_ITEM = re.compile(r"[-*\u2022#>\[\u2610-\u2612]|\(?\d{1,2}[.)]\s|[^\W\d][\w /&'()-]{0,40}[:?]")


def hard_wraps(text: str) -> set[int]:
    """The offsets of the breaks that clearly wrap a line. Doubtful ones are left for the model to judge.

    A wrapped line is full: the next word would have made it longer than the note's longest line.
    """
    lines = [(match.group(1).rstrip(), match.end(1)) for match in _LINE.finditer(text)]
    width = max(len(line) for line, _ in lines)
    if width not in _WIDTHS:
        return set()
    full, mid_sentence = set(), set()
    for (line, end), (following, _) in pairwise(lines):
        following = following.lstrip()
        word = _FIRST_WORD.match(following)
        if line and word and len(line) + 1 + word.end() > width and line[-1] != ":" and not _NEW_ITEM.match(following):
            full.add(end)
            if following[0].islower() or line[-1] == ",":
                mid_sentence.add(end)
    # Once a note has shown that it is wrapped, a capital or a digit may start a continuation too.
    return full if len(mid_sentence) >= max(2, len(full) / 2) else mid_sentence
