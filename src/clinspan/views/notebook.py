"""A document as HTML without scripts, which a notebook may refuse to run."""

import re
from collections import defaultdict
from html import escape
from itertools import pairwise

from clinspan.core.document import Document, Entity
from clinspan.core.scheme import Scheme
from clinspan.views import packaged
from clinspan.views.facts import details_of, relation_words, spell_code, spell_value
from clinspan.views.legend import paint, ranks, scheme_or_default

_MAX_CHARACTERS = 100_000
_OPEN_ROWS = 12
_SURROGATE = re.compile("[\ud800-\udfff]")


def draw(document: Document) -> str:
    scheme = scheme_or_default(None)
    places = ranks(scheme, {entity.label for entity in document.entities})
    relations = relation_words(document)
    # HTML reads a CR as a line break, so a span's edge inside a CRLF would make two.
    text = document.text[:_MAX_CHARACTERS].replace("\r\n", " \n")
    starting: dict[int, list[tuple[int, Entity]]] = defaultdict(list)
    sections = {own.start: own.name for own in document.sections or () if own.name and own.start < len(text)}
    cuts = {0, len(text), *sections}
    for entity in document.entities:
        for start, end in entity.fragments or [(entity.start, entity.end)]:
            if 0 <= start < min(end, len(text)):
                starting[start].append((min(end, len(text)), entity))
                cuts |= {start, min(end, len(text))}
    parts = []
    covering: list[tuple[int, Entity]] = []
    for start, stop in pairwise(sorted(cuts)):
        covering = [piece for piece in covering + starting[start] if piece[0] > start]
        covering.sort(key=lambda piece: (piece[0], -piece[1].start))  # the innermost first
        markup = escape(text[start:stop])
        for end, entity in covering:
            last = max((own for _, own in entity.fragments or ()), default=entity.end)
            badge = _badge(entity, scheme) if stop == min(last, len(text)) else "\u2026" * (stop == end)
            markup = _mark(markup, badge, entity, scheme, paint(places[entity.label]), details_of(entity, relations))
        if start in sections:
            parts.append(f'<small class="section">{escape(sections[start])} </small>')
        parts.append(markup)
    if left := len(document.text) - len(text):
        parts.append(f"\n<em>\u2026 and {left:,} more characters, which are not drawn</em>")
    # The last two classes keep MathJax from reading "$5 to $10" as a formula.
    note = (
        f'<div class="clinspan-text tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap">{"".join(parts)}</div>'
    )
    return _SURROGATE.sub(
        "\ufffd", f"<style>{packaged('spans.css')}</style>{note}{_facts(document, scheme, relations)}"
    )


def _status(entity: Entity, scheme: Scheme) -> list[str]:
    known = {attribute.name for attribute in scheme.attributes}
    return [value if name in known else f"{name}={value}" for name, value in scheme.status(entity).items()]


def _badge(entity: Entity, scheme: Scheme) -> str:
    return ", ".join([entity.label, *_status(entity, scheme)])


def _mark(inner: str, badge: str, entity: Entity, scheme: Scheme, style: str, details: list[str]) -> str:
    rows = [(entity.label, entity.score)]
    rows += [(f"{name}: {value}", entity.attribute_scores.get(name)) for name, value in entity.attributes.items()]
    title = "\n".join([*(row if score is None else f"{row} ({score:.2f})" for row, score in rows), *details])
    # An element and not generated content, so that the status survives where a viewer strips the styles.
    badge = badge and f"<small> {escape(badge)}</small>"
    status, meanings = " ".join(_status(entity, scheme)), " ".join(sorted(scheme.meanings_of(entity)))
    return (
        f'<mark style="{style}" data-status="{escape(status)}" data-meaning="{meanings}" '
        f'title="{escape(title)}">{inner}{badge}</mark>'
    )


def _facts(document: Document, scheme: Scheme, relations: dict[tuple[int, int], list[str]]) -> str:
    """A table of the drawn spans that have a value, a code or a relation that they head."""
    rows = []
    for entity in document.entities:
        facts = (
            spell_value(entity.value) if entity.value else "",
            "; ".join(relations.get((entity.start, entity.end), ())),
            "; ".join(map(spell_code, entity.codes or ())),
        )
        if any(facts) and entity.start < _MAX_CHARACTERS:
            rows.append(_row("td", (entity.text, ", ".join(_status(entity, scheme)), entity.section or "", *facts)))
    if not rows:
        return ""
    heading = _row("th", ("mention", "status", "section", "value", "relations", "code"))
    return (
        f"<details{' open' * (len(rows) <= _OPEN_ROWS)}><summary>Values, relations and codes</summary>"
        f'<table class="clinspan-facts tex2jax_ignore mathjax_ignore">{heading}{"".join(rows)}</table></details>'
    )


def _row(tag: str, cells: tuple[str, ...]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
