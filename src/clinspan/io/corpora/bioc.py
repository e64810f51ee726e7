"""BioC as XML, by way of its JSON form."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from clinspan.core.document import Document
from clinspan.io.base import ReadOptions, Source, WriteOptions
from clinspan.io.corpora.bioc_facts import Node
from clinspan.io.corpora.bioc_json import COLLECTION, to_node, to_record
from clinspan.io.losses import Reading, report
from clinspan.io.safe_xml import elements

_CHUNK = 1 << 16
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PROLOGUE = '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE collection SYSTEM "BioC.dtd">\n<collection>\n'


def read(source: Source, options: ReadOptions) -> Reading:
    left_out: Counter[str] = Counter()
    for number, element in enumerate(elements(_chunks(source, options), "document", source, root="collection"), 1):
        yield to_record(_node(element, ("passage", "sentence")), source, number, options, left_out)
    return left_out


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    stream.write((_PROLOGUE + "".join(f"<{tag}>{text}</{tag}>\n" for tag, text in COLLECTION.items())).encode())
    changed: Counter[str] = Counter()
    for document in documents:
        element = _element(to_node(document, changed))
        indent(element)
        # A parser would turn a bare carriage return into a line feed, and CRLF into one character.
        markup, count = _NOT_XML.subn(" ", tostring(element, encoding="unicode").replace("\r", "&#13;"))
        changed["XML cannot hold control characters, which became spaces"] += count
        stream.write(f"{markup}\n".encode())
    stream.write(b"</collection>\n")
    report(changed, options.notice)


def _chunks(source: Source, options: ReadOptions) -> Iterator[str | bytes]:
    """Unless the user names an encoding, the file's own declaration does."""
    with source.open() if options.encoding == "utf-8-sig" else source.open_text(options.encoding) as stream:
        while chunk := stream.read(_CHUNK):
            yield chunk


def _node(element: Element, below: tuple[str, ...] = ()) -> Node:
    """`below` names the levels that nest under this one."""
    node: Node = {key: text for key in ("id", "offset", "text") if (text := element.findtext(key)) is not None}
    node["infons"] = {infon.get("key", ""): infon.text or "" for infon in element.iterfind("infon")}
    node["locations"] = [location.attrib for location in element.iterfind("location")]
    node["nodes"] = [end.attrib for end in element.iterfind("node")]
    if element.tag not in ("annotation", "relation"):
        node["annotations"] = [_node(child) | child.attrib for child in element.iterfind("annotation")]
        node["relations"] = [_node(child) for child in element.iterfind("relation")]
    if below:
        node[f"{below[0]}s"] = [_node(child, below[1:]) for child in element.iterfind(below[0])]
    return node


def _element(node: Node) -> Element:
    """The children come in the order that BioC's DTD demands."""
    document = Element("document")
    SubElement(document, "id").text = node["id"]
    _add_infons(document, node)
    passage = SubElement(document, "passage")
    SubElement(passage, "offset").text = "0"
    SubElement(passage, "text").text = node["passages"][0]["text"]
    for fields in node["passages"][0]["annotations"]:
        annotation = SubElement(passage, "annotation", id=fields["id"])
        _add_infons(annotation, fields)
        for location in fields["locations"]:
            SubElement(annotation, "location", {key: str(value) for key, value in location.items()})
        SubElement(annotation, "text").text = fields["text"]
    for fields in node["passages"][0]["relations"]:
        relation = SubElement(passage, "relation", id=fields["id"])
        _add_infons(relation, fields)
        for end in fields["nodes"]:
            SubElement(relation, "node", end)
    return document


def _add_infons(element: Element, node: Node) -> None:
    for key, value in node["infons"].items():
        SubElement(element, "infon", key=key).text = value
