"""Cutting a note into windows that fit the encoder and carry what governs them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from clinspan.text.tokens import BREAKS, PARAGRAPH_BREAK, WIDE_GAP, Tokens

_HEADING_TOKENS = 7


@dataclass(frozen=True, slots=True)
class Window:
    """Token indices. The window answers for `core`; the cores of a note's windows tile it exactly."""

    headings: list[int]
    """Earlier tokens that govern the window from beyond its context."""
    body: range
    """The core with its context on either side."""
    core: range

    @property
    def indices(self) -> list[int]:
        return [*self.headings, *self.body]

    @property
    def core_slice(self) -> slice:
        """Where the core lies in `indices`."""
        start = len(self.headings) + self.core.start - self.body.start
        return slice(start, start + len(self.core))


def sentence_starts(tokens: Tokens) -> list[int]:
    """The tokens that begin a sentence or a line."""
    words = tokens.words
    starts = [0] if words else []
    for index in range(1, len(words)):
        previous = words[index - 1]
        if previous in BREAKS or (
            previous in (".", "!", "?")
            and tokens.ends[index - 1] < tokens.starts[index]
            and words[index] not in BREAKS
            and not words[index][0].islower()
            and not (index > 1 and _is_abbreviation(words[index - 2]))
        ):
            starts.append(index)
    return starts


def cut_windows(
    tokens: Tokens, sizes: Sequence[int], *, size: int, context: int, sentences: bool = False
) -> Iterator[Window]:
    """Windows of at most `size` positions, where token `i` takes `sizes[i]` of them.

    A window ends with a sentence where it can. With `sentences`, each sentence is read alone.
    """
    offsets = [0, *accumulate(sizes)]
    if not sentences and offsets[-1] <= size:
        if sizes:
            yield Window([], range(len(tokens)), range(len(tokens)))
        return
    starts = sentence_starts(tokens)
    if sentences:
        for start, end in zip(starts, [*starts[1:], len(tokens)], strict=False):
            yield from _cut(range(start, end), offsets, [], {}, size, context)
    else:
        yield from _cut(range(len(tokens)), offsets, starts, _headings(tokens, starts), size, context)


def _cut(
    stretch: range, offsets: list[int], starts: list[int], headings: dict[int, list[int]], size: int, context: int
) -> Iterator[Window]:
    def reach(position: int) -> int:
        return min(bisect_right(offsets, position) - 1, stretch.stop)

    heading_ends = list(headings)
    done = stretch.start
    while done < stretch.stop:
        start = max(bisect_left(offsets, offsets[done] - context), stretch.start)
        latest = bisect_right(heading_ends, done)
        carried = [index for index in headings[heading_ends[latest - 1]] if index < start] if latest else []
        while (taken := sum(offsets[index + 1] - offsets[index] for index in carried)) > context // 2:
            del carried[0]
        limit = offsets[start] + size - taken
        end = core_end = max(reach(limit), done + 1)
        if end < stretch.stop:
            # After a sentence's end a glance ahead is enough; inside a sentence, a cue may still follow.
            sentence = bisect_right(starts, reach(limit - context // 5))
            if sentence and 2 * offsets[starts[sentence - 1]] > offsets[done] + limit:
                core_end = starts[sentence - 1]
                end = reach(offsets[core_end] + context // 5)
            else:
                core_end = max(reach(limit - context // 2), done + 1)
        yield Window(carried, range(start, end), range(done, core_end))
        done = core_end


def _headings(tokens: Tokens, starts: list[int]) -> dict[int, list[int]]:
    """From each place where they change: the last heading on a line of its own, and the last "field:" since."""
    governing: dict[int, list[int]] = {}
    section: list[int] = []
    for start in starts:
        words = tokens.words[start : start + _HEADING_TOKENS + 1]
        stop = next((index for index, word in enumerate(words) if word in (":", ".", *BREAKS)), 0)
        if not stop or not words[0][0].isalpha() or words[stop] == ".":
            continue
        if words[stop] == ":" and not set(words[stop + 1 : stop + 2]) & set(BREAKS):
            governing[start + stop + 1] = [*section, *range(start, start + stop + 1)]
        elif words[stop] == ":" or _is_title(tokens, start, start + stop):
            section = list(range(start, start + stop + (2 if words[stop] == ":" else 1)))
            governing[section[-1] + 1] = section
        elif tokens.words[start - 1] == WIDE_GAP and words[0][0].isupper():
            # In a flattened note this is as often an item as a title, so it does not displace the section.
            governing[start + stop + 1] = [*section, *range(start, start + stop + 1)]
    return governing


def _is_title(tokens: Tokens, start: int, end: int) -> bool:
    # Only after an empty line: elsewhere a short line in capitals is as likely a list's item, such as "COPD".
    stands_apart = start == 0 or tokens.words[start - 1] == PARAGRAPH_BREAK
    return stands_apart and tokens.words[start][0].isupper() and not any(map(str.isdigit, tokens.words[start:end]))


def _is_abbreviation(word: str) -> bool:
    return word.isalpha() and (len(word) == 1 or word.lower() in ("dr", "mr", "mrs", "ms", "vs"))
