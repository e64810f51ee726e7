"""Routes, by their usual names."""

import re

from clinspan.core.facts import Value
from clinspan.text.values.sides import side_of

_ROUTES = {
    "sublingual": r"sl|sublingual(?:ly)?|under (?:the )?tongue",
    "subcutaneous": r"s/?[cq]|sub-? ?(?:q|cu?t?)|subcutaneous(?:ly)?|under (?:the )?skin|csci",
    "inhaled": r"(?:oral )?(?:inhl?|inhal\w+)|ih|neb(?:s|uli[sz]\w+)?|mdi|spacer|aerosol\w*|nc|(?:nasal )?cannula"
    r"|nasal (?:specs|prongs|hood)|mask|nrb|non-?rebreather",
    "oral": r"po|p/o|oral(?:ly)?|mouth|per os|chewed|^or$",
    "intravenous": r"iv(?:p|pb|i)?|intravenous(?:ly)?|vein|drip",
    "intramuscular": r"imi?|intramuscular(?:ly)?|muscle",
    "rectal": r"pr|rectal(?:ly)?|rectum|enemas?",
    "vaginal": r"pv|(?:intra)?vaginal(?:ly)?|vagina",
    "transdermal": r"td|transdermal(?:ly)?|patch",
    "topical": r"top|tp|topical(?:ly)?|skin",
    "nasal": r"(?:intra)?nasal(?:ly)?|nostrils?|nares?|naris|nose|^in$",
    "ophthalmic": r"o[dsu]|oph|ophth(?:almic)?|eyes?",
    "otic": r"otic|ears?|^a[dsu]$",
    "enteral": r"tube|[no][gj]t?|[gj]t|peg|enteral(?:ly)?",
    "buccal": r"buccal(?:ly)?",
    "epidural": r"epidural(?:ly)?",
    "intraosseous": r"io|intraosseous",
}
_ROUTE = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in _ROUTES.items()) + r"|\bintra-?\w+", re.I)


def read_route(text: str) -> Value | None:
    """A choice of routes, as in "PO/IV", has no one name."""
    text = " ".join(text.replace(".", "").split())
    names = {match.lastgroup or match[0].lower().replace("-", "").removesuffix("ly") for match in _ROUTE.finditer(text)}
    if len(names) != 1:
        return None
    route = names.pop()
    return Value(route=route, side=side_of(text.upper()) if route in ("ophthalmic", "otic", "nasal") else None)
