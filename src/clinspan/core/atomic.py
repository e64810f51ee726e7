"""Writing beside a place and then renaming, so that nothing half-written bears its final name."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clinspan.core.errors import InputError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a free path for a file or a folder, which takes the place of `target` if the block succeeds."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft, old = (target.with_name(f".{target.name}.{os.getpid()}.{role}") for role in ("draft", "old"))
    remove(draft)
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)  # the user may have closed it to others
        if draft.is_file():
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        elif target.is_dir():
            # One rename cannot replace a folder; the old one is deleted only once the new one stands.
            target.rename(old)
        draft.replace(target)
        remove(old)
    finally:
        remove(draft)


def check_writable(output: Path) -> None:
    """A file or a folder is made beside its place and renamed, which needs the folder above it too."""
    places = [output] if output.exists() else []
    if not places or output.is_file() or output.is_dir():
        places.append(next(filter(Path.exists, output.resolve().parents), output))
    for place in places:
        if not os.access(place, os.W_OK):
            raise InputError(f"{place} is read-only: name another output")


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
