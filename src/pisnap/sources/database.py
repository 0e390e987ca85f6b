"""Reading an agent's SQLite database while it may be in use, without changing or blocking it."""

import errno
import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_LOCK_TIMEOUT_SECONDS = 2


def read_database(path: str, read: Callable[[sqlite3.Connection], T]) -> T:
    """What `read` makes of one snapshot of a database. Any failure is an `OSError`."""
    file = Path(os.path.realpath(path))
    before = file.stat()
    if not file.is_file():
        raise OSError(errno.EINVAL, "Not a regular file")
    # An ordinary reader would leave a write-ahead log beside a database that is not in use, and
    # fail in a read-only folder. This one takes no lock, so it holds only if nothing was written.
    if not any(os.path.exists(f"{file}-{journal}") for journal in ("wal", "journal")):
        try:
            result = _read(file, "mode=ro&immutable=1", read)
        except OSError:
            if file.stat().st_mtime_ns == before.st_mtime_ns:
                raise
        else:
            if file.stat().st_mtime_ns == before.st_mtime_ns:
                return result
    return _read(file, "mode=ro", read)


def _read(file: Path, mode: str, read: Callable[[sqlite3.Connection], T]) -> T:
    # SQLite takes no host in an address, so a share's name goes into the path.
    address = re.sub("^file://(?!/)", "file:////", f"{file.as_uri()}?{mode}")
    try:
        with closing(sqlite3.connect(address, timeout=_LOCK_TIMEOUT_SECONDS, uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("BEGIN")
            return read(database)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise OSError(errno.EIO, str(error)) from None
