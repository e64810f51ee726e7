"""A note's sections, from the words and the layout of its headings."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from clinspan.core.facts import Section
from clinspan.text.sections.layout import LONGEST, Phrase, Place, phrases
from clinspan.text.sections.names import Naming, lexicon

_WORD_START = re.compile(r"(?<!\S)[A-Z]")
_CAPITALS = re.compile(r"[A-Z][A-Z/&]+(?: [A-Z/&]+)*(?= [^ ]*[a-z\d])|O/E\b")
_TITLE = re.compile(r"[^\W\d_][\w/&'()-]*(?: [^\W\d][\w/&'()-]*| [/&]){0,5}(?: \([^()]*\))?")
_LONGEST_RUN_IN = 6
"""Words in a heading that no mark or gap parts from the text before it."""


@dataclass
class _Open:
    """A section whose end is not yet known."""

    heading: Phrase
    name: str | None
    given: bool = False
    empty: bool = True
    part_style: tuple[bool, bool] | None = None
    """How its first line is written, if that is a heading too. Others like it are then parts as well."""


class Sectioner:
    """`further` gives more headings, which come first: a pattern for the whole heading, and its section's name.

    Such a heading counts before a colon, or set off at the start of a line. Without a name, it has the lexicon's.
    `Section.heading` holds the words that matched.
    """

    def __init__(self, further: Iterable[tuple[re.Pattern[str], str | None]] = ()) -> None:
        self._further, self._lexicon = list(further), lexicon()

    def __call__(self, text: str) -> list[Section]:
        """Each reaches from its heading to the next. The text before the first heading is in none."""
        found: list[_Open] = []
        for number, phrase in enumerate(phrases(text)):
            current = found[-1] if found else None
            opened = self._given(phrase)
            # A first line such as "Annual Well Woman Exam" is the note's title.
            is_title = not number and _is_title(phrase) and not self._lexicon.listed(phrase.words)
            if not (opened or is_title or (current and current.given and _opens_content(phrase, current))):
                opened = self._known(phrase, current) or self._unknown(phrase, current)
            if opened:
                if current and _is_bare_history(current) and opened.name in ("technique", "comparison"):
                    current.name = "indication"
                found.append(opened)
            elif current:
                if current.empty and _is_bare_history(current) and self._lexicon.is_habit(phrase.words):
                    current.name = "social_history"
                if current.empty and phrase.mark == ":":
                    current.part_style = _style(phrase)
                current.empty = False
        ends = [*(section.heading.start for section in found[1:]), len(text)]
        return [
            Section(start=section.heading.start, end=end, name=section.name, heading=section.heading.words)
            for section, end in zip(found, ends, strict=False)
        ]

    def _given(self, phrase: Phrase) -> _Open | None:
        starts_line = phrase.place >= Place.LINE and (phrase.alone or phrase.mark != ".")
        if self._further and (phrase.mark == ":" or starts_line):
            endings = _endings(phrase) if phrase.mark == ":" else ()
            for heading in (phrase, *(ending for ending in endings if _starts_anew(phrase, ending))):
                for pattern, name in self._further:
                    if pattern.fullmatch(heading.words) or pattern.fullmatch(heading.words + ":"):
                        naming = self._lexicon.listed(heading.words)
                        return _Open(heading, name or (naming.name if naming else None), given=True)
        return None

    def _known(self, phrase: Phrase, current: _Open | None) -> _Open | None:
        if _may_be_heading(phrase) and (naming := self._naming(phrase, current)):
            opens = naming.certain or self._is_no_field(phrase, naming, current)
            return _Open(phrase, naming.name) if opens else None
        # Where line breaks were lost, a heading runs into the text before it, or lacks all but its capitals.
        if phrase.mark == ":":
            for ending in _endings(phrase):
                naming = self._lexicon.listed(ending.words)
                if naming and (naming.certain or _is_loud(ending)) and _starts_anew(phrase, ending):
                    return _Open(ending, naming.name)
        if not phrase.item and (capitals := _CAPITALS.match(phrase.words)):
            naming = self._lexicon.listed(capitals[0])
            if naming and naming.certain and (len(capitals[0]) > 3 or phrase.place >= Place.LINE):
                heading = replace(phrase, end=phrase.start + capitals.end(), words=capitals[0], alone=False)
                return _Open(heading, naming.name)
        return None

    def _naming(self, phrase: Phrase, current: _Open | None) -> Naming | None:
        naming = self._lexicon.listed(phrase.words)
        if not naming and phrase.place >= Place.LINE and (phrase.mark == ":" or _is_title(phrase)):
            is_part = current is not None and self._lexicon.is_part(phrase.words, current.name)
            naming = None if is_part else self._lexicon.inferred(phrase.words)
        if not naming or (phrase.mark != ":" and len(phrase.words) < 2):
            return None
        plain = phrase.mark == ":" or phrase.words[0].isupper()
        return Naming(naming.name, naming.certain and plain and not (phrase.item and not phrase.words.isupper()))

    def _is_no_field(self, phrase: Phrase, naming: Naming, current: _Open | None) -> bool:
        if not naming.name and not (current and current.name and not current.empty):  # there is nothing to end
            return False
        if current and current.empty and current.name == naming.name:  # a table's header
            return False
        if phrase.words == "P" and phrase.measured:  # a pulse, not a plan
            return False
        if phrase.place < Place.LINE and current:
            return _runs_in(phrase, current, phrase.flattened) and not self._lexicon.is_part(phrase.words, current.name)
        return _stands_out(phrase, current)

    def _unknown(self, phrase: Phrase, current: _Open | None) -> _Open | None:
        """It must be written as the open section's heading is, or more boldly, to be more than a part of it."""
        if not current or not current.name or current.empty or phrase.item or not phrase.words[0].isupper():
            return None
        heading, capitals = current.heading, phrase.words.isupper()
        if phrase.mark != ":":
            titled = phrase.place is Place.PARAGRAPH and _is_title(phrase)
            if not titled or not (capitals or (heading.mark != ":" and not phrase.flattened)):
                return None
        if len(phrase.words) > LONGEST or not _TITLE.fullmatch(phrase.words) or _style(phrase) == current.part_style:
            return None
        if phrase.measured and phrase.place < Place.PARAGRAPH and not _is_loud(phrase):
            return None
        # In a long paragraph, words before a colon are more often a sentence's than a heading's.
        runs_in = _runs_in(phrase, current, phrase.unbroken or heading.place is Place.SENTENCE)
        if not (_stands_out(phrase, current) or (phrase.place is Place.SENTENCE and runs_in)):
            return None
        if self._lexicon.is_part(phrase.words, current.name):
            return None
        naming = self._lexicon.inferred(phrase.words)
        return _Open(phrase, naming.name if naming else None)


