"""Opening text files as people really have them."""

import codecs
import errno
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

MAX_LINE_BYTES = 256 * 2**20
MAX_RECORD_BYTES = 16 * 2**20
_BUFFER_BYTES = 2**16

# Stands for a line over the limit. No JSON text holds a raw NUL.
OVERSIZED = b"\0oversized"


def open_regular(path: str | os.PathLike[str]) -> BinaryIO:
    """Open a file for reading, refusing a pipe or a device instead of blocking on it."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")
    return open(path, "rb", buffering=_BUFFER_BYTES)


def read_small(path: str | os.PathLike[str], limit: int = MAX_RECORD_BYTES) -> bytes:
    """A whole file as UTF-8 without a byte-order mark."""
    with open_regular(path) as file:
        size = os.fstat(file.fileno()).st_size
        if size > limit:
            raise OSError(errno.EFBIG, f"Larger than {limit // 1024:,} KiB")
        data = file.read(size)
    if encoding := _utf16_encoding(data):
        data = data.decode(encoding, "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def read_lines(file: BinaryIO, size: int) -> Iterator[bytes]:
    """The UTF-8 lines in the first `size` bytes, so that a growing file reads the same twice.

    Only LF ends a line: logs hold U+2028 and its kin raw.
    """
    start = file.read(3)
    if encoding := _utf16_encoding(start):
        file.seek(0)
        yield from _utf16_lines(file, size, encoding)
        return
    size -= file.seek(3 if start == codecs.BOM_UTF8 else 0)
    readline = file.readline
    while size > 0 and (line := readline(size if size < MAX_LINE_BYTES else MAX_LINE_BYTES)):
        size -= len(line)
        if len(line) == MAX_LINE_BYTES and not line.endswith(b"\n"):
            while size > 0 and line and not line.endswith(b"\n"):
                line = readline(min(size, _BUFFER_BYTES))
                size -= len(line)
            line = OVERSIZED
        yield line


def _utf16_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF16_LE, b"{\0")):
        return "utf-16-le"
    if start.startswith((codecs.BOM_UTF16_BE, b"\0{")):
        return "utf-16-be"
    return None


def _utf16_lines(file: BinaryIO, size: int, encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    line = bytearray()

    def finish() -> bytes:
        whole = OVERSIZED if len(line) > MAX_LINE_BYTES else bytes(line)
        line.clear()
        return whole.removeprefix(codecs.BOM_UTF8)

    while size > 0 and (chunk := file.read(min(size, _BUFFER_BYTES))):
        size -= len(chunk)
        for position, piece in enumerate(decoder.decode(chunk).encode().split(b"\n")):
            if position:
                yield finish()
            if len(line) <= MAX_LINE_BYTES:
                line += piece
    if line:
        yield finish()
