"""Articles in JATS XML, as PubMed Central releases them: one file, or a tar file of many. Only the prose is read."""

import tarfile
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import IO
from xml.etree.ElementTree import Element

from clinspan.core.document import MAX_CHARACTERS, Document
from clinspan.core.errors import RecordError
from clinspan.io.base import ReadOptions, Record, Source
from clinspan.io.safe_xml import elements

INDEXED = ("article_type", "subjects", "title", "keywords", "abstract")
"""The keys of an article's `meta` that say what it is about."""

_BLOCKS = {"p", "title"}
_NOT_PROSE = {"table", "disp-formula", "tex-math", "ref-list", "object-id", "supplementary-material"}
_READ_BYTES = 1 << 16


def read(source: Source, options: ReadOptions) -> Iterator[Record]:
    options.notice("of JATS articles, tables, formulas, references and other back matter are left out")
    with source.open() as stream:
        if str(source).lower().removesuffix(".gz").endswith((".tar", ".tgz")):
            yield from _archive(stream, str(source))
        else:
            yield from _articles(stream, str(source), source.id)


def _archive(stream: IO[bytes], where: str) -> Iterator[Record]:
    """Read as a stream: nothing is unpacked to disk."""
    found = False
    try:
        with tarfile.open(fileobj=stream, mode="r|*") as archive:
            while (member := archive.next()) is not None:
                archive.members.clear()  # type: ignore[attr-defined]  # it would grow by one for each article
                name = PurePosixPath(member.name)
                is_article = name.suffix.lower() in (".nxml", ".xml") and not name.name.startswith(".")
                if is_article and member.isfile() and (file := archive.extractfile(member)):
                    found = True
                    yield from _articles(file, f"{where}: {member.name}", name.stem)
    except tarfile.TarError:
        yield RecordError(f"{where}: cannot be read to its end: it is damaged, cut short, or not a tar file")
    else:
        if not found:
            yield RecordError(f"{where}: the archive holds no .nxml or .xml file")


def _articles(stream: IO[bytes], where: str, name: str) -> Iterator[Record]:
    """The file's one article, or each of a set. XML declares its own encoding."""
    found = 0
    try:
        for article in elements(iter(partial(stream.read, _READ_BYTES), b""), "article", where, prose=True):
            found += 1
            document = _document(article, name if found == 1 else f"{name}-{found}")
            too_long = RecordError(f"{where}: the article is over the limit of {MAX_CHARACTERS:,} characters")
            yield too_long if len(document.text) > MAX_CHARACTERS else document
    except RecordError as error:
        yield error
    except RecursionError:
        yield RecordError(f"{where}: the XML is nested too deeply")
    else:
        if not found:
            yield RecordError(f"{where}: not JATS: it has no <article>")


def _document(article: Element, name: str) -> Document:
    def front(path: str) -> list[Element]:
        return article.findall(f"front/article-meta/{path}")

    ids = {element.get("pub-id-type"): _line(element) for element in front("article-id")}
    title = " ".join(map(_line, front("title-group/article-title") + front("title-group/subtitle")))
    abstract = [block for element in front("abstract") for block in _blocks(element)]
    body = [block for part in article if part.tag in ("body", "floats-group") for block in _blocks(part)]
    meta = {
        "article_type": article.get("article-type", ""),
        "subjects": [_line(element) for element in front("article-categories//subject")],
        "title": title,
        "keywords": [_line(element) for element in front("kwd-group/kwd")],
        "abstract": "\n".join(abstract),
        "doi": ids.get("doi"),
        "licence": " ".join(map(_line, front("permissions/license"))),
    }
    pmc = ids.get("pmc") or ids.get("pmcid")
    text = "\n\n".join(filter(None, [title, *abstract, *body]))
    return Document(text, f"PMC{pmc.removeprefix('PMC')}" if pmc else name, meta)


def _blocks(element: Element) -> Iterator[str]:
    """Headings and paragraphs. A list or a caption inside a paragraph follows that paragraph."""
    if element.tag in _BLOCKS and (line := " ".join(_inline(element).split())):
        yield line
    for child in element:
        if child.tag not in _NOT_PROSE:
            yield from _blocks(child)


def _inline(element: Element) -> str:
    parts = [element.text or ""]
    for child in element:
        apart = child.tag in _BLOCKS | _NOT_PROSE | {"break", "label"}
        parts += [" " if apart else _inline(child), child.tail or ""]
    return "".join(parts)


def _line(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())
