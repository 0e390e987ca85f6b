"""Streaming a session file as dated, identified entries."""

import os
from collections.abc import Iterator
from itertools import chain
from math import floor
from typing import BinaryIO

import msgspec
from xxhash import xxh3_64_intdigest

from pisnap.records.digest import Header
from pisnap.records.instants import END_OF_TIME, parse_instant
from pisnap.records.paths import normal_path
from pisnap.records.problems import Code, Problem
from pisnap.records.text import clean_name
from pisnap.sources.lenient import BAD_JSON
from pisnap.sources.pi.entries import Entry
from pisnap.sources.pi.identity import entry_key, repeat_key
from pisnap.sources.pi.repair import repair, time_in_fragment
from pisnap.textfiles import read_lines

_decode = msgspec.json.Decoder(Entry).decode
# A file with this many broken lines and no header yet is something else.
_MAX_LINES_BEFORE_HEADER = 100


class SessionReader:
    """Reads the header at once and the entries on demand, noting problems as it goes."""

    def __init__(self, file: BinaryIO, size: int | None = None) -> None:
        self.size = os.fstat(file.fileno()).st_size if size is None else size
        self.problems: list[Problem] = []
        self.line = 0
        self.header: Header | None = None
        self.initial_thinking = ""
        self._undated: list[Problem] = []
        self._lines = read_lines(file, self.size)
        self._glued_to_header: list[Entry] = []
        self._read_header()

    def entries(self) -> Iterator[tuple[Entry, int, int]]:
        """Each entry with its time and key. An undated entry's `timestamp` is None."""
        at = (self.header and self.header.started) or 0
        repeats: dict[int, int] = {}
        for entry in chain(self._glued_to_header, self._decoded()):
            stamp = entry.timestamp
            own_time = floor(stamp.timestamp() * 1000 + 0.5) if stamp else 0
            if 0 < own_time < END_OF_TIME:
                at = own_time
            elif entry.type != "title":
                entry.timestamp, own_time = None, 0
                at = parse_instant(entry.message and entry.message.timestamp) or at
                self.note(Code.UNDATED_ENTRY)
            if self._undated:
                self._date_problems(at)
            key = entry_key(entry, own_time)
            if key in repeats:
                repeats[key] += 1
                key = repeat_key(key, repeats[key])
            else:
                repeats[key] = 0
            yield entry, at, key

    def note(self, code: Code, at: int | None = None) -> None:
        """Record a problem on the current line. Without `at`, the next entry dates it."""
        last = self._undated[-1] if self._undated and at is None else None
        if last and last.code is code and (last.line or 0) + last.count == self.line:
            last.count += 1
            return
        problem = Problem(code, self.line, None if at is None else self._not_before_header(at))
        self.problems.append(problem)
        if at is None:
            self._undated.append(problem)

    def _decoded(self) -> Iterator[Entry]:
        for line in self._lines:
            self.line += 1
            try:
                entry = _decode(line)
            except BAD_JSON:
                yield from self._repaired(line)
                continue
            if entry.type:
                yield entry
            else:
                self.note(Code.UNREADABLE_LINE)

    def _repaired(self, line: bytes) -> list[Entry]:
        entries, codes = repair(line)
        for code in codes:
            self.note(code, time_in_fragment(line) if code is Code.UNREADABLE_LINE else None)
        return entries

    def _date_problems(self, at: int) -> None:
        for problem in self._undated:
            problem.at = self._not_before_header(at)
        self._undated.clear()

    def _not_before_header(self, at: int) -> int:
        # A fork repeats its parent's flaws, and must not add them to a period that has closed.
        return max(at, (self.header and self.header.started) or 0)

    def _read_header(self) -> None:
        times = []
        for line in self._lines:
            self.line += 1
            times.append(time_in_fragment(line))
            try:
                entries = [_decode(line)]
            except BAD_JSON:
                entries = self._repaired(line)
            # oh-my-pi puts a title above the header.
            entries = [entry for entry in entries if entry.type != "title"]
            if entries and entries[0].type == "session":
                self._accept_header(entries[0])
                self._glued_to_header = entries[1:]
                return
            if entries or self.line >= _MAX_LINES_BEFORE_HEADER:
                self.note(Code.FOREIGN_FILE)
                break
        code = Code.FOREIGN_FILE if self.problems else Code.EMPTY_FILE
        known = (
            [at for at in chain(times, map(time_in_fragment, self._lines)) if at]
            if any(times)
            else []
        )
        self.problems = [Problem(code, at=min(known, default=None), until=max(known, default=None))]

    def _accept_header(self, entry: Entry) -> None:
        started = parse_instant(entry.timestamp and entry.timestamp.isoformat())
        if not (entry.id and entry.cwd and started):
            self.note(Code.INVALID_HEADER)
        stand_in = f"unknown-{xxh3_64_intdigest(f'{entry.cwd}{started}'.encode()):016x}"
        self.header = Header(
            id=clean_name(entry.id or "") or stand_in,
            cwd=normal_path(entry.cwd or ""),
            started=started,
            parent=entry.parent_session or entry.branched_from,
            version=min(max(entry.version, 1), 1000),
        )
        self.initial_thinking = entry.thinking_level or ""
