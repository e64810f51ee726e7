"""pandas and polars: a frame of notes in, a frame of results out."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, cast

import pyarrow as pa

from clinspan.core.errors import InputError, RecordError
from clinspan.core.scheme import Scheme
from clinspan.io.base import MENTIONS, ReadOptions
from clinspan.io.tables.cells import NOTE_ID
from clinspan.io.tables.columns import Header, find_column
from clinspan.io.tables.parquet import ARROW_TYPES
from clinspan.io.tables.rows import UNRELATED, Table, checked_kind
from clinspan.pipeline.rules.file import RuleFile, RulesPath
from clinspan.pipeline.settings import Settings
from clinspan.pipeline.tagger import Tagger
from clinspan.pipeline.vocabularies import Vocabularies, VocabularyPaths

Frame = TypeVar("Frame")

_ROWS_AT_ONCE = 8192


def tag_frame(
    notes: Frame,
    tagger: Tagger | None = None,
    *,
    rows: str = MENTIONS,
    rules: RulesPath = None,
    vocabulary: VocabularyPaths = None,
    text_column: str | None = None,
    id_column: str | None = None,
    keep_columns: Sequence[str] = (),
) -> Frame:
    """The results for a pandas or polars DataFrame of notes, as a frame of the same kind.

    `rows` is "mentions", "medications", "measurements" or "problems".
    `note_id` and the kept columns keep their types. With no id column, it is pandas' index or polars' row number.
    """
    frame: Any = notes
    libraries = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__ if kind.__name__ == "DataFrame"}
    if not libraries & {"pandas", "polars"}:
        raise TypeError(f"expected a pandas or polars DataFrame, got {type(frame).__module__}.{type(frame).__name__}")
    header, kept = choose_columns(list(frame.columns), text_column, id_column, keep_columns)
    if tagger and (rules is not None or vocabulary):
        raise InputError("a tagger has its rules and vocabulary from when it is made: give them to clinspan.load")
    tagger = tagger or Tagger(Settings(rules=RuleFile.read(rules), vocabulary=Vocabularies.read(vocabulary)))
    tagger.scheme.warn_of_unknown_values()
    table = choose_table(rows, tagger.scheme, header, kept)
    names = table.note_columns
    if "pandas" in libraries:
        import pandas

        texts = frame.iloc[:, header.text].astype(object)
        places, found = find_rows(texts.where(texts.notna(), None), tagger, table)
        ids = frame.index.to_flat_index().to_series() if header.id is None else frame.iloc[:, header.id]
        columns = [column.iloc[places].reset_index(drop=True) for column in (ids, *(frame.iloc[:, at] for at in kept))]
        return cast(Frame, pandas.concat([pandas.concat(columns, axis=1, keys=names), found.to_pandas()], axis=1))

    import polars

    places, found = find_rows(frame.to_series(header.text), tagger, table)
    ids = polars.Series(NOTE_ID, range(len(frame))) if header.id is None else frame.to_series(header.id)
    columns = [column.gather(places) for column in (ids, *map(frame.to_series, kept))]
    return cast(Frame, polars.DataFrame(dict(zip(names, columns, strict=True))).hstack(polars.DataFrame(found)))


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


def choose_table(rows: str, scheme: Scheme, header: Header, kept: Sequence[int]) -> Table:
    table = Table(checked_kind(rows, scheme), scheme, [header.names[place] for place in kept])
    if table.kind != MENTIONS:
        if not scheme.relations and len(scheme.labels) > 1:
            warnings.warn(UNRELATED, stacklevel=3)
        if unkept := table.unkept(name for place, name in enumerate(header.names) if place != header.id):
            warnings.warn(f"to have these columns of the notes in each row, give keep_columns={unkept}", stacklevel=3)
    return table


def arrow_schema(table: Table) -> Any:
    return pa.schema([(name, ARROW_TYPES[kind]) for name, kind in table.own_columns.items()])


def find_rows(texts: Iterable[Any], tagger: Tagger, table: Table) -> tuple[list[int], Any]:
    """The place of each row's note, and an Arrow table of the rows. A missing text has none."""
    schema = arrow_schema(table)
    places: list[int] = []
    waiting: list[dict[str, Any]] = []
    batches = []
    for row, text in enumerate(texts):
        if text is None:
            continue
        if not isinstance(text, str):
            raise RecordError(f"row {row}: the note's cell holds a value of type {type(text).__name__}, not text")
        try:
            document = tagger(text)
        except RecordError as error:
            raise RecordError(f"row {row}: {error}") from None
        for cells in table.own_rows(document):
            places.append(row)
            waiting.append(dict(zip(schema.names, cells, strict=True)))
        if len(waiting) >= _ROWS_AT_ONCE:
            batches.append(pa.RecordBatch.from_pylist(waiting, schema))
            waiting = []
    return places, pa.Table.from_batches([*batches, pa.RecordBatch.from_pylist(waiting, schema)])
