"""Streaming a session file as dated, identified entries."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from math import floor
from operator import length_hint
from typing import BinaryIO

import msgspec
from xxhash import xxh3_64_intdigest

from pisnap.facts.instants import END_OF_TIME, parse_instant
from pisnap.facts.log import Header
from pisnap.facts.paths import normal_path
from pisnap.facts.problems import Code, Problem
from pisnap.facts.text import clean_name
from pisnap.sources.lenient import BAD_JSON, text_in
from pisnap.sources.pi.entries import AnyObject, Entry
from pisnap.sources.pi.identity import entry_keys, repeat_key
from pisnap.sources.pi.relatives import events, prime
from pisnap.sources.repair import repair, time_in_fragment
from pisnap.textfiles import BROKEN_OFF, read_log_batches

Keyed = tuple[Entry, int, int]

_decode = msgspec.json.Decoder(Entry).decode
_decode_any_object = msgspec.json.Decoder(AnyObject).decode
# Content blocks begin with "type" too, so only known kinds of entry are looked for.
_ENTRY_START = re.compile(
    r'\{\s*"type"\s*:\s*"(?:session|message|usage|model_usage|compaction|branch_summary'
    r'|model_change|thinking_level_change|session_info|label|context_edit|custom|custom_message)"'
)
# A file with this many broken lines and no header yet is something else.
_MAX_LINES_BEFORE_HEADER = 100
# One odd entry slows down at most this many.
_FEW_ENTRIES = 64


class SessionReader:
    """Reads the header at once and the entries on demand, noting problems as it goes."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self.problems: list[Problem] = []
        self.header: Header | None = None
        self.initial_thinking = ""
        self.first_title = ""  # oh-my-pi's, in the header
        self.latest_title = ""  # oh-my-pi's, above the header
        self.depth: int | None = None  # Prime Agent's: how many launchers are above this log
        self.is_stream = False  # it holds events, as far as it has been read
        self._undated: list[Problem] = []
        self._batches = read_log_batches(file, size)
        self._rest_of_batch: Iterator[bytes] = iter(())
        self._glued_to_header: list[Entry] = []
        self._lines_read = 0
        self._untaken: Iterator[Entry] = iter(())  # of the lines read
        self._keys: set[int] = set()
        self._repeats: defaultdict[int, int] = defaultdict(int)
        self._read_header()
        self._at = self._not_before_header(0)

    @property
    def line(self) -> int:
        """The line of the entry last taken. `zip` draws on `_untaken` only as it is asked."""
        return self._lines_read - length_hint(self._untaken)

    def entries(self) -> Iterator[Keyed]:
        """Each entry with its time and key. An undated entry's `timestamp` is None."""
        return chain.from_iterable(self._keyed_batches())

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

    def _keyed_batches(self) -> Iterator[Iterable[Keyed]]:
        yield self._one_by_one(self._glued_to_header)
        batches = chain([list(self._rest_of_batch)], self._batches)
        for entries, flawed_line in _decoded(batches):
            yield from self._whole_lines(entries)
            entries.clear()  # the next run is decoded into the same memory, while that is warm
            if flawed_line is not None:
                self._lines_read += 1
                yield self._one_by_one(self._repaired(flawed_line))

    def _whole_lines(self, entries: list[Entry]) -> Iterator[Iterable[Keyed]]:
        if flawless := self._all_at_once(entries):
            yield flawless
        elif len(entries) > _FEW_ENTRIES:
            for start in range(0, len(entries), _FEW_ENTRIES):
                yield from self._whole_lines(entries[start : start + _FEW_ENTRIES])
        else:
            for entry in entries:
                self._lines_read += 1
                yield self._one_by_one([entry])

    def _all_at_once(self, entries: list[Entry]) -> Iterable[Keyed] | None:
        """Date and key a batch in one go; None unless all its entries are dated and distinct."""
        if self._undated or self.is_stream or not entries:
            return None
        times = _own_times(entries)
        keys = entry_keys(entries, times, self.depth is None)
        if not (min(times) > 0 and max(times) < END_OF_TIME and self._add_if_all_new(keys)):
            return None
        self._lines_read += len(entries)
        self._at, self._untaken = times[-1], iter(entries)
        return zip(self._untaken, times, keys, strict=True)

    def _add_if_all_new(self, keys: list[int]) -> bool:
        known, expected = self._keys, len(self._keys) + len(keys)
        if known.isdisjoint(keys):
            known.update(keys)
            if len(known) == expected:
                return True
            known.difference_update(keys)
        return False

    def _one_by_one(self, entries: list[Entry]) -> Iterator[Keyed]:
        self.is_stream = self.is_stream or any(map(events.is_event, entries))
        if self.is_stream:
            entries = [one for event in entries for one in events.entries_in(event, self._at)]
        for entry, own_time in zip(entries, _own_times(entries), strict=True):
            if 0 < own_time < END_OF_TIME:
                self._at = own_time
            elif entry.type != "title":
                entry.timestamp, own_time = None, 0
                self._at = parse_instant(entry.message and entry.message.timestamp) or self._at
                self.note(Code.UNDATED_ENTRY)
            self._date_problems(self._at)
            [key] = entry_keys([entry], [own_time], self.depth is None)
            if key in self._keys:
                self._repeats[key] += 1
                key = repeat_key(key, self._repeats[key])
            self._keys.add(key)
            yield entry, self._at, key

    def _repaired(self, line: bytes) -> list[Entry]:
        entries, codes = repair(line, Entry, _ENTRY_START)
        if self.is_stream and entries and not any(map(events.is_wanted, entries)):
            codes = [code for code in codes if code is Code.UNREADABLE_LINE]
        for code in codes:
            if code is Code.BROKEN_COMPRESSION:  # no entry will follow to date it
                self.note(code, self._at)
            else:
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
        lines = self._single_lines()
        for line in lines:
            if line is BROKEN_OFF:
                detail = "it is compressed, and torn or corrupt"
                self.problems = [Problem(Code.UNREADABLE_FILE, detail=detail)]
                return
            self._lines_read += 1
            times.append(time_in_fragment(line))
            try:
                entries: list[Entry] = [_decode_any_object(line)]
            except BAD_JSON:
                entries = self._repaired(line)
            # oh-my-pi puts a title above the header.
            if entries and entries[0].type == "title":
                self.latest_title = text_in(entries[0].title)
            entries = [entry for entry in entries if entry.type != "title"]
            if entries and entries[0].type == "session":
                self._accept_header(entries[0])
                self._glued_to_header = entries[1:]
                return
            if entries or self.line >= _MAX_LINES_BEFORE_HEADER:
                self.note(Code.FOREIGN_FILE)
                break
        code = Code.FOREIGN_FILE if self.problems else Code.EMPTY_FILE
        times += map(time_in_fragment, lines) if any(times) else ()
        known = [at for at in times if at]
        self.problems = [Problem(code, at=min(known, default=None), until=max(known, default=None))]

    def _single_lines(self) -> Iterator[bytes]:
        for batch in self._batches:
            self._rest_of_batch = iter(batch)
            yield from self._rest_of_batch

    def _accept_header(self, entry: Entry) -> None:
        started = parse_instant(entry.timestamp and entry.timestamp.isoformat())
        if not (entry.id and entry.cwd and started):
            self.note(Code.INVALID_HEADER)
        stand_in = f"unknown-{xxh3_64_intdigest(f'{entry.cwd}{started}'.encode()):016x}"
        parent, version = entry.parent_session or entry.branched_from, min(entry.version, 1000)
        self.header = Header(
            id=clean_name(entry.id or "") or stand_in,
            cwd=normal_path(entry.cwd or ""),
            started=started,
            # Version 1 wrote its header after its first entries.
            born=(started or 0) if parent or version > 1 else 0,
            parent=parent,
            version=max(version, 1),
        )
        self.initial_thinking = entry.thinking_level or ""
        self.first_title, self.depth = text_in(entry.title), prime.depth_of(entry)


def _decoded(batches: Iterable[list[bytes]]) -> Iterator[tuple[list[Entry], bytes | None]]:
    """Runs of lines that hold one entry each, with the line that ended the run, if any did."""
    for lines in batches:
        entries: list[Entry] = []
        for line in lines:
            try:
                entries.append(_decode(line))
            except BAD_JSON:
                yield entries, line
                entries = []
        lines.clear()  # the next batch is read into the same memory
        yield entries, None


def _own_times(entries: list[Entry]) -> list[int]:
    """The time that each entry states, or 0."""
    return [
        0 if entry.timestamp is None else floor(entry.timestamp.timestamp() * 1e3 + 0.5)
        for entry in entries
    ]
