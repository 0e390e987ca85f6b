"""Opening text files as people really have them."""

import codecs
import errno
import os
import stat
from collections.abc import Iterator
from io import BytesIO
from itertools import chain
from typing import BinaryIO

MAX_LINE_BYTES = 256 * 2**20
MAX_RECORD_BYTES = 16 * 2**20
_BATCH_BYTES = 2**16
_FIRST_BATCH_BYTES = 2**10  # many callers want only a header
_BUFFER_BYTES = 2**13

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
    return chain.from_iterable(read_batches(file, size))


def read_batches(file: BinaryIO, size: int) -> Iterator[list[bytes]]:
    """The same lines, as many at a time as fit in the processor's cache."""
    start = file.read(3)
    if encoding := _utf16_encoding(start):
        file.seek(0)
        yield from ([line] for line in _utf16_lines(file, size, encoding))
        return
    size -= file.seek(3 if start == codecs.BOM_UTF8 else 0)
    wanted = _FIRST_BATCH_BYTES
    while size > 0 and (block := file.read(min(size, wanted, MAX_LINE_BYTES))):
        size -= len(block)
        lines = BytesIO(block).readlines()
        if not block.endswith(b"\n"):
            lines[-1], size = _completed(lines[-1], file, size)
        yield lines
        wanted = _BATCH_BYTES


def _completed(start: bytes, file: BinaryIO, size: int) -> tuple[bytes, int]:
    """The line that begins with `start`, and what is left of `size` after it."""
    rest = file.readline(min(size, MAX_LINE_BYTES - len(start)))
    size -= len(rest)
    if len(start) + len(rest) < MAX_LINE_BYTES or rest.endswith(b"\n"):
        return start + rest, size
    while size > 0 and (rest := file.readline(min(size, _BATCH_BYTES))):
        size -= len(rest)
        if rest.endswith(b"\n"):
            break
    return OVERSIZED, size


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

    while size > 0 and (chunk := file.read(min(size, _BATCH_BYTES))):
        size -= len(chunk)
        for position, piece in enumerate(decoder.decode(chunk).encode().split(b"\n")):
            if position:
                yield finish()
            if len(line) <= MAX_LINE_BYTES:
                line += piece
    if line:
        yield finish()
