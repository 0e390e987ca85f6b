"""Getting the digests of files: from the cache, from workers, or by reading them here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec

from pisnap.loading.cache import DigestCache, Key
from pisnap.records.digest import Digest
from pisnap.records.packed import unpack
from pisnap.sources.pi.digest import INTERACTIVE_TOOLS, digest_session
from pisnap.sources.pi.discover import FoundFile

# A worker must have about this much to read to be worth starting.
BYTES_PER_WORKER = 8 * 2**20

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

    # Largest first, so that no worker is left with a big file when the others are done.
    missing = sorted(
        set(range(len(requests))) - digests.keys(), key=lambda at: -requests[at].file.size
    )

    def accept(made: dict[int, bytes]) -> None:
        fresh = []
        for index, data in made.items():
            position = missing[index]
            digest = digests[position] = _decode(data)
            # A failed read says nothing about the file, and may work next time.
            if cache and digest.size and requests[position].file.stamp:
                fresh.append((keys[position], data))
        if cache:
            cache.store(fresh)

    _make([requests[position] for position in missing], reading, len(digests), accept)
    return [digests[position] for position in range(len(requests))]


def _key(request: Request, reading: Reading) -> Key:
    variant = request.apart, request.without, reading.interactive_tools
    return Key.of(request.file.path, request.file.stamp, variant)


def _make(
    requests: Sequence[Request],
    reading: Reading,
    cached: int,
    accept: Callable[[dict[int, bytes]], None],
) -> None:
    """Digests are accepted while others are still being made, which keeps every core busy."""
    digest = partial(_encoded_digest, interactive_tools=reading.interactive_tools)
    sizes = list(accumulate((request.file.size for request in requests), initial=0))
    jobs = min(reading.jobs, len(requests), sizes[-1] // BYTES_PER_WORKER)
    workers = jobs if jobs > 1 else 0

    def report(files_read: int) -> None:
        reading.on_progress(Progress(cached, len(requests), workers, sizes[files_read], sizes[-1]))

    left = dict(enumerate(requests))

    def deliver(made: dict[int, bytes]) -> None:
        accept(made)
        for position in made:
            del left[position]

    if workers:
        from pisnap.loading.workers import run_in_workers

        run_in_workers(
            digest, requests, workers, lambda taken: report(max(taken - workers, 0)), deliver
        )
    made = {}
    for position, request in left.items():
        report(position)
        made[position] = digest(request)
    accept(made)
    report(len(requests))


def _encoded_digest(request: Request, interactive_tools: Sequence[str]) -> bytes:
    digest = digest_session(
        request.file.path,
        size=request.file.size,
        apart=frozenset(unpack(request.apart)),
        without=frozenset(unpack(request.without)),
        interactive_tools=interactive_tools,
    )
    return _encode(digest)
