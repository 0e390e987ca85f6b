"""Opening text files as people really have them."""

import codecs
import errno
import json
import os
import re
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
        return b"".join(_utf8_blocks(file, size))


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
    """The text in the first `size` bytes as UTF-8 without a byte-order mark."""
    blocks = _blocks(file, size)
    start = next(blocks, b"")
    # A crash leaves runs of NULs, which say nothing of the encoding.
    encoding = json.detect_encoding(re.sub(b"\0{2,}", b"", start[:64]))
    blocks = chain([start], blocks)
    if encoding != "utf-8":
        blocks = map(str.encode, codecs.iterdecode(blocks, encoding, "replace"))
    return filter(None, blocks)


def _blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    wanted = _FIRST_BATCH_BYTES
    while size > 0 and (block := file.read(min(size, wanted))):
        size -= len(block)
        wanted = _BATCH_BYTES
        yield block
