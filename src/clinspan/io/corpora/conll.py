"""CoNLL: one token a line with its tag last, and an empty line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import IO

from clinspan.core.document import Document, Entity
from clinspan.core.errors import RecordError
from clinspan.io.base import ReadOptions, Record, Source, WriteOptions, undecodable
from clinspan.io.corpora.tag_schemes import BILOU, BIO, BIOES, IOB1, OUTSIDE, Tag, TagScheme, scheme_of
from clinspan.io.formats import by_name, by_suffix
from clinspan.io.losses import Reading, further_fields, report
from clinspan.io.text import STRAY_BYTES
from clinspan.text.alignment import flatten
from clinspan.text.tokens import BREAKS, Tokens, tokenize
from clinspan.text.windows import sentence_starts

_SCHEMES = {"conll-iob1": IOB1, "conll-bio": BIO, "conll-bioes": BIOES, "conll-bilou": BILOU}
_DOCSTART = "-DOCSTART-"
_TAG = re.compile(r"O|([BIESLU])(?:-(.+))?", re.IGNORECASE)
_LABEL_STUDIO = " -X- _ "
"""What Label Studio writes between a token and its tag, whose label may have spaces."""
_UNNAMED = "entity"
"""The label in a corpus of one type that writes bare B and I."""
_TOKENIZED = "tokenized"
"""A field of the documents that were read here, whose tokens and sentences are then written as they were."""


@dataclass
class _Sentence:
    words: list[str] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    fault: RecordError | None = None
    is_task: bool = False
    """Label Studio writes one -DOCSTART- for a whole export, and each task as a sentence."""


def read(source: Source, options: ReadOptions) -> Reading:
    """The whole file is read first, since only all its tags tell their scheme."""
    groups = _parse(source, options)
    tags = [sentence.tags for group in groups for sentence in group]
    scheme = _SCHEMES.get(options.format or "") or scheme_of(tags)
    if scheme is IOB1 and options.format not in _SCHEMES:
        options.notice(
            f"{source}: spans open with I, so the tags are read as IOB1; --from conll-bio rejects such spans"
        )
    sentences = [sentence for group in groups for sentence in group]
    is_grouped = len(groups) > 1 and not any(sentence.is_task for sentence in sentences)
    unit = "document" if is_grouped else "sentence"
    ill_formed: list[int] = []
    # Gold and predictions lie in files of different names, and must pair up by id.
    for number, group in enumerate(filter(None, groups) if is_grouped else ([each] for each in sentences), 1):
        yield _document(group, Document("", str(number), extra={_TOKENIZED: unit}), scheme, ill_formed)
    if not ill_formed:
        return Counter()
    what = f"{source}: runs of tags that are ill-formed in {scheme.name} (first at line {ill_formed[0]}) give no span"
    return Counter({what: len(ill_formed)})


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    entry = by_name(options.format) if options.format else by_suffix(options.output.name if options.output else "")
    scheme = _SCHEMES.get(entry.name if entry else "", BIO)
    changed: Counter[str] = Counter()
    divided = False
    for document in documents:
        unit = document.extra.get(_TOKENIZED)
        divided |= unit != "sentence"
        lines = [f"{_DOCSTART}\tO", ""] if divided else []
        for sentence in _tagged_sentences(document, scheme, changed):
            lines += [*(f"{word}\t{prefix}{'-' * bool(label)}{label}" for word, (prefix, label) in sentence), ""]
        stream.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))
        further = further_fields(document, _TOKENIZED)
        changed["CoNLL cannot hold further fields of documents and entities, which are left out"] += further
        changed["CoNLL holds tokens only, so documents lose their id and their spacing"] += not unit
    report(changed, options.notice)


def _parse(source: Source, options: ReadOptions) -> list[list[_Sentence]]:
    """The sentences before the first -DOCSTART- and after each."""
    groups: list[list[_Sentence]] = [[]]
    sentence = None
    with source.open_text(options.encoding, errors="surrogateescape", newline=None) as lines:
        for number, line in enumerate(lines, 1):
            line = line.lstrip("\ufeff").strip(" \t\n")
            separator = "\t" if "\t" in line else _LABEL_STUDIO if _LABEL_STUDIO in line else " +"
            cells = [cell.strip(" ") for cell in re.split(separator, line)]
            tag = _TAG.fullmatch(cells[-1]) if len(cells) > 1 else None
            if cells[0].upper() == _DOCSTART:
                groups.append([])
            if not line.strip() or cells[0].upper() == _DOCSTART:
                sentence = None
                continue
            is_header = groups == [[]] and cells[-1].lower().removesuffix("s") in ("tag", "label", "ner", "ner_tag")
            is_comment = line.startswith("#") and (tag is None or cells[2:3] == ["="])
            if sentence is None and (is_header or is_comment):
                continue
            if sentence is None:
                groups[-1].append(sentence := _Sentence(is_task=separator == _LABEL_STUDIO))
            if STRAY_BYTES.search(line):
                sentence.fault = sentence.fault or undecodable(f"{source}, line {number}", options.encoding)
            elif tag is None and options.annotations:
                fault = f"{source}, line {number}: expected a token and, last, a tag such as O or B-problem"
                sentence.fault = sentence.fault or RecordError(fault)
            sentence.words.append(cells[0])
            sentence.lines.append(number)
            is_tagged = tag and tag[1] and options.annotations
            sentence.tags.append((tag[1].upper(), tag[2] or _UNNAMED) if tag and is_tagged else OUTSIDE)
    return groups


def _document(sentences: list[_Sentence], document: Document, scheme: TagScheme, ill_formed: list[int]) -> Record:
    if fault := next((sentence.fault for sentence in sentences if sentence.fault), None):
        return fault
    document.text = "\n".join(" ".join(sentence.words) for sentence in sentences)
    starts = [0]
    for sentence in sentences:
        starts = starts[-1:]
        for word in sentence.words:
            starts.append(starts[-1] + len(word) + 1)
        for run, well_formed in scheme.runs(sentence.tags):
            start, end = starts[run.start], starts[run.stop] - 1
            if well_formed:
                document.entities.append(Entity(start, end, document.text[start:end], sentence.tags[run.start][1]))
            else:
                ill_formed.append(sentence.lines[run.start])
    return document


def _tagged_sentences(document: Document, scheme: TagScheme, changed: Counter[str]) -> Iterator[list[tuple[str, Tag]]]:
    tokens, openings = _tokens(document)
    tags = [OUTSIDE] * len(tokens)
    kept = flatten(tokens, document.entities)
    for covered, _ in kept:
        openings.difference_update(covered[1:])  # a span never runs over a sentence's end
    for covered, entity in kept:
        label = "_".join(entity.label.split())
        changed["CoNLL's labels have no white space, so '_' took its place in spans"] += label != entity.label
        previous = OUTSIDE if covered.start in openings else tags[covered.start - 1]
        tags[covered.start : covered.stop] = scheme.encode(label, len(covered), previous)
    left_out = len(document.entities) - len(kept)
    changed["CoNLL cannot hold spans that overlap a longer or earlier one, or have no token; left out"] += left_out
    for start, end in pairwise([*sorted(openings), len(tokens)]):
        yield list(zip(tokens.words[start:end], tags[start:end], strict=True))


def _tokens(document: Document) -> tuple[Tokens, set[int]]:
    """The tokens as they are spelt, cut wherever a span begins or ends, and those that open a sentence."""
    text = document.text
    if document.extra.get(_TOKENIZED):
        places = [word.span() for word in re.finditer(r"[^ \t\r\n]+", text)]
        opening = {start for start, _ in places if text[start - 1 : start] == "\n"}
    else:
        found = tokenize(text)
        places = [(found.starts[i], found.ends[i]) for i, word in enumerate(found.words) if word not in BREAKS]
        opening = {found.starts[index] for index in sentence_starts(found)}
    parts = [part for entity in document.entities for part in entity.fragments or [(entity.start, entity.end)]]
    edges = {edge for part in parts for edge in part}
    pieces = [
        piece
        for start, end in places
        for piece in pairwise([start, *sorted(edges.intersection(range(start + 1, end))), end])
    ]
    tokens = Tokens([text[start:end] for start, end in pieces], [p[0] for p in pieces], [p[1] for p in pieces])
    return tokens, {index for index, start in enumerate(tokens.starts) if not index or start in opening}
