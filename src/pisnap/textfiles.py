"""Opening text files as people really have them."""

import codecs
import errno
import gzip
import json
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterator
from io import BufferedIOBase, BytesIO
from itertools import chain
from typing import BinaryIO

from pisnap.windows import reachable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_LINE_BYTES = 256 * 2**20
MAX_RECORD_BYTES = 16 * 2**20
# A processor is quicker when it stays with one step, such as decoding, for many lines, but only
# while they fit in its core's cache.
_BATCH_BYTES = 2**18
_FIRST_BATCH_BYTES = 2**12  # many callers want only a header
_EXPANDED_BYTES = 2**15  # corruption takes the block that it is in with it
# What a compressed file may expand to: a fixed allowance, and more for each byte read of it.
# Lines count too, as a short one takes as long to parse as a long one.
_FREE_BYTES, _BYTES_PER_BYTE = 64 * 2**20, 200
_FREE_LINES, _LINES_PER_BYTE = 100_000, 1

# Stands for a line over the limit. No JSON text holds a raw NUL.
OVERSIZED = b"\0oversized"
# Stands for the rest of a compressed file, from where it is torn or corrupt.
BROKEN_OFF = b"\0broken off"

_COMPRESSION_FAULTS = (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError)


def read_log_batches(file: BinaryIO, size: int) -> Iterator[list[bytes]]:
    """A log's lines in batches: its first `size` bytes, or all that a `.gz` or `.zst` holds."""
    name = str(getattr(file, "name", "")).lower()
    if not name.endswith((".gz", ".zst")):
        yield from _batches(_blocks(file, size))
        return
    with gzip.GzipFile(fileobj=file) if name.endswith(".gz") else zstd.ZstdFile(file) as expanded:
        yield from _expanded_batches(expanded, file)


def expanded_blocks(expanded: BufferedIOBase, packed: BinaryIO) -> Iterator[bytes]:
    """What a compressed file holds. One that expands far more than real ones do is refused."""
    size = lines = 0
    # `read` would drop the bytes that it had gathered when it met a fault.
    while block := expanded.read1(_EXPANDED_BYTES):
        size, lines, used = size + len(block), lines + block.count(b"\n"), packed.tell()
        if size > _FREE_BYTES + _BYTES_PER_BYTE * used:
            raise OSError(errno.EFBIG, f"Expands to over {_BYTES_PER_BYTE} times its size")
        if lines > _FREE_LINES + _LINES_PER_BYTE * used:
            raise OSError(errno.EFBIG, "Expands to more lines than it has bytes")
        yield block


def open_regular(path: str | os.PathLike[str]) -> BinaryIO:
    """Open a file for reading, refusing a pipe or a device instead of blocking on it."""
    path = reachable(path)
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")
    return open(path, "rb", buffering=0)  # it is read in large blocks


def read_small(path: str | os.PathLike[str], limit: int = MAX_RECORD_BYTES) -> bytes:
    """A whole file as UTF-8 without a byte-order mark."""
    with open_regular(path) as file:
        size = os.fstat(file.fileno()).st_size
        if size > limit:
            raise OSError(errno.EFBIG, f"Larger than {limit // 1024:,} KiB")
        return b"".join(_as_utf8(_blocks(file, size)))


def read_lines(file: BinaryIO, size: int) -> Iterator[bytes]:
    """The UTF-8 lines in the first `size` bytes, so that a growing file reads the same twice.

    Only LF ends a line: logs hold U+2028 and its kin raw.
    """
    return chain.from_iterable(_batches(_blocks(file, size)))


def numbered_lines(path: str) -> Iterator[tuple[int, bytes]]:
    """All the lines of a file, each with its number."""
    with open_regular(path) as file:
        yield from enumerate(read_lines(file, os.fstat(file.fileno()).st_size), start=1)


def _expanded_batches(expanded: BufferedIOBase, packed: BinaryIO) -> Iterator[list[bytes]]:
    is_broken = False

    def blocks() -> Iterator[bytes]:
        nonlocal is_broken
        try:
            yield from expanded_blocks(expanded, packed)
        except _COMPRESSION_FAULTS:
            is_broken = True

    yield from _batches(blocks())
    if is_broken:
        yield [BROKEN_OFF]


def _batches(blocks: Iterator[bytes]) -> Iterator[list[bytes]]:
    unfinished: list[bytes] = []
    length = 0

    def finished() -> bytes:
        return OVERSIZED if length > MAX_LINE_BYTES else b"".join(unfinished)

    for block in _as_utf8(blocks):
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


def _as_utf8(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The same text as UTF-8 without a byte-order mark."""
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
