"""What a page needs to know of a scheme: a colour for each label, and what the values of attributes mean."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from clinspan.core.meanings import PLAIN
from clinspan.core.scheme import Scheme
from clinspan.model.bundle import read_manifest

# OKLCH hues. The first six lie far apart, and go to the labels that matter most.
_HUES = (22, 335, 150, 295, 65, 245, 200, 125, 100, 175, 268, 85, 45)
_GOLDEN_ANGLE = 137.5


def scheme_or_default(scheme: Scheme | None) -> Scheme:
    """A document does not record its scheme. The default model's gives the usual labels their colours."""
    return scheme or read_manifest().scheme()


def hues(scheme: Scheme, labels: Iterable[str] = ()) -> dict[str, int]:
    """Findings first, then the labels with attributes. A scheme's label has the same hue on every page."""
    bearers = [label for attribute in scheme.attributes for label in attribute.labels]
    ordered = dict.fromkeys([*scheme.findings, *bearers, *scheme.labels, *sorted(labels)])
    return {
        label: _HUES[rank] if rank < len(_HUES) else round(rank * _GOLDEN_ANGLE) % 360
        for rank, label in enumerate(ordered)
    }


def legend(scheme: Scheme | None, labels: Iterable[str] = (), pairs: Iterable[tuple[str, str]] = ()) -> dict[str, Any]:
    """`labels`, and the `pairs` of an attribute and a value, are those in use, which may go beyond the scheme's."""
    scheme = scheme_or_default(scheme)
    own = [(attribute.name, value) for attribute in scheme.attributes for value in attribute.values]
    return asdict(scheme) | {
        "hues": list(hues(scheme, labels).items()),
        "defaults": [(attribute.name, scheme.default(attribute.name)) for attribute in scheme.attributes],
        "meanings": [(*pair, scheme.meaning(*pair)) for pair in dict.fromkeys([*own, *pairs])],
        "plain": sorted(PLAIN),
    }
