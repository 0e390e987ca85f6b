"""Streaming the events of files whose ownership is settled."""

from collections.abc import Iterator

from pisnap.accounting.history import LogFile, Posting
from pisnap.loading.files import packed_copies
from pisnap.records.packed import unpack
from pisnap.sources.pi.events import read_events


def read_postings(file: LogFile) -> Iterator[Posting]:
    copied = frozenset(unpack(packed_copies(file)))
    for event in read_events(file.path, file.digest.size):
        yield Posting(file, event, event.key in copied)
