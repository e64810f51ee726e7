"""The ways in which CoNLL files spell spans as tags. An ill-formed run of tags is never mended into a span."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

Tag = tuple[str, str]
"""A prefix and a label, which is empty for O."""

OUTSIDE: Tag = ("O", "")


@dataclass(frozen=True)
class TagScheme:
    name: str
    last: str = "I"
    single: str = "B"
    opens_with_inside: bool = False
    """IOB1, where B only separates two spans of one label that touch."""

    def encode(self, label: str, length: int, previous: Tag) -> list[Tag]:
        prefixes = [self.single] if length == 1 else ["B", *"I" * (length - 2), self.last]
        if self.opens_with_inside and previous[1] != label:
            prefixes[0] = "I"
        return [(prefix, label) for prefix in prefixes]

    def runs(self, tags: Sequence[Tag]) -> Iterator[tuple[range, bool]]:
        """Each run of tags that stands for one span, and whether it is well-formed."""
        start = 0
        while start < len(tags):
            prefix, label = tags[start]
            end = start + 1
            while tags[end - 1][0] in "BI" and end < len(tags) and tags[end][0] in "IEL" and tags[end][1] == label:
                end += 1
            if prefix != "O":
                expected = self.encode(label, end - start, tags[start - 1] if start else OUTSIDE)
                yield range(start, end), list(tags[start:end]) == expected
            start = end


IOB1 = TagScheme("IOB1", opens_with_inside=True)
BIO = TagScheme("BIO")
BIOES = TagScheme("BIOES", "E", "S")
BILOU = TagScheme("BILOU", "L", "U")


def scheme_of(sentences: Sequence[Sequence[Tag]]) -> TagScheme:
    """The scheme that a file follows. One stray tag must not change it, nor must faults in BIO pass for IOB1."""
    prefixes = Counter(prefix for tags in sentences for prefix, _ in tags)
    closing = {scheme: prefixes[scheme.last] + prefixes[scheme.single] for scheme in (BIOES, BILOU)}
    likeliest = max(closing, key=closing.__getitem__)
    if 10 * closing[likeliest] > prefixes["B"]:
        return likeliest
    is_iob1 = prefixes["I"] and all(well_formed for tags in sentences for _, well_formed in IOB1.runs(tags))
    return IOB1 if is_iob1 else BIO
