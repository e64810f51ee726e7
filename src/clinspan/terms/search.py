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
_BEAM = 100
_LONGEST_PHRASE = 3
_SIDES = frozenset(["left", "right"])


@dataclass(frozen=True)
class Match:
    senses: tuple[tuple[Concept, ...], ...]
    """None for a name that is known to have no code, and several for an ambiguous one."""
    cost: float


def search(index: Index, domain: str, mention: Words, site: Words = (), degree: Words = ()) -> Match | None:
    """`site` and `degree` are words from outside the mention, which are used if some name or finer code has them."""
    everything = (*mention, *site, *degree)
    whole = key(everything)
    if entry := index.entries([whole], domain).get(whole):
        return Match(entry.senses, _GRADE[entry.grade])
    costs = _readings(index, wording(domain), mention, site, degree)
    entries = index.entries(list(costs), domain)
    if not entries:
        return None
    cost, best = min((costs[name] + _GRADE[entry.grade], name) for name, entry in entries.items())
    return Match(_refined(index, entries[best], set(everything)), cost)


def _readings(index: Index, style: Wording, mention: Words, site: Words, degree: Words) -> dict[str, float]:
    """The cheapest keys that the words can be changed into, each with its cost."""
    said = (*mention, *site, *degree)
    counts = index.counts(said)
    omissions = [*_omissions(style, mention), *(RELATED_SITE / len(site) for _ in site), *(0.001 for _ in degree)]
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
            scale = BROADER if at < len(mention) else BROADER / 4
            steps += [(length, phrase, scale * (1 + rank / 2)) for rank, phrase in enumerate(wider)]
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


def _omissions(style: Wording, mention: Words) -> Iterator[float]:
    """What it costs to leave out each word. The last that names something is the head, and has to stay."""
    slight = [word in style.modifiers or word.startswith(ABSENT) or word[0].isdigit() for word in mention]
    named = [at for at, word in enumerate(mention) if not slight[at] and word not in style.sites]
    for at, word in enumerate(mention):
        later = at / 1000  # of two words that cost the same, the one nearer the head says more
        if word in style.essential:
            yield LIMIT
        elif slight[at]:
            yield MODIFIER + later
        elif word in style.sites:
            yield SITE + later
        else:
            yield LIMIT if at == named[-1] or word.startswith("non") else OTHER_WORD + later


def _refined(index: Index, entry: Entry, said: set[str]) -> tuple[tuple[Concept, ...], ...]:
    """Each code's finest variant, by side, course or degree, that the words support."""
    if said >= _SIDES:
        said = said - _SIDES | {"bilateral"}

    def finest(concept: Concept) -> Concept:
        fitting = [(len(added), finer) for added, finer in index.refinements(concept) if added <= said]
        return max(fitting)[1] if fitting else concept

    return tuple(tuple(map(finest, sense)) for sense in entry.senses)


def combination(matches: Sequence[Match | None]) -> Match | None:
    """The parts' concepts together, if every part is clear."""
    clear = [match for match in matches if match and len(match.senses) == 1]
    if len(clear) < len(matches):
        return None
    concepts = dict.fromkeys(concept for match in clear for concept in match.senses[0])
    return Match((tuple(concepts),), MODIFIER + max(match.cost for match in clear))
