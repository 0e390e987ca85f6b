"""Putting an archive's files on the disk, one at a time or many at once."""

import gzip
from pathlib import Path

from pisnap.atomic import write_whole
from pisnap.errors import FileError, reason

# A write mostly waits for the disk, which can confirm several together.
_THREADS = 8
_MOST_HELD_BYTES = 8 * 2**20


class FileWriter:
    """Compresses and writes files. While `holds_back` is set, one may wait for the next `flush`."""

    def __init__(self, *, is_private: bool = False) -> None:
        self.holds_back = False
        self._is_private = is_private
        self._held: dict[Path, bytes] = {}
        self._held_bytes = 0

    def write(self, path: Path, data: bytes) -> None:
        self._held[path] = data
        self._held_bytes += len(data)
        if not self.holds_back or self._held_bytes > _MOST_HELD_BYTES:
            self.flush()

    def flush(self) -> None:
        held, self._held, self._held_bytes = self._held, {}, 0
        for folder in {path.parent for path in held}:
            self._make(folder)
        if len(held) < _THREADS:
            for path, data in held.items():
                self._write(path, data)
            return
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(self._write, held, held.values()))

    def _make(self, folder: Path) -> None:
        try:
            if self._is_private and not folder.is_dir():
                for above in reversed((folder, *folder.parents)):
                    if not above.is_dir():
                        above.mkdir(mode=0o700, exist_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(f"cannot write {folder}: {reason(error)}") from None

    def _write(self, path: Path, data: bytes) -> None:
        # Level 1 is far quicker and hardly larger. But git merges two people's files of one name
        # only if their bytes are the same, so an archive that may be shared keeps to its level.
        packed = gzip.compress(data, compresslevel=1 if self._is_private else 6, mtime=0)
        write_whole(path, [packed], is_private=self._is_private)
