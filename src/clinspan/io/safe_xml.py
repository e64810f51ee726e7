"""XML from outside: streamed, with no entity of the file's own expanded and nothing fetched."""

from collections.abc import Iterable, Iterator
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from clinspan.core.errors import RecordError


def elements(chunks: Iterable[str | bytes], tag: str, where: object, root: str | None = None) -> Iterator[Element]:
    """Each outermost element called `tag`. A fault raises `RecordError` once the elements before it are yielded."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    finished: list[Element] = []
    builder = TreeBuilder()
    depth = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth, root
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
            element = builder.end(name)
            if not depth:
                finished.append(element)
                builder = TreeBuilder()

    def characters(text: str) -> None:
        if depth:
            builder.data(text)

    def refuse(*declaration: object) -> NoReturn:
        raise RecordError(f"{where}, line {parser.CurrentLineNumber}: XML with entities of its own is not read")

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
    # An entity from a DTD, which is never opened, would otherwise vanish from the text and move every offset.
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        for chunk in chunks:
            parser.Parse(chunk)
            yield from finished
            finished.clear()
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        yield from finished
        reason = expat.ErrorString(error.code)
        remedy = "; if it has another encoding, name it with --encoding" * ("invalid token" in reason)
        raise RecordError(f"{where}, line {error.lineno}: the XML is damaged or cut short: {reason}{remedy}") from None
    except UnicodeError:
        raise
    except (LookupError, ValueError):
        raise RecordError(f"{where}: the XML's declared encoding is not known; name it with --encoding") from None
    yield from finished
