"""The use of a substance has no code, so it is known by its words."""

import re

from clinspan.core.document import Entity

LABEL = "substance"

_DISORDER = re.compile(r"abus|depend|addict|misus|disorder|alcoholism", re.IGNORECASE)
_DRUGS = (
    r"marijuana|cannabis|\bweed\b|\bthc\b|\bmj\b|\bcrack\b|cocaine|heroin|\bmeth\b|amphetamine|mdma|ecstasy|\blsd\b"
)
_NOT_SMOKING = rf"smokeless|chew|second.?hand|passive|expos|inhal|\be-?cig|electronic|vap|pouch|{_DRUGS}"
# PPD with no number before it is also the tuberculin test.
_SMOKING = r"smok|tobacco|\btob\b(?!-)|\bcig|\d ?ppd\b|pack.?y|roll.?up|nicotine (?:dependence|use|addiction)"
_ALCOHOL = (
    r"alcohol(?!ic \w+(?:is|thy|disease))|etoh|ethanol|dr[iau]nk|teetotal"
    r"|\b(?:beer|wine|liquor|spirit|vodka|whiske?y|lager|cider|gin|rum|sherry|bourbon|cocktail)s?\b"
)

# What it is, the names that ask for it, the labels of its mentions, and their words.
_USES = (
    (
        "tobacco that is smoked",
        ("smoking", "smoker", "smokes", "tobacco", "tobacco use", "tobacco smoking", "cigarettes", "cigarette smoking"),
        (LABEL, "problem"),
        rf"^(?!.*(?:{_NOT_SMOKING})).*(?:{_SMOKING})",
    ),
    ("alcohol that is drunk", ("alcohol", "alcohol use", "drinking", "etoh"), (LABEL,), _ALCOHOL),
    (
        "the use of recreational drugs",
        ("drug use", "recreational drugs", "recreational drug use", "illicit drugs", "illicit drug use"),
        (LABEL,),
        rf"drug|illicit|recreational|substance|ivd[ua]|opi[oa]|fentanyl|ketamine|benzo|stimulant|{_DRUGS}",
    ),
)


def is_disorder(entity: Entity) -> bool:
    """Whether a use is worded as a diagnosis, which has a code."""
    return entity.label == LABEL and bool(_DISORDER.search(entity.text))


def use(name: str) -> tuple[str, frozenset[str], re.Pattern[str]] | None:
    """What a name means, with the labels and the words of its mentions."""
    for meaning, names, labels, pattern in _USES:
        if " ".join(name.casefold().split()) in names:
            return meaning, frozenset(labels), re.compile(pattern, re.IGNORECASE)
    return None
