"""What the two ends of a session file tell, for choosing which files to read in full."""

import os
from itertools import islice
from typing import NamedTuple

from pisnap.facts.log import Header
from pisnap.sources.pi.reader import SessionReader
from pisnap.sources.pi.roles import TELLING_TYPES, Role
from pisnap.sources.repair import time_in_fragment
from pisnap.textfiles import is_compressed, open_regular

_TAIL_BYTES = 32 * 1024
# A subagent is named before its first prompt, after a few settings at most.
_OPENING_ENTRIES = 32


class Peek(NamedTuple):
    header: Header
    first: int
    last: int
    is_subagent: bool
    is_stream: bool


def peek(path: str) -> Peek | None:
    """None if the file is not a readable session."""
    try:
        size = os.stat(path).st_size
        with open_regular(path) as file:
            reader = SessionReader(file, size)
            if (header := reader.header) is None:
                return None
            role, entries = Role(header, reader.depth), reader.entries()
            times = [header.started] if header.started else []
            for entry, at, _ in islice(entries, _OPENING_ENTRIES if header.parent else 1):
                times.append(at)
                if entry.type in TELLING_TYPES:
                    role.observe(entry, at, is_opening=True)
                elif entry.message and entry.message.role != "system":
                    break
            has_tail = not (is_compressed(path) or reader.is_stream)
            tail = _times_in_tail(path, size) if has_tail else []
            times += tail or [at for _, at, _ in entries]
    except OSError:
        return None
    first, last = min(times, default=0), max(times, default=0)
    return Peek(header, first, last, bool(role.agent and header.parent), reader.is_stream)


def _times_in_tail(path: str, size: int) -> list[int]:
    with open_regular(path) as file:
        file.seek(max(0, size - _TAIL_BYTES))
        whole_lines = file.read(_TAIL_BYTES).split(b"\n")[1:]
    return [at for line in whole_lines[-8:] if (at := time_in_fragment(line))]
