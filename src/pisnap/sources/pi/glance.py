"""What the two ends of a session file tell, for choosing which files to read in full."""

from itertools import islice
from typing import BinaryIO, NamedTuple

from pisnap.facts.log import Header
from pisnap.sources.pi.reader import SessionReader
from pisnap.sources.pi.repair import time_in_fragment
from pisnap.textfiles import open_regular

_TAIL_BYTES = 32 * 1024


class Glance(NamedTuple):
    header: Header
    first: int
    last: int


def glance(path: str) -> Glance | None:
    """None if the file is not a readable session."""
    try:
        with open_regular(path) as file:
            reader = SessionReader(file)
            if reader.header is None:
                return None
            times = [reader.header.started] if reader.header.started else []
            times += [at for _, at, _ in islice(reader.entries(), 1)]
            times += _times_in_tail(file, reader.size) or _all_times(file)
    except OSError:
        return None
    return Glance(reader.header, min(times, default=0), max(times, default=0))


def _times_in_tail(file: BinaryIO, size: int) -> list[int]:
    file.seek(max(0, size - _TAIL_BYTES))
    whole_lines = file.read(_TAIL_BYTES).split(b"\n")[1:]
    return [at for line in whole_lines[-8:] if (at := time_in_fragment(line))]


def _all_times(file: BinaryIO) -> list[int]:
    file.seek(0)
    return [at for _, at, _ in SessionReader(file).entries()]
