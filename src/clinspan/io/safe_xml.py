"""XML from outside: streamed, with nothing fetched, and no entity of the file's own expanded where offsets count."""

from collections.abc import Iterable, Iterator
from html.entities import html5
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from clinspan.core.errors import RecordError


def elements(
    chunks: Iterable[str | bytes], tag: str, where: object, root: str | None = None, *, prose: bool = False
) -> Iterator[Element]:
    """Each outermost element called `tag`. A fault raises `RecordError` once the elements before it are yielded.

    Names lose their namespace prefix. In `prose` no offset depends on an entity, so the file's own are expanded, within
    expat's limit on how far they may grow, and so are HTML's, such as &nbsp;, for which it names a DTD.
    Prose is read only in the encoding that it declares.
    """
    parser = expat.ParserCreate()
    parser.buffer_text = True
    finished: list[Element] = []
    builder = TreeBuilder()
    depth = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth, root
        name = name.rpartition(":")[2]
        if root not in (None, name):
            raise RecordError(f"{where}: the XML is of another format: its root is not <{root}>")
        root = None
        if depth or name == tag:
            depth += 1
            builder.start(name, attributes)

    def end(name: str) -> None:
        nonlocal builder, depth
        if depth:
            depth -= 1
            element = builder.end(name.rpartition(":")[2])
            if not depth:
                finished.append(element)
                builder = TreeBuilder()

    def characters(text: str) -> None:
        if depth:
            builder.data(text)

    def refuse(*declaration: object) -> NoReturn:
        raise RecordError(f"{where}, line {parser.CurrentLineNumber}: XML with entities of its own is not read")

    def html_entity(name: str, is_parameter: bool) -> None:
        if not is_parameter:
            characters(html5.get(f"{name};") or refuse())

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
    # An entity from a DTD, which is never opened, would otherwise vanish from the text and move every offset.
    parser.SkippedEntityHandler = html_entity if prose else refuse
    parser.EntityDeclHandler = None if prose else refuse
    parser.ExternalEntityRefHandler = refuse
    try:
        for chunk in chunks:
            parser.Parse(chunk)
            yield from finished
            finished.clear()
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        yield from finished
        reason = expat.ErrorString(error.code)
        remedy = "; if it has another encoding, name it with --encoding" * ("invalid token" in reason and not prose)
        raise RecordError(f"{where}, line {error.lineno}: the XML is damaged or cut short: {reason}{remedy}") from None
    except UnicodeError:
        raise
    except (LookupError, ValueError):
        remedy = "; name it with --encoding" * (not prose)
        raise RecordError(f"{where}: the XML's declared encoding is not known{remedy}") from None
    yield from finished
