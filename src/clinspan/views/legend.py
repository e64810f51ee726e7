"""What a page needs to know of a scheme: a colour for each label, and what the values of attributes mean."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from clinspan.core.meanings import PLAIN
from clinspan.core.scheme import Scheme
from clinspan.model.bundle import read_manifest

# Lightness, chroma and hue in OKLCH. The first hues lie furthest apart, and go to the labels that matter most.
# Further rounds of them are lighter, darker and paler, each a little turned, since more hues would look alike.
_HUES = (22, 335, 150, 292, 65, 245, 195, 108)
_ROUNDS = (
    *((0.62, 0.17, 0), (0.8, 0.15, 20), (0.47, 0.15, 10)),
    *((0.64, 0.08, 24), (0.84, 0.08, 4), (0.44, 0.08, 30)),
    *((0.72, 0.24, 14), (0.34, 0.14, 18)),
)
_PALETTE = [(lightness, chroma, (hue + turn) % 360) for lightness, chroma, turn in _ROUNDS for hue in _HUES]


def scheme_or_default(scheme: Scheme | None) -> Scheme:
    """A document does not record its scheme. The default model's gives the usual labels their colours."""
    return scheme or read_manifest().scheme()


def ranks(scheme: Scheme, labels: Iterable[str] = ()) -> dict[str, int]:
    """Places in the palette: findings, then labels with attributes. A scheme's label has the same on every page."""
    usual = scheme_or_default(None)
    # A scheme that was worked out from a file has only the labels that occur in it.
    lead = usual if 2 * len({*scheme.labels} & {*usual.labels}) > len(scheme.labels) else scheme
    bearers = [label for attribute in lead.attributes for label in attribute.labels]
    ordered = dict.fromkeys([*lead.findings, *bearers, *lead.labels, *scheme.labels, *sorted(labels)])
    return {label: rank for rank, label in enumerate(ordered)}


def paint(rank: int) -> str:
    """The style that gives a mark its colour."""
    return "--tone:{};--chroma:{};--hue:{}".format(*_PALETTE[rank % len(_PALETTE)])


def legend(scheme: Scheme | None, labels: Iterable[str] = (), pairs: Iterable[tuple[str, str]] = ()) -> dict[str, Any]:
    """`labels`, and the `pairs` of an attribute and a value, are those in use, which may go beyond the scheme's."""
    scheme = scheme_or_default(scheme)
    own = [(attribute.name, value) for attribute in scheme.attributes for value in attribute.values]
    return asdict(scheme) | {
        "ranks": list(ranks(scheme, labels).items()),
        "paints": [paint(rank) for rank in range(len(_PALETTE))],
        "defaults": [(attribute.name, scheme.default(attribute.name)) for attribute in scheme.attributes],
        "meanings": [(*pair, scheme.meaning(*pair)) for pair in dict.fromkeys([*own, *pairs])],
        "plain": sorted(PLAIN),
    }
