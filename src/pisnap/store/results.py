"""Sums that earlier runs worked out, a file for each kind and filter. They only ever save time."""

import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from xxhash import xxh3_64_digest

from pisnap.store.cache import RESULTS, code_fingerprint, make_private_folder

MOST_FILES = 48  # enough for the last few kinds of report
_CHECKSUM_BYTES = 8


class ResultCache:
    def __init__(self, cache: Path) -> None:
        self._folder = cache / RESULTS
        self._code = code_fingerprint(".") + import_module("tzdata").IANA_VERSION.encode()

    def fetch(self, name: str) -> bytes:
        """What this code stored; nothing if that is torn or damaged."""
        try:
            kept = (self._folder / name).read_bytes()
        except OSError:
            return b""
        with suppress(OSError):
            os.utime(self._folder / name)
        data = kept[_CHECKSUM_BYTES:]
        return data if kept[:_CHECKSUM_BYTES] == self._checksum(name, data) else b""

    def store(self, name: str, data: bytes) -> None:
        """Keep some bytes, in place of those that were used longest ago."""
        with suppress(OSError):
            make_private_folder(self._folder)
            (self._folder / name).touch(mode=0o600)
            (self._folder / name).write_bytes(self._checksum(name, data) + data)
            for file in sorted(self._folder.iterdir(), key=os.path.getmtime)[:-MOST_FILES]:
                file.unlink()

    def _checksum(self, name: str, data: bytes) -> bytes:
        return xxh3_64_digest(self._code + name.encode() + data)
