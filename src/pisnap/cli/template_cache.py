"""Compiled templates kept between runs, which saves more time than rendering takes."""

import hashlib
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket, BytecodeCache

from pisnap.render import html


class TemplateCache(BytecodeCache):
    """A file that is stale, torn or unreadable is simply compiled again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Jinja checks the template's source. Its own version and our settings matter too.
        self._settings = jinja2.__version__.encode() + Path(html.__file__).read_bytes()

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            checksum, _, code = (self._folder / bucket.key).read_bytes().partition(b"\n")
            if checksum == self._checksum(code):
                bucket.bytecode_from_string(code)

    def dump_bytecode(self, bucket: Bucket) -> None:
        code = bucket.bytecode_to_string()
        with suppress(OSError):
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            (file := self._folder / bucket.key).touch(mode=0o600)
            file.write_bytes(self._checksum(code) + b"\n" + code)

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._settings + code).hexdigest().encode()
