"""Reading a log of JSON lines, recovering what damaged lines hold and locating the damage."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain, islice
from math import floor
from operator import length_hint
from typing import Annotated, Any, BinaryIO, Generic

import msgspec
from msgspec import Meta, Struct

from pisnap.facts.instants import END_OF_TIME, parse_instant, to_iso
from pisnap.facts.problems import Code, Problem
from pisnap.sources.lenient import BAD_JSON, S, decode_record, forgiving_json, salvage, strict_json
from pisnap.textfiles import BROKEN_OFF, OVERSIZED, open_regular, read_log_batches

# A file that has not said what it is after this many lines is something else.
OPENING_LINES = 100

_FIELD_FAULTS = (Code.INVALID_FIELD, Code.INVALID_USAGE)
_TIMESTAMP = re.compile(rb'"timestamp"\s*:\s*"([^"]{10,40})"')
# Each failed attempt may scan the rest of the line, so their number is bounded.
_MAX_FRAGMENTS = 16
# Editors and crashes leave these around a line: white space, NULs, a byte-order mark, Ctrl-Z.
_PADDING = " \t\r\n\0\ufeff\x1a"
_GAP = re.compile(f"[{_PADDING}]+")


class DatedLine(Struct, gc=False):
    """The fields that the shape of every line has."""

    type: str = ""
    timestamp: Annotated[datetime, Meta(tz=True)] | None = None


class LineReader(Generic[S]):
    """Streams a log as entries of one shape, which has the fields of `DatedLine`."""

    def __init__(
        self,
        file: BinaryIO,
        size: int,
        shape: type[S],
        start: re.Pattern[str],
        is_read: Callable[[S], bool] = lambda entry: True,
    ) -> None:
        """`start` finds the beginning of an entry that follows a torn one on the same line.

        Only entries that `is_read` accepts must fit `shape`; an agent may add any others.
        """
        self.problems: list[Problem] = []
        self.latest = 0  # the time of the last entry that had one
        self._shape, self._start, self._is_read = shape, start, is_read
        self._batches = read_log_batches(file, size)
        self._rest_of_batch: Iterator[bytes] = iter(())
        self._lines_read = 0
        self._untaken: Iterator[S] = iter(())  # of the lines read, if they were counted at once

    @property
    def line(self) -> int:
        """The number of the line whose entry was taken last."""
        return self._lines_read - length_hint(self._untaken)

    def __iter__(self) -> Iterator[tuple[S, int]]:
        """Each entry with its time, which is 0 if it has none."""
        for entries, are_whole_lines in self._runs():
            for entry, at in zip(entries, stated_times(entries), strict=True):
                self._lines_read += are_whole_lines
                if 0 < at < END_OF_TIME:
                    self.latest = at
                    yield entry, at
                else:
                    yield entry, 0

    def dated(self, at: int) -> int:
        """The time of an entry that needs one: its own, or else its neighbour's."""
        if not at:
            self.note(Code.UNDATED_ENTRY)
        return at or self.latest

    def note(self, code: Code, at: int | None = None) -> None:
        """Record a problem on the current line. Without `at`, the entry before it dates it."""
        if at or not self._extend_last(self.problems, code):
            self.problems.append(Problem(code, self.line, at or self.latest or None))

    def _extend_last(self, problems: list[Problem], code: Code) -> bool:
        """Count this line into the last problem, if that is the same fault on the line before."""
        last = problems[-1] if problems else None
        if last and last.code is code and (last.line or 0) + last.count == self.line:
            last.count += 1
            return True
        return False

    def _single_lines(self) -> Iterator[bytes]:
        """Lines as they are, for finding a header. `_runs` goes on from the last one taken."""
        for batch in self._batches:
            self._rest_of_batch = iter(batch)
            yield from self._rest_of_batch

    def _runs(self) -> Iterator[tuple[list[S], bool]]:
        """Runs of whole lines (True), which the caller counts, and damaged lines' entries."""
        decode = msgspec.json.Decoder(self._shape).decode
        for lines in chain([list(self._rest_of_batch)], self._batches):
            entries: list[S] = []
            for data in lines:
                try:
                    entries.append(decode(data))
                except BAD_JSON:
                    yield entries, True
                    entries = []
                    self._lines_read += 1
                    yield self._repaired(data), False
            lines.clear()  # the next batch is read into the same memory, while that is warm
            yield entries, True
            entries.clear()

    def _repaired(self, data: bytes) -> list[S]:
        entries, codes = _repair(data, self._shape, self._start)
        self._note_damage(codes, entries, time_in_fragment(data))
        return entries

    def _note_damage(self, codes: list[Code], entries: list[S], at: int | None) -> None:
        for code in codes:
            if code not in _FIELD_FAULTS or any(map(self._is_read, entries)):
                self.note(code, at)


