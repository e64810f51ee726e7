"""The name that a mention comes to with the least change: words mended, made broader, or left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clinspan.terms.index import Concept, Entry, Grade, Index
from clinspan.terms.spelling import mended
from clinspan.terms.wording import Wording, Words, wording
from clinspan.terms.words import ABSENT, key

# The cost of each change. They add up, and a match that costs more than LIMIT is no match.
LIMIT = 0.75
MODIFIER = 0.04
BROADER = 0.07
MISSPELT = 0.12
RELATED_SITE = 0.15
SITE = 0.3
OTHER_WORD = 0.45
_GRADE = {Grade.ALIAS: 0.0, Grade.OFFICIAL: 0.01, Grade.DERIVED: 0.03}
_SLIGHT = 0.001
_BEAM = 100
_LONGEST_PHRASE = 3
_SIDES, _BOTH = frozenset(["left", "right"]), "bilateral"


@dataclass(frozen=True)
class Match:
    senses: tuple[tuple[Concept, ...], ...]
    """None for a name that is known to have no code, and several for an ambiguous one."""
    cost: float
    is_own: bool = False
    """Whether it is from a user's vocabulary."""


def search(index: Index, domain: str, mention: Words, site: Words = (), degree: Words = ()) -> Match | None:
    """`site` and `degree` are words from outside the mention, which are used if some name or finer code has them."""
    everything = (*mention, *site, *degree)
    whole = key(everything)
    if entry := index.entries([whole], domain).get(whole):
        return Match(entry.senses, _GRADE[entry.grade])
    style = wording(domain)
    costs = _readings(index, domain, mention, site, degree)
    ranked = [
        (costs[name] + _GRADE[entry.grade], name, entry)
        for name, entry in index.entries(list(costs), domain).items()
        if (costs[name] < SITE or not style.general.issuperset(name.split()))
        # The side of a site is not the side of the body: weakness of the right thumb is no hemiparesis.
        and not (_SIDES.issuperset(added := set(name.split()) - set(mention)) and added and set(site) - _SIDES)
    ]
    if not ranked:
        # A long site can crowd the mention's own words out of the beam.
        bare = search(index, domain, mention) if site else None
        return bare and Match(bare.senses, bare.cost + RELATED_SITE)
    cost, _, entry = min(ranked)
    return Match(_refined(index, entry, set(everything)), cost)


def _readings(index: Index, domain: str, mention: Words, site: Words, degree: Words) -> dict[str, float]:
    """The cheapest keys that the words can be changed into, each with its cost."""
    said = (*mention, *site, *degree)
    style, counts = wording(domain), index.counts(said)
    # Where drugs combine, to leave one out would code a part as the whole.
    names = index.entries(mention, domain) if style.combines else {}
    places = [word for word in site if word not in style.modifiers]
    omissions = [
        *_omissions(style, mention, {word for word, entry in names.items() if any(entry.senses)}),
        *(RELATED_SITE / len(places) if word in places else _SLIGHT for word in site),
        *(_SLIGHT for _ in degree),
    ]
    # A name must have some word of the mention itself, or the site alone would be taken for the finding.
    ends: list[dict[frozenset[str], float]] = [{frozenset(): 0.0}, *({} for _ in said)]
    for at, word in enumerate(said):
        steps: list[tuple[int, Words, float]] = [(1, (), omissions[at])]
        if counts.get(word):
            steps.append((1, (word,), 0.0))
        elif word not in counts and not _is_listed(style, word) and (right := mended(word, index)):
            steps.append((1, (right,), MISSPELT))
        for length in range(1, min(_LONGEST_PHRASE, len(said) - at) + 1):
            wider = style.broader.get(said[at : at + length], ())
            steps += [(length, phrase, BROADER * (1 + rank / 2)) for rank, phrase in enumerate(wider)]
        for kept, cost in _cheapest(ends[at]):
            if at == len(mention) and not kept:
                continue
            for length, added, price in steps:
                reading, reached = kept.union(added), ends[at + length]
                if cost + price < reached.get(reading, LIMIT):
                    reached[reading] = cost + price
    return {key(kept): cost for kept, cost in _cheapest(ends[-1]) if kept}


def _cheapest(readings: dict[frozenset[str], float]) -> list[tuple[frozenset[str], float]]:
    return sorted(readings.items(), key=lambda item: item[1])[:_BEAM]


def _is_listed(style: Wording, word: str) -> bool:
    return word in style.modifiers or word in style.sites or word in style.essential or (word,) in style.broader


def _omissions(style: Wording, mention: Words, names: set[str]) -> Iterator[float]:
    """What it costs to leave out each word. The last that names something is the head, and has to stay."""
    slight = [word in style.modifiers or word.startswith(ABSENT) or word[0].isdigit() for word in mention]
    named = [at for at, word in enumerate(mention) if not slight[at] and word not in style.sites]
    for at, word in enumerate(mention):
        later = at / 1000  # of two words that cost the same, the one nearer the head says more
        if word in style.essential:
            yield LIMIT
        elif style.numbers_tell and word[0].isdigit():
            yield SITE + later
        elif slight[at]:
            yield MODIFIER + later
        elif word in names:
            yield LIMIT
        elif word in style.sites:
            yield SITE + later
        else:
            yield LIMIT if at == named[-1] or word.startswith("non") else OTHER_WORD + later


def _refined(index: Index, entry: Entry, said: set[str]) -> tuple[tuple[Concept, ...], ...]:
    """Each code's finest variant, by side, course or degree, that the words support."""
    if said >= _SIDES:
        said = said - _SIDES | {_BOTH}

    def finest(concept: Concept) -> list[Concept]:
        finer = index.refinements(concept)

        def under(words: set[str]) -> Concept:
            return max(((len(added), one) for added, one in finer if added <= words), default=(0, concept))[1]

        if _BOTH in said and not any(_BOTH in added for added, _ in finer):
            return list(dict.fromkeys(under(said | {side}) for side in ("right", "left")))
        return [under(said)]

    return tuple(tuple(one for concept in sense for one in finest(concept)) for sense in entry.senses)


def combination(matches: Sequence[Match | None]) -> Match | None:
    """The parts' concepts together, if every part is clear."""
    clear = [match for match in matches if match and len(match.senses) == 1]
    if len(clear) < len(matches):
        return None
    concepts = dict.fromkeys(concept for match in clear for concept in match.senses[0])
    return Match((tuple(concepts),), MODIFIER + max(match.cost for match in clear))
