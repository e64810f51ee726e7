"""A job: its results are stored in input order together with a bookmark, from which it can go on."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Protocol

from clinspan.core.document import Document
from clinspan.core.errors import InputError, RecordError, refuse_newer, with_id
from clinspan.io.base import ignore
from clinspan.io.jsonl import encode_line
from clinspan.jobs.notes import Feed, Item
from clinspan.jobs.workers import tag_in_order
from clinspan.model.bundle import shipped_name
from clinspan.pipeline.settings import Settings

FORMAT = 1
COMMIT_SECONDS = 1.0
# The bookmarks of the release that shipped this model do not say that it was the default.
_FIRST_DEFAULT_MODEL = "d6ac3803ce3329a5bb6aeded130c44253b080e00df1fe39962c7672574a7648a"


@dataclass(frozen=True, kw_only=True)
class Bookmark:
    """What a job was asked to do and how far it has come. Holds hashes and counts: no text, path or password."""

    format: int = FORMAT
    input: str
    model: str
    shipped: str | None = None
    """The model's name if it came with clinspan, so that an upgrade replaces it."""
    settings: str
    digest: str = ""
    """Of the records that are done, which tells a change in an input that can only be read as it comes."""
    records: int = 0
    notes: int = 0
    mentions: int = 0
    rows: int | None = None
    """The number of the last row in a database's table. The first release, with one a mention, stored none."""

    @classmethod
    def parse(cls, stored: str, where: object) -> Bookmark:
        try:
            fields = json.loads(stored)
            refuse_newer(f"the job in {where}", fields["format"], FORMAT)
            # Releases with only one model stored whether the job used it.
            if fields.pop("default_model", "shipped" not in fields and fields["model"] == _FIRST_DEFAULT_MODEL):
                fields["shipped"] = "default"
            return cls(**fields)
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{where}: the job's bookmark is damaged") from None

    def dump(self) -> str:
        return json.dumps(asdict(self))

    def resumed_as(self, asked: Bookmark, notice: Callable[[str], None]) -> Bookmark:
        """This bookmark, for a run that is asked to do the same job."""
        # After an upgrade the user no longer has the earlier shipped model, and so could not restore it.
        if self.model != asked.model and not (self.shipped and self.shipped == asked.shipped):
            raise _changed("the model")
        if self.settings != asked.settings:
            raise _changed("--scheme, --keep-spans, --rules or --vocabulary")
        if self.input != asked.input:
            raise _changed("the input")
        if self.model != asked.model:
            notice(
                f"the {self.shipped} model has changed since the job began: the {self.notes:,} notes that are done "
                "keep the earlier model's results, and any others get the new one's"
            )
        return replace(self, model=asked.model, shipped=asked.shipped)

    def after(self, items: Sequence[Item]) -> Bookmark:
        documents = [item.record for item in items if isinstance(item.record, Document)]
        return replace(
            self,
            digest=items[-1].digest if items else self.digest,
            records=self.records + len(items),
            notes=self.notes + len(documents),
            mentions=self.mentions + sum(len(document.entities) for document in documents),
        )


class Store(Protocol):
    """Where a job's results go."""

    def open(self, resume: bool) -> Bookmark | None:
        """The bookmark to go on from. With None, the first commit drops what an earlier job left unfinished."""

    def failures(self) -> Iterable[str]:
        """The messages of the records that failed before the bookmark."""

    def admit(self, note: Document) -> bool:
        """Whether the output still lacks the note. A `RecordError` says that it cannot take it."""

    def commit(self, items: Sequence[Item], bookmark: Bookmark) -> None:
        """Store both or neither."""

    def finish(self) -> None:
        """Every record is stored."""


@dataclass
class Tally:
    """Counts the records of a job as they pass, and reports those that failed."""

    failure: Callable[[RecordError], None]
    notes: int = 0
    mentions: int = 0
    failed: int = 0
    skipped: int = 0
    resumed: int = 0
    """How many of the records an earlier run did."""
    stored: int = 0
    """How many of the records lie behind this run's last bookmark."""

    @property
    def records(self) -> int:
        return self.notes + self.failed + self.skipped

    def count(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if item.record is None:
                self.skipped += 1
            elif isinstance(item.record, RecordError):
                self.failed += 1
                self.failure(item.record)
            else:
                self.notes += 1
                self.mentions += len(item.record.entities)
            yield item
        if self.failed and self.failed == self.records:
            raise InputError("no record of the input could be used, so nothing was written")


def run_job(
    feed: Feed,
    settings: Settings,
    store: Store,
    tally: Tally,
    *,
    fingerprint: str,
    workers: int,
    resume: bool,
    notice: Callable[[str], None] = ignore,
) -> None:
    """Tag the feed into the store. `fingerprint` is the input's."""
    bookmark = Bookmark(
        input=fingerprint,
        model=settings.bundle.fingerprint,
        shipped=shipped_name(settings.model),
        settings=settings.fingerprint,
    )
    _fill(store, feed, lambda rest: tag_in_order(rest, settings, workers), bookmark, tally, resume, notice)


def store_documents(documents: Iterable[Document], store: Store, tally: Tally, *, resume: bool) -> None:
    """A job that tags nothing. The digest of its documents is all that tells it from another."""
    feed = (Item("the input", document) for document in documents)
    bookmark = Bookmark(input="", model="", settings="")
    _fill(store, feed, lambda rest: (item for item in rest if item), bookmark, tally, resume, ignore)


def _fill(
    store: Store,
    feed: Feed,
    work: Callable[[Feed], Generator[Item, None, None]],
    bookmark: Bookmark,
    tally: Tally,
    resume: bool,
    notice: Callable[[str], None],
) -> None:
    if (earlier := store.open(resume)) is not None:
        bookmark = earlier.resumed_as(bookmark, notice)
        tally.notes, tally.mentions = earlier.notes, earlier.mentions
        for message in store.failures():
            tally.failed += 1
            tally.failure(RecordError(message))
        tally.skipped = earlier.records - tally.records
        tally.resumed = earlier.records
    waiting: list[Item] = []
    due = 0.0
    with closing(work(_remaining(feed, bookmark, store))) as items:
        for item in tally.count(items):
            waiting.append(item)
            # Until a record has succeeded, the input may prove unreadable, and then nothing must have been touched.
            if time.monotonic() >= due and tally.records > tally.failed:
                store.commit(waiting, bookmark := bookmark.after(waiting))
                waiting, due, tally.stored = [], time.monotonic() + COMMIT_SECONDS, bookmark.records
    store.commit(waiting, bookmark.after(waiting))
    tally.stored = tally.records
    store.finish()


def _remaining(feed: Feed, done: Bookmark, store: Store) -> Iterator[Item | None]:
    """The items after the bookmark. Those before it are read again, to see that they are the same."""
    digest, position = hashlib.sha256(), 0
    for item in feed:
        if item is None:
            yield None
            continue
        record = item.record
        digest.update(encode_line(record.to_dict() if isinstance(record, Document) else None))
        position += 1
        if isinstance(record, Document):
            try:
                record = record if store.admit(record) else None
            except RecordError as error:
                record = RecordError(f"{with_id(item.where, getattr(record, 'id', ''))}: {error}")
        if position > done.records:
            yield Item(item.where, record, digest.hexdigest())
        elif position == done.records and digest.hexdigest() != done.digest:
            raise _changed("the input, or its order,")
    if position < done.records:
        raise _changed("the input")


def _changed(what: str) -> InputError:
    return InputError(
        f"cannot resume: {what} has changed since the job began; restore it, or start again without --resume"
    )
