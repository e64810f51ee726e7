"""Spark: a DataFrame of notes in, a DataFrame of results out."""

import atexit
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from clinspan.core.errors import InputError, ModelError, needs_extra
from clinspan.integrations.frames import arrow_schema, choose_columns, choose_table, find_rows
from clinspan.io.base import MENTIONS
from clinspan.io.tables.columns import listing
from clinspan.io.tables.rows import Table
from clinspan.model.bundle import MANIFEST, ModelPath
from clinspan.pipeline.rules.checking import Rules
from clinspan.pipeline.rules.file import RuleFile, RulesPath
from clinspan.pipeline.settings import Settings
from clinspan.pipeline.tagger import Tagger
from clinspan.pipeline.vocabularies import Vocabularies, VocabularyPaths, terminology_of

with needs_extra("spark", "tagging in Spark"):
    from pyspark.sql import DataFrame
    from pyspark.sql.pandas.types import from_arrow_schema
    from pyspark.sql.types import StringType, StructType

__all__ = ["tag_spark"]


def tag_spark(
    notes: DataFrame,
    model: ModelPath = None,
    *,
    rows: str = MENTIONS,
    scheme: str | None = None,
    rules: RulesPath = None,
    vocabulary: VocabularyPaths = None,
    text_column: str | None = None,
    id_column: str | None = None,
    keep_columns: Sequence[str] = (),
) -> DataFrame:
    """The `rows` for a DataFrame of notes, as `tag_frame` gives them. It is lazy, like any other transformation.

    clinspan must be installed on the executors. `model`, `rules` and `vocabulary` are paths on the driver, and are
    sent to them.
    """
    header, kept = choose_columns(notes.columns, text_column, id_column, keep_columns)
    if header.id is None:
        raise InputError(f"the frame: no column 'id' or 'note_id'; name one (id_column); {listing(notes.columns)}")
    if not isinstance(notes.schema[header.text].dataType, StringType):
        raise InputError(f"the frame: the column '{header.names[header.text]}' does not hold strings")
    settings = Settings(model=None if model is None else Path(model), scheme=scheme, rules=RuleFile.read(rules))
    own = Vocabularies.read(vocabulary)
    bundle, chosen = settings.bundle, settings.chosen_scheme
    chosen.warn_of_unknown_values()
    if settings.rules:  # so that a bad rule is refused here, and not in every task
        Rules(settings.rules, chosen, terminology_of(own))
    # Columns go by their places, since Spark reads a dot or a backtick in a name as syntax.
    placed = notes.toDF(*(f"c{place}" for place in range(len(header.names))))
    table = choose_table(rows, chosen, header, kept)
    fields = StructType()
    for name, place in zip(table.note_columns, [header.id, *kept], strict=True):
        fields.add(name, notes.schema[place].dataType)
    for field in from_arrow_schema(arrow_schema(table)):
        fields.add(field)
    send = partial(_send, notes.sparkSession)
    archive = None if model is None else send(bundle.fingerprint, bundle.folder, [MANIFEST, *bundle.manifest.files])
    indexes = tuple((send(path.stem, path.parent, [path.name]), path.name) for path in own.indexes) if own else ()
    selected = placed.select(*(placed[at].alias(f"s{n}") for n, at in enumerate([header.text, header.id, *kept])))
    load = partial(_load, replace(settings, model=None), archive, bundle.fingerprint, indexes)
    return selected.mapInArrow(partial(_tag_batches, load, table), fields)


def _send(session: Any, key: str, folder: Path, names: Sequence[str]) -> str:
    """Have Spark unpack these files on every executor, under the name that is returned."""
    archive = _outbox() / f"clinspan-{key}.zip"
    if not archive.exists():
        with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
            for name in names:
                packed.write(folder / name, name)
    if type(session).__module__.startswith("pyspark.sql.connect"):
        session.addArtifacts(str(archive), archive=True)
    elif not any(archive.name in sent for sent in session.sparkContext.listArchives):
        session.sparkContext.addArchive(str(archive))
    return archive.name


@cache
def _outbox() -> Path:
    """An executor may start, and fetch its files, for as long as the driver lives."""
    folder = tempfile.mkdtemp(prefix="clinspan-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@lru_cache(maxsize=2)
def _load(settings: Settings, archive: str | None, fingerprint: str, indexes: tuple[tuple[str, str], ...]) -> Tagger:
    """Spark keeps a Python worker between tasks, so each loads a model once."""
    from pyspark import SparkFiles  # executors have it, and pyspark-client does not

    own = Vocabularies(tuple(Path(SparkFiles.get(sent), name) for sent, name in indexes)) if indexes else None
    settings = replace(settings, model=None if archive is None else Path(SparkFiles.get(archive)), vocabulary=own)
    if settings.bundle.fingerprint != fingerprint:
        raise ModelError("an executor has another default model than the driver: install the same clinspan on both")
    return Tagger(settings)


def _tag_batches(load: Callable[[], Tagger], table: Table, batches: Any) -> Iterator[Any]:
    for batch in batches:
        texts, *others = batch.columns
        places, found = find_rows((text.as_py() for text in texts), load(), table)
        taken = [column.take(pa.array(places, pa.int64())) for column in others]
        yield from pa.table([*taken, *found.columns], names=list(table.columns)).to_batches()
