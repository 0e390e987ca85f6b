"""The facts of logs, kept between runs.

The cache only ever saves time: on any doubt, the log is read again.
"""

import os
import sqlite3
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_digest

from pisnap.errors import FileError, reason

FILE_NAME = "facts.sqlite"
RESULTS = "results"

# Waiting longer for another run would cost more than the cache saves.
_LOCK_TIMEOUT_SECONDS = 0.25
# The code whose change can change the facts of a log.
_READING_CODE = ("extensions", "facts", "sources", "store/archive", "textfiles.py")
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_SCHEMA = """
CREATE TABLE IF NOT EXISTS logs (
    path BLOB NOT NULL, variant BLOB NOT NULL, stamp BLOB NOT NULL, checksum BLOB NOT NULL,
    data BLOB NOT NULL, PRIMARY KEY (path, variant))
"""


class Key(NamedTuple):
    path: bytes
    variant: bytes  # how the file was read
    stamp: bytes  # the state of the file and of the code

    @classmethod
    def of(cls, path: str, file_stamp: str, variant: object) -> "Key":
        how = xxh3_64_digest(msgspec.msgpack.encode(variant))
        return cls(os.fsencode(path), how, code_fingerprint(*_READING_CODE) + file_stamp.encode())

    def checksum(self, data: bytes) -> bytes:
        # SQLite does not notice a flipped bit inside a value.
        return xxh3_64_digest(b"".join((*self, data)))


class LogCache:
    def __init__(self, folder: Path) -> None:
        self._file = folder / FILE_NAME
        self._is_locked = False

    def fetch(self, keys: Sequence[Key]) -> Iterator[tuple[int, bytes]]:
        """The position and data of each key that has a good entry."""
        if not os.path.isfile(self._file):
            return
        query = "SELECT checksum, data FROM logs WHERE path = ? AND variant = ? AND stamp = ?"
        with self._forgiving(), closing(self._connect()) as database:
            database.execute("BEGIN")
            for position, key in enumerate(keys):
                for checksum, data in database.execute(query, key).fetchall():
                    if isinstance(data, bytes) and checksum == key.checksum(data):
                        yield position, data

    def store(self, entries: Sequence[tuple[Key, bytes]]) -> None:
        if not entries or self._is_locked:
            return
        try:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(self._file, os.O_CREAT | os.O_RDWR, 0o600))
        except OSError:
            return
        with self._forgiving(), closing(self._connect()) as database, database:
            # The journal still protects against a kill; the checksums, against a power cut.
            database.execute("PRAGMA synchronous = OFF")
            database.execute("PRAGMA page_size = 16384")
            database.execute("PRAGMA auto_vacuum = FULL")
            database.execute(_SCHEMA)
            stale = ((key.path, key.stamp) for key, _ in entries)
            database.executemany("DELETE FROM logs WHERE path = ? AND stamp != ?", stale)
            rows = ((*key, key.checksum(data), data) for key, data in entries)
            database.executemany("REPLACE INTO logs VALUES (?, ?, ?, ?, ?)", rows)

    def drop(self, paths: Collection[str]) -> None:
        """Drop these units and, if any was there, all sums."""
        if paths and os.path.isfile(self._file):
            with self._forgiving(), closing(self._connect()) as database, database:
                rows = ((os.fsencode(path),) for path in paths)
                if database.executemany("DELETE FROM logs WHERE path = ?", rows).rowcount:
                    self._drop_sums()

    def drop_vanished(self, present: Collection[str], emptied: Collection[str]) -> None:
        """Drop the units that are gone. One that this run did not list may be another run's."""
        if not os.path.isfile(self._file):
            return
        known = set(map(os.fsencode, present))
        listed = {*map(os.path.dirname, known), *map(os.fsencode, emptied)}

        def is_gone(path: bytes) -> bool:
            # Only a listing of its file tells whether a part, such as a session, is still there.
            above = os.path.dirname(path)
            if os.path.isfile(above):
                return above in listed or _is_empty(above)
            return not os.path.exists(path) or _is_empty(path)

        with self._forgiving(), closing(self._connect()) as database, database:
            rows = database.execute("SELECT DISTINCT path FROM logs").fetchall()
            unknown = (row for row in rows if row[0] not in known and isinstance(row[0], bytes))
            if gone := [row for row in unknown if is_gone(row[0])]:
                database.executemany("DELETE FROM logs WHERE path = ?", gone)
                self._drop_sums()

    def _drop_sums(self) -> None:
        """Sums name sessions and projects too, so they must not outlive any log's facts."""
        with suppress(OSError):
            for file in self._file.parent.glob(f"{RESULTS}/*"):
                file.unlink(missing_ok=True)

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._file, timeout=_LOCK_TIMEOUT_SECONDS)
        database.execute("PRAGMA secure_delete = ON")  # a deleted log's names leave no trace
        return database

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """Give up quietly on a cache that is locked, full or read-only; discard a damaged one."""
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            self._is_locked = code == sqlite3.SQLITE_BUSY  # do not wait again for every batch
            if code in _DAMAGE:
                self._drop_sums()
                with suppress(OSError):
                    self._file.unlink()


def _is_empty(path: bytes) -> bool:
    """Whether a file is there, and holds nothing."""
    with suppress(OSError):
        return os.path.isfile(path) and not os.path.getsize(path)
    return False


def clear_cache(folder: Path) -> None:
    """Delete all that a cache folder holds of any session: its facts, sums and pages."""
    try:
        for file in [
            *folder.glob(f"{FILE_NAME}*"),
            *folder.glob(f"{RESULTS}/*"),
            *folder.glob("last/*"),  # of release 0.2
            *folder.glob("snapshots/*"),
        ]:
            file.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"cannot clear the cache in {folder}: {reason(error)}") from None


def make_private_folder(folder: Path) -> None:
    """Make a folder directly inside the cache folder, which may not exist yet either."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)


@cache
def code_fingerprint(*names: str) -> bytes:
    """A digest of these folders and files of the package."""
    package = Path(__file__).parent.parent
    roots = (package / name for name in names)
    files = [file for root in roots for file in ([root] if root.is_file() else root.rglob("*.py"))]
    versions = f"{sys.version} {sys.byteorder} {msgspec.__version__}".encode()
    return xxh3_64_digest(b"\0".join((versions, *(file.read_bytes() for file in sorted(files)))))
