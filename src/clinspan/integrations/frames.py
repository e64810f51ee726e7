"""pandas and polars: a frame of notes in, a frame of mentions out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pyarrow as pa

from clinspan.core.errors import InputError, RecordError
from clinspan.io.base import ReadOptions
from clinspan.io.tables.columns import Header, find_column
from clinspan.io.tables.mentions import NOTE_ID, mention_cells, mention_columns, note_columns
from clinspan.io.tables.parquet import ARROW_TYPES
from clinspan.pipeline.settings import Settings
from clinspan.pipeline.tagger import Tagger

if TYPE_CHECKING:
    from clinspan.core.scheme import Scheme

Frame = TypeVar("Frame")

_ROWS_AT_ONCE = 8192


def tag_frame(
    notes: Frame,
    tagger: Tagger | None = None,
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    keep_columns: Sequence[str] = (),
) -> Frame:
    """The mentions in a pandas or polars DataFrame of notes, as a frame of the same kind with one row for each.

    `note_id` and the kept columns keep their types. With no id column, it is pandas' index or polars' row number.
    """
    frame: Any = notes
    libraries = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__ if kind.__name__ == "DataFrame"}
    if not libraries & {"pandas", "polars"}:
        raise TypeError(f"expected a pandas or polars DataFrame, got {type(frame).__module__}.{type(frame).__name__}")
    header, kept = choose_columns(list(frame.columns), text_column, id_column, keep_columns)
    tagger = tagger or Tagger(Settings())
    tagger.scheme.warn_of_unknown_values()
    names = note_columns([header.names[place] for place in kept], tagger.scheme)
    if "pandas" in libraries:
        import pandas

        texts = frame.iloc[:, header.text].astype(object)
        rows, mentions = find_mentions(texts.where(texts.notna(), None), tagger)
        ids = frame.index.to_flat_index().to_series() if header.id is None else frame.iloc[:, header.id]
        columns = [column.iloc[rows].reset_index(drop=True) for column in (ids, *(frame.iloc[:, at] for at in kept))]
        return cast(Frame, pandas.concat([pandas.concat(columns, axis=1, keys=names), mentions.to_pandas()], axis=1))

    import polars

    rows, mentions = find_mentions(frame.to_series(header.text), tagger)
    ids = polars.Series(NOTE_ID, range(len(frame))) if header.id is None else frame.to_series(header.id)
    columns = [column.gather(rows) for column in (ids, *map(frame.to_series, kept))]
    return cast(Frame, polars.DataFrame(dict(zip(names, columns, strict=True))).hstack(polars.DataFrame(mentions)))


def choose_columns(
    names: Sequence[Any], text_column: str | None, id_column: str | None, keep_columns: Sequence[str]
) -> tuple[Header, list[int]]:
    """Where the text and the id are, and where the kept columns are."""
    kept = [keep_columns] if isinstance(keep_columns, str) else keep_columns
    try:
        header = Header.of("the frame", names, ReadOptions(text_column=text_column, id_column=id_column))
    except InputError as error:
        raise InputError(str(error).replace("--text-column", "text_column")) from None
    return header, [find_column("the frame", names, name) for name in kept]


def mention_schema(scheme: Scheme) -> Any:
    return pa.schema([(name, ARROW_TYPES[kind]) for name, kind in mention_columns(scheme).items()])


def find_mentions(texts: Iterable[Any], tagger: Tagger) -> tuple[list[int], Any]:
    """The row of each mention's note, and an Arrow table of the mentions. A missing text has none."""
    schema = mention_schema(tagger.scheme)
    rows: list[int] = []
    waiting: list[dict[str, Any]] = []
    batches = []
    for row, text in enumerate(texts):
        if text is None:
            continue
        if not isinstance(text, str):
            raise RecordError(f"row {row}: the note's cell holds a value of type {type(text).__name__}, not text")
        try:
            entities = tagger(text).entities
        except RecordError as error:
            raise RecordError(f"row {row}: {error}") from None
        rows.extend([row] * len(entities))
        waiting.extend(dict(zip(schema.names, mention_cells(text, e, tagger.scheme), strict=True)) for e in entities)
        if len(waiting) >= _ROWS_AT_ONCE:
            batches.append(pa.RecordBatch.from_pylist(waiting, schema))
            waiting = []
    return rows, pa.Table.from_batches([*batches, pa.RecordBatch.from_pylist(waiting, schema)])
