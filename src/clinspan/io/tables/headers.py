"""Finding the header of a table that a person saved, which may have titles above it, or be missing."""

import re
from collections.abc import Iterable

from clinspan.core.document import ID_FIELDS
from clinspan.core.errors import InputError
from clinspan.io.base import ReadOptions
from clinspan.io.tables.columns import NOT_A_HEADER, Row, are_names, filled, matching, no_text_column, text_columns

TITLE_ROWS = 100
"""How far down a header is looked for."""

_USUAL_NAME = re.compile(
    r"""(?:.*[\W_])?(?:id|key|mrn|csn|date) | (?:note|pat|patient|person|doc|row|visit)id | .*(?-i:[a-z]I[dD])
      | \w*_text | body | comments? | contents? | narrative | impression | description""",
    re.VERBOSE | re.IGNORECASE,
)


def is_header(row: Row) -> bool:
    """Whether a row is surely names and no note. "Has gout" could be either, so one of them must be a usual name."""
    return are_names(row) and any(_USUAL_NAME.fullmatch(cell) for cell in filled(row))


class HeaderSearch:
    """Is shown the rows from the top. The header is the first that names the text column, unless that is a value."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.passed: list[Row] = []

    def ends_at(self, row: Row) -> bool:
        return bool(text_columns(row, self._options)) and not any(self._heads(above, row) for above in self.passed)

    def _heads(self, above: Row, row: Row) -> bool:
        if len(filled(above)) < 2 or not are_names(above) or self._names_id(row):
            return False
        is_as_wide = len(filled(above)) >= len(filled(row))
        return (self._names_id(above) and (is_as_wide or not is_header(row))) or (is_as_wide and not are_names(row))

    def _names_id(self, row: Row) -> bool:
        return bool(matching(row, *ID_FIELDS, self._options.id_column or ""))


def no_header(where: object, rows: Iterable[Row], options: ReadOptions) -> InputError:
    """Lists the columns of the likeliest header: a title fills fewer cells than it does."""
    rows = [row for row in rows if filled(row)]
    top = next((place + 1 for place, row in enumerate(rows) if len(filled(row)) > 1 and not are_names(row)), len(rows))
    names = max(filter(is_header, rows[:top]), key=lambda row: len(filled(row)), default=None)
    return no_text_column(where, names or (NOT_A_HEADER if rows else ()), options)
