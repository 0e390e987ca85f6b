"""Getting the facts of files: from the cache, from workers, or by reading them here."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec

from pisnap.extensions.kankaku.reader import INTERACTIVE_TOOLS
from pisnap.facts.log import Log
from pisnap.sources import registry
from pisnap.sources.discovery import Unit
from pisnap.sources.pi.tool_calls import QUESTION_TOOLS
from pisnap.store.cache import Key, LogCache

# A worker must have about this much to read to be worth starting.
BYTES_PER_WORKER = 8 * 2**20
# Of facts: enough to be worth a transaction, and little enough to leave few for the end.
_BATCH_BYTES = 2**21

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
    cache: Path | None = None  # a folder
    jobs: int = 1  # the most processes to read with
    on_progress: Callable[[Progress], None] = lambda progress: None
    # What an archive that is kept up to date records: whose each log is, and who is looking.
    person_of: Callable[[str], str] = lambda path: ""
    machine: str = ""
    today: date | None = None


def read_logs(source: str, files: Sequence[Unit], reading: Reading) -> list[Log]:
    if not files:
        return []
    cache = LogCache(reading.cache) if reading.cache else None
    how = source, reading.interactive_tools
    keys = [Key.of(file.path, file.stamp, how) for file in files] if cache else []
    logs = {position: _decode(data) for position, data in cache.fetch(keys)} if cache else {}

    # Large files first, so that no worker is left with one when the others are done.
    queue = sorted(enumerate(files), key=lambda pair: -pair[1].size)
    missing = {position: file for position, file in queue if position not in logs}
    with closing(_read_in_batches(source, missing, reading, len(logs))) as batches:
        for batch in batches:
            logs |= {position: _decode(data) for position, data in batch.items()}
            # A failed read says nothing about the file, and may work next time.
            worth = (at for at in batch if logs[at].size and files[at].stamp)
            if cache:
                cache.store([(keys[position], batch[position]) for position in worth])
    return [logs[position] for position in range(len(files))]


def _read_in_batches(
    source: str, files: Mapping[int, Unit], reading: Reading, cached: int
) -> Generator[dict[int, bytes], None, None]:
    """Encoded facts by position, in batches so that they are cached while workers are busy."""
    read = partial(_read_encoded, source, reading.interactive_tools)
    sizes = list(accumulate((file.size for file in files.values()), initial=0))
    jobs = min(reading.jobs, len(files), sizes[-1] // BYTES_PER_WORKER)
    workers = jobs if jobs > 1 else 0
    finished = Progress(cached, len(files), workers, sizes[-1], sizes[-1])

    def report(files_read: int) -> None:
        if sizes[files_read] < sizes[-1]:
            reading.on_progress(finished._replace(bytes_read=sizes[files_read]))

    left = dict(files)
    if workers:
        from pisnap.store.workers import run_in_workers

        with closing(run_in_workers(read, files, workers, _BATCH_BYTES, report)) as batches:
            for batch in batches:
                for position in batch:
                    del left[position]
                yield batch

    batch, size = {}, 0
    for files_read, (position, file) in enumerate(left.items(), len(files) - len(left)):
        report(files_read)
        batch[position] = read(file)
        if (size := size + len(batch[position])) >= _BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    yield batch
    reading.on_progress(finished)


def _read_encoded(source: str, interactive_tools: Sequence[str], file: Unit) -> bytes:
    return _encode(registry.source(source).read(file.path, file.size, interactive_tools))
