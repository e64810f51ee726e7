"""`clinspan codes`: what a term or a code means, and what lies below it."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from clinspan.cli import options
from clinspan.cli.messages import say
from clinspan.core.errors import InputError, suggest
from clinspan.core.printing import printable

if TYPE_CHECKING:
    from clinspan.terms.index import Concept
    from clinspan.terms.terminology import Meaning, Terminology

_SHOWN = 20


def codes(
    term: Annotated[str, Argument(metavar="TERM", help='A name or a code, such as "heart attack" or I50.')],
    label: Annotated[
        str | None, Option("--label", metavar="NAME", help="Read the term as a problem, medication, test or procedure.")
    ] = None,
    vocabulary: options.Vocabulary = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every code that lies below.")] = False,
) -> None:
    """Show what a term or a code means, and what lies below it."""
    from clinspan.pipeline.vocabularies import Vocabularies, terminology_of
    from clinspan.terms.wording import domain_of

    terminology = terminology_of(Vocabularies.read(vocabulary, say))
    if label is not None and (domain_of(label) or label.casefold()) not in terminology.domains():
        raise InputError(f"no vocabulary has the label '{label}'; {suggest(label, terminology.domains())}")
    found = terminology.lookup(term, label)
    if not found.meanings:
        nearest = "; ".join(map(_line, found.nearest))
        raise InputError(f"no code is known for '{term}'" + (f". The nearest: {nearest}" if nearest else ""))
    if as_json:
        print(json.dumps([_record(terminology, meaning) for meaning in found.meanings], indent=2))
    else:
        print("\n\n".join("\n".join(map(printable, _lines(terminology, meaning))) for meaning in found.meanings))


def _record(terminology: "Terminology", meaning: "Meaning") -> dict[str, Any]:
    above = (one for concept in meaning.concepts for one in terminology.ancestors(concept))
    below = (one for concept in meaning.scope for one in terminology.descendants(concept))
    return {
        "label": meaning.label,
        "codes": [asdict(concept) | {"score": meaning.score} for concept in meaning.concepts],
        "scope": list(map(asdict, meaning.scope)),
        "above": list(map(asdict, dict.fromkeys(above))),
        "below": list(map(asdict, sorted(set(below)))),
    }


def _lines(terminology: "Terminology", meaning: "Meaning") -> list[str]:
    lines = [_line(concept) + (f" ({meaning.label})" if meaning.label else "") for concept in meaning.concepts]
    for concept in meaning.scope:
        lines += [f"  lies under {_line(parent)}" for parent in terminology.parents(concept)]
        children, below = terminology.children(concept), len(terminology.descendants(concept))
        if concept not in meaning.concepts or children:
            lines.append(f"  takes in {_line(concept)}" + (f", and {below:,} below it:" if children else ""))
        lines += [f"    {_line(child)}" for child in children[:_SHOWN]]
        if len(children) > _SHOWN:
            lines.append(f"    and {len(children) - _SHOWN:,} more on this level; --json lists them all")
    return lines


def _line(concept: "Concept") -> str:
    return f"{concept.system} {concept.code} {concept.name}"