def section_names(sections: Sequence[Section], offsets: Iterable[int]) -> Iterator[str | None]:
    """The name of the section that each offset lies in."""
    starts = [section.start for section in sections]
    for offset in offsets:
        index = bisect_right(starts, offset)
        yield sections[index - 1].name if index else None


def _may_be_heading(phrase: Phrase) -> bool:
    if len(phrase.words) > LONGEST:
        return False
    if phrase.mark == ".":  # alone, it may be the end of a wrapped sentence
        return phrase.words.isupper() and phrase.place >= (Place.PARAGRAPH if phrase.alone else Place.LINE)
    return phrase.mark == ":" or phrase.place >= Place.LINE


def _opens_content(phrase: Phrase, current: _Open) -> bool:
    """Right below a heading, a bare "Diagnosis" or "Allergies" names a column or is an item."""
    return current.empty and phrase.mark != ":" and phrase.place < Place.PARAGRAPH


def _is_bare_history(section: _Open) -> bool:
    """Only what follows tells which history it is."""
    return not section.given and section.heading.words.lower() in ("history", "hx")


def _is_title(phrase: Phrase) -> bool:
    capitalised = all(word[0].isupper() for word in phrase.words.split() if len(word) > 3)
    return phrase.alone and not phrase.mark and capitalised and phrase.words[0].isupper()


def _style(phrase: Phrase) -> tuple[bool, bool]:
    return phrase.words.isupper(), phrase.alone


def _is_loud(phrase: Phrase) -> bool:
    """A short word in capitals is as likely an abbreviation."""
    return phrase.words.isupper() and len(phrase.words) > 3


def _runs_in(phrase: Phrase, current: _Open, breaks_lost: bool) -> bool:
    """Whether it is written as the open section's heading is, in a note that does not give each a line."""
    heading = current.heading
    if phrase.mark != ":" or current.empty or heading.alone or not phrase.words[0].isupper():
        return False
    if heading.words.isupper() and _is_loud(phrase):
        return True
    return breaks_lost and not (_is_loud(heading) and len(heading.words) > 4)


def _stands_out(phrase: Phrase, current: _Open | None) -> bool:
    if phrase.place < Place.LINE or phrase.item:
        return phrase.mark == ":" and not current and not phrase.item and len(phrase.words) > 2
    if phrase.mark != ":" and not (phrase.words[0].isupper() and (phrase.alone or phrase.mark)):
        return False
    if not current or not current.name:
        return True
    heading = current.heading
    if phrase.indent > heading.indent + 1 or (current.empty and heading.alone and phrase.place < Place.PARAGRAPH):
        return False
    quieter = heading.words.isupper() and len(heading.words) > 4 and not phrase.words.isupper()
    return phrase.place is Place.PARAGRAPH or not (quieter or (heading.alone and not phrase.alone))


def _endings(phrase: Phrase) -> list[Phrase]:
    """Its last words, from each capital letter on; the longest first."""
    starts = [match.start() for match in _WORD_START.finditer(phrase.words, max(len(phrase.words) - LONGEST, 1))]
    return [
        replace(phrase, start=phrase.start + start, words=phrase.words[start:], place=Place.SENTENCE, item=False)
        for start in starts[-_LONGEST_RUN_IN:]
    ]


def _starts_anew(phrase: Phrase, ending: Phrase) -> bool:
    """Whether the last words are a heading of their own, not the end of a longer one such as "Admin Instructions"."""
    before = phrase.words[: ending.start - phrase.start].split()
    if ending.words.isupper() and not before[-1].isupper():
        return True
    return phrase.place < Place.LINE or len(before) > 3 or not before[-1][0].isupper()
