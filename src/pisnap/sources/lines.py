"""Streaming a log whose every line stands by itself, noting damage as it goes."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain, islice
from math import floor
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct

from pisnap.facts.instants import END_OF_TIME
from pisnap.facts.problems import Code, Problem
from pisnap.sources.lenient import BAD_JSON
from pisnap.sources.repair import repair, time_in_fragment
from pisnap.sources.side_files import decode_record
from pisnap.textfiles import open_regular, read_log_batches

Count = Annotated[int, Meta(ge=0, le=10**12)]

# A file that has not said what it is after this many lines is something else.
OPENING_LINES = 100

_FIELD_FAULTS = (Code.INVALID_FIELD, Code.INVALID_USAGE)


class Dated(Struct, gc=False):
    type: str = ""
    timestamp: Annotated[datetime, Meta(tz=True)] | None = None


L = TypeVar("L", bound=Dated)


class Lines(Generic[L]):
    def __init__(self, shape: type[L], start: re.Pattern[str], is_read: Callable[[L], bool]):
        """Only lines that `is_read` accepts must fit `shape`; an agent may add any others."""
        self.problems: list[Problem] = []
        self.number = 0
        self.latest = 0  # the time of the last line that had one
        self._shape, self._start, self._is_read = shape, start, is_read

    def of(self, path: str, size: int) -> Iterator[tuple[L, int]]:
        """Each line with its time, which is 0 if it has none."""
        decode = msgspec.json.Decoder(self._shape).decode
        with open_regular(path) as file:
            for batch in read_log_batches(file, size):
                for data in batch:
                    self.number += 1
                    try:
                        lines = [decode(data)]
                    except BAD_JSON:
                        lines = self._repaired(data)
                    for line in lines:
                        at = floor(line.timestamp.timestamp() * 1e3 + 0.5) if line.timestamp else 0
                        if 0 < at < END_OF_TIME:
                            self.latest = at
                            yield line, at
                        else:
                            yield line, 0

    def dated(self, at: int) -> int:
        """The time of a line that needs one: its own, or else its neighbour's."""
        if not at:
            self.note(Code.UNDATED_ENTRY)
        return at or self.latest

    def note(self, code: Code, at: int | None = None) -> None:
        """Record a problem on the current line."""
        last = self.problems[-1] if self.problems else None
        if last and last.code is code and (last.line or 0) + last.count == self.number and not at:
            last.count += 1
        else:
            self.problems.append(Problem(code, self.number, at or self.latest or None))

    def _repaired(self, data: bytes) -> list[L]:
        lines, codes = repair(data, self._shape, self._start)
        for code in codes:
            if code not in _FIELD_FAULTS or any(map(self._is_read, lines)):
                self.note(code, time_in_fragment(data))
        return lines


def opening_lines(path: str) -> Iterator[dict[str, Any]]:
    """The JSON objects that a file starts with, for telling whose it is."""
    with suppress(OSError), open_regular(path) as file:
        lines = chain.from_iterable(read_log_batches(file, os.fstat(file.fileno()).st_size))
        for line in islice(lines, OPENING_LINES):
            yield decode_record(line, dict[str, Any]) or {}