def stated_times(entries: Sequence[Any]) -> list[int]:
    """The time that each entry states, or 0."""
    return [
        0 if entry.timestamp is None else floor(entry.timestamp.timestamp() * 1e3 + 0.5)
        for entry in entries
    ]


def time_of(entry: DatedLine) -> int:
    """The time that one entry states, or 0 if it has none that can be."""
    [at] = stated_times([entry])
    return at if 0 < at < END_OF_TIME else 0


def opening_lines(path: str) -> Iterator[dict[str, Any]]:
    """The JSON objects that a file starts with, for telling whose it is."""
    with suppress(OSError), open_regular(path) as file:
        lines = chain.from_iterable(read_log_batches(file, os.fstat(file.fileno()).st_size))
        for line in islice(lines, OPENING_LINES):
            yield decode_record(line, dict[str, Any]) or {}


def _repair(line: bytes, shape: type[S], start: re.Pattern[str]) -> tuple[list[S], list[Code]]:
    """The slow path: every whole entry in a line that the decoder refused, and what is wrong."""
    if line is OVERSIZED:
        return [], [Code.OVERSIZED_LINE]
    if line is BROKEN_OFF:
        return [], [Code.BROKEN_COMPRESSION]
    text = line.decode("utf-8", "replace")
    if not text.strip(_PADDING):
        # A run of NULs is what a crash leaves where data was lost.
        return [], [Code.UNREADABLE_LINE] if "\0" in text else []
    objects, is_torn = _whole_objects(text.strip(_PADDING), start)
    entries: list[S] = []
    faults: list[str] = []
    for fields in objects:
        at = parse_instant(fields.get("timestamp"))
        fields["timestamp"] = None if at is None else to_iso(at)
        try:
            entries.append(salvage(strict_json(fields), shape, faults))
        except BAD_JSON:
            is_torn = True
    codes = {Code.INVALID_USAGE if "usage" in path else Code.INVALID_FIELD for path in faults}
    if is_torn:
        codes.add(Code.UNREADABLE_LINE)
    if len(entries) + is_torn > 1:
        codes.add(Code.RECOVERED_LINE)
    return entries, sorted(codes)


def time_in_fragment(line: bytes) -> int | None:
    """When a torn line was written, if enough of it is left to tell."""
    found = _TIMESTAMP.search(line)
    return parse_instant(found[1].decode("ascii", "replace")) if found else None


def _whole_objects(text: str, start: re.Pattern[str]) -> tuple[list[dict[str, Any]], bool]:
    """The entries in `text`, and whether anything else was there."""
    objects = []
    fragments = position = 0
    while position < len(text) and fragments < _MAX_FRAGMENTS:
        try:
            value, end = forgiving_json.raw_decode(text, position)
        except BAD_JSON:
            value, end = None, position
        if isinstance(value, dict) and isinstance(value.get("type"), str) and value["type"]:
            objects.append(value)
            position = gap.end() if (gap := _GAP.match(text, end)) else end
            continue
        fragments += 1
        following = start.search(text, max(end, position + 1))
        position = following.start() if following else len(text)
    return objects, fragments > 0
