"""Files that are compressed if their name says so."""

import gzip
from pathlib import Path
from typing import IO, cast


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb"))
