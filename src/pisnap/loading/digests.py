"""Getting the digests of files: from the cache, from workers, or by reading them here."""

import errno
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec

from pisnap.loading.cache import DigestCache, Key
from pisnap.records.digest import Digest
from pisnap.records.packed import unpack
from pisnap.records.problems import unreadable
from pisnap.sources.pi.digest import INTERACTIVE_TOOLS, digest_session
from pisnap.sources.pi.discover import FoundFile

# A worker must have about this much to read to be worth starting.
BYTES_PER_WORKER = 8 * 2**20
# Of digests: enough to be worth a transaction, and little enough to leave few for the end.
_BATCH_BYTES = 2**19
_LARGE_FILE_BYTES = 2**21

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Digest).decode


class Request(NamedTuple):
    """One digest to make. The key sets are packed, as they may go to another process."""

    file: FoundFile
    apart: bytes = b""
    without: bytes = b""


class Progress(NamedTuple):
    cached_files: int
    files_to_read: int
    workers: int
    bytes_read: int
    bytes_to_read: int


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read. Only `interactive_tools` can change a report; the rest is about speed."""

    interactive_tools: Sequence[str] = INTERACTIVE_TOOLS
    cache: Path | None = None  # a folder
    jobs: int = 1  # the most processes to read with
    on_progress: Callable[[Progress], None] = lambda progress: None


def get_digests(requests: Sequence[Request], reading: Reading) -> list[Digest]:
    if not requests:
        return []
    digests: dict[int, Digest] = {}
    cache = DigestCache(reading.cache) if reading.cache else None
    keys = [_key(request, reading) for request in requests] if cache else []
    if cache:
        digests = {position: _decode(data) for position, data in cache.fetch(keys)}

    queue = sorted(enumerate(requests), key=lambda pair: _reading_order(pair[1].file))
    missing = {position: request for position, request in queue if position not in digests}
    with closing(_make(missing, reading, len(digests))) as batches:
        for batch in batches:
            digests |= {position: _decode(data) for position, data in batch.items()}
            # A failed read says nothing about the file, and may work next time.
            worth = (at for at in batch if digests[at].size and requests[at].file.stamp)
            if cache:
                cache.store([(keys[position], batch[position]) for position in worth])
    return [digests[position] for position in range(len(requests))]


def _reading_order(file: FoundFile) -> tuple[int, str]:
    """Large files first, so that no worker is left with one when the others are done.

    The rest go by name, which begins with the time. Their digests then lie in memory in the
    order in which a report goes through them.
    """
    return -(file.size // _LARGE_FILE_BYTES), file.name.rpartition("/")[2]


def _key(request: Request, reading: Reading) -> Key:
    variant = request.apart, request.without, reading.interactive_tools
    return Key.of(request.file.path, request.file.stamp, variant)


def _make(
    requests: Mapping[int, Request], reading: Reading, cached: int
) -> Generator[dict[int, bytes], None, None]:
    """In batches, so that they are cached as they come and while workers are still busy."""
    digest = partial(_encoded_digest, interactive_tools=reading.interactive_tools)
    sizes = list(accumulate((request.file.size for request in requests.values()), initial=0))
    jobs = min(reading.jobs, len(requests), sizes[-1] // BYTES_PER_WORKER)
    workers = jobs if jobs > 1 else 0
    finished = Progress(cached, len(requests), workers, sizes[-1], sizes[-1])

    def report(files_read: int) -> None:
        if sizes[files_read] < sizes[-1]:
            reading.on_progress(finished._replace(bytes_read=sizes[files_read]))

    left = dict(requests)
    if workers:
        from pisnap.loading.workers import run_in_workers

        with closing(run_in_workers(digest, requests, workers, _BATCH_BYTES, report)) as batches:
            for batch in batches:
                for position in batch:
                    del left[position]
                yield batch

    batch, size = {}, 0
    for files_read, (position, request) in enumerate(left.items(), len(requests) - len(left)):
        report(files_read)
        batch[position] = digest(request)
        if (size := size + len(batch[position])) >= _BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    yield batch
    reading.on_progress(finished)


def _encoded_digest(request: Request, interactive_tools: Sequence[str]) -> bytes:
    digest = digest_session(
        request.file.path,
        size=request.file.size,
        apart=frozenset(unpack(request.apart)),
        without=frozenset(unpack(request.without)),
        interactive_tools=interactive_tools,
    )
    try:
        return _encode(digest)
    except OverflowError:  # billions of dollars in a quarter of an hour
        problem = unreadable(OSError(errno.EOVERFLOW, "Its sums are too large to be true"))
        return _encode(Digest(None, 0, [], [], [], [problem]))
