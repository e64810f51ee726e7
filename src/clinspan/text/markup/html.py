"""HTML, read more warily than a browser would: "K <3.5", "<no change>" and "RT&LT;" are a clinician's text."""

import re
from collections.abc import Iterator
from html import unescape
from html.entities import name2codepoint

from clinspan.text.markup.visible import Piece

_LINES = "address|article|blockquote|caption|center|d[dlt]|div|fieldset|figure|footer|form|header|hr|legend|li|main|ol"
_BLOCK = re.compile(rf"{_LINES}|p|pre|section|table|tbody|tfoot|thead|title|ul|h[1-6]|t[dhr]|br|paragraph|item")
_INLINE = "a|abbr|[biu]|big|body|cite|code|col|colgroup|del|em|font|html|img|input|ins|label|link|mark|meta|s|small"
_KNOWN = re.compile(rf"{_BLOCK.pattern}|{_INLINE}|span|strike|strong|su[bp]|tt|wbr|\w+:\w+")
_REFERENCE = rf"&(?:\#[0-9]{{1,7}}|\#[xX][0-9a-fA-F]{{1,6}}|apos|{'|'.join(name2codepoint)});|&nbsp"

EVIDENCE = re.compile(
    rf"""{_REFERENCE} | <(?i: /(?:{_KNOWN.pattern})\s*> | (?:br|hr|p|li|div|html)\s*/?> | !doctype\s+html
                            | (?:{_KNOWN.pattern})\s+[\w:-]+=["'][^<>]*> )""",
    re.VERBOSE,
)

# No part reads past the next start of its own kind, so that tags which are never closed take linear time.
_MARKUP = re.compile(
    rf"""(?P<reference>{_REFERENCE})
       | <!--(?:(?!<!--).)*?--> | <!\[CDATA\[ | \]\]> | <(?i:!doctype|!\[(?:end)?if|\?xml)[^<>]*>
       | <(?i:(?P<unseen>head|script|style|xml)[\s>](?:(?!<(?P=unseen)[\s>]).)*?</(?P=unseen)\s*>)
       | <(?P<closing>/?)(?P<name>[A-Za-z][\w:-]*+)(?P<attributes>[\s/](?:="[^"<]*"|='[^'<]*'|[^<>])*+)?>""",
    re.VERBOSE | re.DOTALL,
)
_CLOSED = re.compile(r"</([A-Za-z][\w:-]*+)\s*>")
_OPENS_WITH_TAG = re.compile(r"[\s\ufeff]*<")
_KEEPS_LINES = re.compile(r"<pre[\s>]|white-space:\s*pre", re.IGNORECASE)
_WHITE = " \t\r\n"
_SOURCE_LAYOUT = re.compile(rf"[{_WHITE}]{{2,}}|[\t\r\n]")
_CELL = "\t"


def pieces(text: str) -> Iterator[Piece]:
    parts = list(_parts(text))
    # Where tags lay the note out, the lines of its source mean nothing. In text with a tag here and there, they do.
    flows = (
        bool(_OPENS_WITH_TAG.match(text))
        and any(_BLOCK.fullmatch(tag.lstrip("/")) for tag, _ in parts)
        and not _KEEPS_LINES.search(text)
    )
    waiting: Piece = ("", 0, 0)  # all the tags between two texts make one break
    last = ""
    for tag, (shown, start, end) in parts:
        if tag == "sup" and last.isdigit():
            yield "^", start, end  # 10<sup>3</sup> is not 103
        elif _BLOCK.fullmatch(tag.lstrip("/")):
            waiting = _joined(waiting[0], tag), waiting[1] if waiting[0] else start, end
        elif not tag:
            if waiting[0] or (flows and last in _WHITE):
                shown, start = (stripped := shown.lstrip(_WHITE)), start + len(shown) - len(stripped)
            if shown:
                yield waiting if last else ("", 0, 0)
                yield from _flowed(shown, start, end) if flows else [(shown.replace("\xa0", " "), start, end)]
                waiting, last = ("", 0, 0), shown[-1]


def _parts(text: str) -> Iterator[tuple[str, Piece]]:
    """Each tag with its name, and the text between them with none."""
    closed = {name.lower() for name in _CLOSED.findall(text)}
    done = 0
    for match in _MARKUP.finditer(text):
        name, attributes = (match["name"] or "").lower(), (match["attributes"] or "").strip(f"{_WHITE}/").lower()
        if name and name not in closed and not (_KNOWN.fullmatch(name) and (not attributes or "=" in attributes)):
            continue
        yield "", (text[done : match.start()], done, match.start())
        done = match.end()
        if match["reference"]:
            yield "", (unescape(match[0]), *match.span())
        elif name == "input" and re.search("checkbox|radio", attributes):
            yield "", ("\u2612" if re.search(r"(?<!\S)checked\b", attributes) else "\u2610", *match.span())
        elif name:
            yield match["closing"] + name, ("", *match.span())
    yield "", (text[done:], done, len(text))


def _joined(waiting: str, tag: str) -> str:
    """The break that is due after one more tag. A paragraph within a cell does not end the row."""
    if tag == "/td" or tag == "/th":
        return _CELL
    if tag in ("td", "th"):
        return waiting or _CELL
    if waiting == _CELL and tag.lstrip("/") not in ("tr", "table"):
        return _CELL
    return "\n\n" if waiting == "\n\n" or (waiting == "\n" and tag == "br") or tag[1:].isdigit() else "\n"


def _flowed(shown: str, start: int, end: int) -> Iterator[Piece]:
    done = 0
    for space in _SOURCE_LAYOUT.finditer(shown):
        yield shown[done : space.start()], start + done, start + space.start()
        yield " ", start + space.start(), start + space.end()
        done = space.end()
    yield shown[done:].replace("\xa0", " "), start + done, end
