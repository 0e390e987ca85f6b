"""Reading an agent's SQLite database while it may be in use, without changing or blocking it."""

import errno
import os
import re
import sqlite3
import stat
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_LOCK_TIMEOUT_SECONDS = 2
_NO_LOCKS = "vfs=unix-none"


def read_database(path: str, read: Callable[[sqlite3.Connection], T]) -> T:
    """What `read` makes of one snapshot of a database. Any failure is an `OSError`."""
    file = Path(os.path.realpath(path))
    if not stat.S_ISREG(file.stat().st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")
    # A reading without locks holds only if nothing was written meanwhile.
    before = _state_of(file)
    if options := _lockless_options(file):
        try:
            result = _read(file, read, options)
        except OSError:
            if _state_of(file) == before:
                raise
        else:
            if _state_of(file) == before:
                return result
    return _read(file, read)


def _lockless_options(file: Path) -> str:
    """How to read a database that is not in use; empty if it may be.

    An ordinary reader would leave files beside it, and so fail in a read-only folder.
    """
    beside = {name for name in ("wal", "shm", "journal") if os.path.exists(f"{file}-{name}")}
    if beside <= {"shm"}:
        return "immutable=1"
    # In a writable folder, this way of reading would delete an empty write-ahead log.
    is_read_only = os.name == "posix" and not os.access(file.parent, os.W_OK)
    return _NO_LOCKS if beside == {"wal"} and is_read_only else ""


def _state_of(file: Path) -> tuple[int, bool]:
    """What a writer changes. It makes a -shm file before it touches the write-ahead log."""
    return file.stat().st_mtime_ns, os.path.exists(f"{file}-shm")


def _read(file: Path, read: Callable[[sqlite3.Connection], T], options: str = "") -> T:
    # SQLite takes no host in an address, so a share's name goes into the path.
    address = re.sub("^file://(?!/)", "file:////", f"{file.as_uri()}?mode=ro&{options}")
    try:
        with closing(sqlite3.connect(address, timeout=_LOCK_TIMEOUT_SECONDS, uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            if options == _NO_LOCKS:  # to index the write-ahead log in memory, with no -shm file
                database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("BEGIN")
            return read(database)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise OSError(errno.EIO, str(error)) from None
