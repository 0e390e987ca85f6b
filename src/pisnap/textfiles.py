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
# A processor is quicker when it stays with one step, such as decoding, for many lines, but only
# while they fit in its core's cache.
_BATCH_BYTES = 2**18
_FIRST_BATCH_BYTES = 2**12  # many callers want only a header

# Stands for a line over the limit. No JSON text holds a raw NUL.
OVERSIZED = b"\0oversized"


def open_regular(path: str | os.PathLike[str]) -> BinaryIO:
    """Open a file for reading, refusing a pipe or a device instead of blocking on it."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")
    return open(path, "rb", buffering=0)  # it is read in large blocks


def read_small(path: str | os.PathLike[str], limit: int = MAX_RECORD_BYTES) -> bytes:
    """A whole file as UTF-8 without a byte-order mark."""
    with open_regular(path) as file:
        size = os.fstat(file.fileno()).st_size
        if size > limit:
            raise OSError(errno.EFBIG, f"Larger than {limit // 1024:,} KiB")
        data = b"".join(_blocks(file, size))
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
    unfinished: list[bytes] = []
    length = 0

    def finished() -> bytes:
        return OVERSIZED if length > MAX_LINE_BYTES else b"".join(unfinished)

    for block in _utf8_blocks(file, size):
        lines = BytesIO(block).readlines()
        rest = b"" if block.endswith(b"\n") else lines.pop()
        if lines:
            unfinished.append(lines[0])
            length += len(lines[0])
            lines[0] = finished()
            unfinished, length = [], 0
            yield lines
        length += len(rest)
        if length <= MAX_LINE_BYTES:
            unfinished.append(rest)
    if length:
        yield [finished()]


def _utf8_blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """No block is empty."""
    blocks = _blocks(file, size)
    start = next(blocks, b"")
    if encoding := _utf16_encoding(start):
        texts = codecs.iterdecode(chain([start], blocks), encoding, "replace")
        blocks = map(str.encode, texts)
        start = next(blocks, b"")
    return filter(None, chain([start.removeprefix(codecs.BOM_UTF8)], blocks))


def _blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    wanted = _FIRST_BATCH_BYTES
    while size > 0 and (block := file.read(min(size, wanted))):
        size -= len(block)
        wanted = _BATCH_BYTES
        yield block


def _utf16_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF16_LE, b"{\0")):
        return "utf-16-le"
    if start.startswith((codecs.BOM_UTF16_BE, b"\0{")):
        return "utf-16-be"
    return None
