"""Getting the logs of units: from the cache, from workers, or by reading them here."""

import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import NamedTuple

import msgspec

from pisnap.arguments import OptionalPath
from pisnap.extensions.kankaku.reader import INTERACTIVE_TOOLS
from pisnap.facts.log import Log
from pisnap.facts.private import remove_private
from pisnap.facts.problems import unreadable
from pisnap.sources import registry
from pisnap.sources.discovery import Unit
from pisnap.sources.pi.tools import QUESTION_TOOLS
from pisnap.store.cache import Key, LogCache

# A worker must have about this much to read to be worth starting.
BYTES_PER_WORKER = 8 * 2**20
# Of units: enough to be worth a transaction, and little enough to share the work out evenly.
_BATCH_BYTES = 4 * 2**20

# Units, and their encoded logs, by their position in the list that was asked for.
_Batch = dict[int, Unit]
_Encoded = dict[int, bytes]

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Log).decode


class Progress(NamedTuple):
    cached_files: int
    files_to_read: int
    workers: int
    bytes_read: int
    bytes_to_read: int


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read. The cache, the jobs and the progress never change a report."""

    interactive_tools: Sequence[str] = (*INTERACTIVE_TOOLS, *QUESTION_TOOLS)
    cache: OptionalPath = OptionalPath()  # a folder
    jobs: int = 1  # the most processes to read with
    on_progress: Callable[[Progress], None] = lambda progress: None
    # What an archive that is kept up to date records: whose each log is, and who is looking.
    person_of: Callable[[str], str] = lambda path: ""
    machine: str = ""
    today: date | None = None


def read_logs(source: str, units: Sequence[Unit], reading: Reading) -> list[Log]:
    if not units:
        return []
    cache = LogCache(reading.cache) if reading.cache else None
    how = source, reading.interactive_tools
    keys = [Key.of(unit.path, unit.stamp, how) for unit in units] if cache else []
    logs = {position: _decode(data) for position, data in cache.fetch(keys)} if cache else {}

    missing = {position: unit for position, unit in enumerate(units) if position not in logs}
    batches, size = list(_batches(missing)), sum(unit.size for unit in missing.values())
    jobs = min(reading.jobs, len(batches), size // BYTES_PER_WORKER)
    progress = Progress(len(logs), len(missing), jobs if jobs > 1 else 0, 0, size)
    reading.on_progress(progress)
    read = partial(_read_batch, source, reading.interactive_tools)
    with closing(_read_all(read, batches, progress.workers)) as results:
        for encoded in results:
            logs |= {position: _decode(data) for position, data in encoded.items()}
            # A failed read says nothing about the unit, and may work next time.
            worth = (at for at in encoded if logs[at].size and units[at].stamp)
            if cache:
                cache.store([(keys[position], encoded[position]) for position in worth])
                cache.drop([units[at].path for at in encoded if not units[at].size])
            if done := sum(units[position].size for position in encoded):
                progress = progress._replace(bytes_read=progress.bytes_read + done)
                reading.on_progress(progress)
    return [logs[position] for position in range(len(units))]


def _batches(units: Mapping[int, Unit]) -> Iterator[_Batch]:
    """Units in batches, the largest first, so that no worker is left with one at the end."""
    batch, size = {}, 0
    for position, unit in sorted(units.items(), key=lambda pair: -pair[1].size):
        batch[position] = unit
        if (size := size + unit.size) >= _BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _read_batch(source: str, interactive_tools: Sequence[str], batch: _Batch) -> _Encoded:
    encoded = {}
    for position, unit in batch.items():
        try:
            log = registry.source(source).read(unit, interactive_tools)
        except OSError as error:
            log = Log(None, [unreadable(error)])
        for each in (log, *log.nested.values()):
            remove_private(source, each)
        encoded[position] = _encode(log)
    return encoded


def _read_all(
    read: Callable[[_Batch], _Encoded], batches: Sequence[_Batch], workers: int
) -> Generator[_Encoded, None, None]:
    """Each batch's logs, in any order. What workers fail to deliver is read in this process."""
    left = dict(enumerate(batches))
    if workers:
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

        # A worker may be killed, and some sandboxes have no semaphores or no processes to give.
        with suppress(BrokenExecutor, OSError, NotImplementedError):
            pool = ProcessPoolExecutor(workers, initializer=_start_worker)
            try:
                with _interrupts_deferred():
                    pending = {pool.submit(read, batch): number for number, batch in left.items()}
                for future in as_completed(pending):
                    yield future.result()
                    del left[pending.pop(future)]
            finally:
                pool.shutdown(cancel_futures=True)
    yield from map(read, left.values())


def _start_worker() -> None:
    """Leave Ctrl-C, which reaches every process, to the parent, and end if that is killed."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Block Ctrl-C. A new worker inherits that, and so has the time to start ignoring it."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
