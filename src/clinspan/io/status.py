"""What the attribute values of the known schemes and corpora say of a mention, for where no scheme is at hand."""

from dataclasses import replace

from clinspan.core.document import Entity
from clinspan.core.scheme import Scheme

NEGATED, POSSIBLE, HYPOTHETICAL, PROPOSED, OTHER = "negated", "possible", "hypothetical", "proposed", "other"
UNKNOWN = "unknown"

# The spellings of the clinical scheme, i2b2 2010 and 2012, and MACCROBAT.
_ATTRIBUTES = ("polarity", "modality", "experiencer")
_AFFIRMED = ("positive", "pos", "present", "factual", "actual", "conditional", "patient")
_MEANINGS = {
    **dict.fromkeys(("negative", "neg", "absent"), NEGATED),
    **dict.fromkeys(("possible", "hedged", "uncertain", "maybe_pos", "maybe_neg"), POSSIBLE),
    **dict.fromkeys(("other", "associated_with_someone_else"), OTHER),
    "hypothetical": HYPOTHETICAL,
    "proposed": PROPOSED,
}


def status_of(entity: Entity, scheme: Scheme | None) -> set[str]:
    """Whatever keeps the mention from being a plain fact about the patient."""
    status = set()
    for name, value in entity.attributes.items():
        if name.lower() in _ATTRIBUTES and value.lower() not in _AFFIRMED:
            status.add(_MEANINGS.get(value.lower(), UNKNOWN))
        elif scheme is not None and value in scheme.absent.get(name, ()):
            status.add(UNKNOWN)
    return status


def with_known_absences(scheme: Scheme) -> tuple[Scheme, list[str]]:
    """A scheme that was drawn from documents, told which values deny `present`; and the attributes it cannot judge."""
    absent, attributes, unjudged = {}, [], []
    for attribute in scheme.attributes:
        is_status = attribute.name.lower() in _ATTRIBUTES
        denying = tuple(value for value in attribute.values if is_status and value.lower() in _MEANINGS)
        others = tuple(value for value in attribute.values if value not in denying)
        if not is_status or any(value.lower() not in _AFFIRMED for value in others):
            unjudged.append(attribute.name)
        absent[attribute.name] = denying
        # However common, a denial is never the default.
        attributes.append(replace(attribute, values=(*(others or ("",)), *denying)))
    return replace(scheme, attributes=tuple(attributes), absent=absent), unjudged
