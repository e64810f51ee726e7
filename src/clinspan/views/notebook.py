"""A document as HTML without scripts, which a notebook may refuse to run."""

import re
from collections import defaultdict
from html import escape
from itertools import pairwise

from clinspan.core.document import Document, Entity
from clinspan.core.scheme import Scheme
from clinspan.views import packaged
from clinspan.views.legend import hues, scheme_or_default

_MAX_CHARACTERS = 100_000
_SURROGATE = re.compile("[\ud800-\udfff]")


def draw(document: Document) -> str:
    scheme = scheme_or_default(None)
    colours = hues(scheme, {entity.label for entity in document.entities})
    # HTML reads a CR as a line break, so a span's edge inside a CRLF would make two.
    text = document.text[:_MAX_CHARACTERS].replace("\r\n", " \n")
    starting: dict[int, list[tuple[int, Entity]]] = defaultdict(list)
    cuts = {0, len(text)}
    for entity in document.entities:
        for start, end in entity.fragments or [(entity.start, entity.end)]:
            if 0 <= start < min(end, len(text)):
                starting[start].append((min(end, len(text)), entity))
                cuts |= {start, min(end, len(text))}
    parts = []
    covering: list[tuple[int, Entity]] = []
    for start, stop in pairwise(sorted(cuts)):
        covering = sorted((piece for piece in covering + starting[start] if piece[0] > start), key=lambda p: p[0])
        markup = escape(text[start:stop])
        for end, entity in covering:
            markup = _mark(markup, entity, scheme, colours[entity.label], named=end == stop)
        parts.append(markup)
    if left := len(document.text) - len(text):
        parts.append(f"\n<em>\u2026 and {left:,} more characters, which are not drawn</em>")
    # The last two classes keep MathJax from reading "$5 to $10" as a formula.
    note = (
        f'<div class="clinspan-text tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap">{"".join(parts)}</div>'
    )
    return _SURROGATE.sub("\ufffd", f"<style>{packaged('spans.css')}</style>{note}")


def _mark(inner: str, entity: Entity, scheme: Scheme, hue: int, *, named: bool) -> str:
    known = {attribute.name for attribute in scheme.attributes}
    status = [value if name in known else f"{name}={value}" for name, value in scheme.status(entity).items()]
    rows = [(entity.label, entity.score)]
    rows += [(f"{name}: {value}", entity.attribute_scores.get(name)) for name, value in entity.attributes.items()]
    title = "\n".join(row if score is None else f"{row} ({score:.2f})" for row, score in rows)
    # An element and not generated content, so that the status survives where a viewer strips the styles.
    badge = f"<small> {escape(', '.join([entity.label, *status]))}</small>" if named else ""
    meanings = " ".join(sorted(scheme.meanings_of(entity)))
    return (
        f'<mark style="--hue:{hue}" data-status="{escape(" ".join(status))}" data-meaning="{meanings}" '
        f'title="{escape(title)}">{inner}{badge}</mark>'
    )
