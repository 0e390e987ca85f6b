"""Streaming a session file as entries, each with its time and the key that identifies it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

import msgspec
from xxhash import xxh3_64_intdigest

from pisnap.facts.instants import END_OF_TIME, parse_instant
from pisnap.facts.log import PAID, Header
from pisnap.facts.paths import normal_path
from pisnap.facts.problems import Code, Problem
from pisnap.facts.text import clean_name
from pisnap.sources.lenient import BAD_JSON, text_in
from pisnap.sources.lines import OPENING_LINES, LineReader, stated_times, time_in_fragment
from pisnap.sources.pi.entries import AnyObject, Entry, PiUsage
from pisnap.sources.pi.relatives import events, prime
from pisnap.sources.transcript import key_of
from pisnap.textfiles import BROKEN_OFF

Keyed = tuple[Entry, int, int]

_decode_any_object = msgspec.json.Decoder(AnyObject).decode
# Content blocks begin with "type" too, so only known kinds of entry are looked for.
_ENTRY_START = re.compile(
    r'\{\s*"type"\s*:\s*"(?:session|message|usage|model_usage|compaction|branch_summary'
    r'|model_change|thinking_level_change|session_info|label|context_edit|custom|custom_message)"'
)
# One odd entry slows down at most this many.
_FEW_ENTRIES = 64

_encoder = msgspec.msgpack.Encoder()
_UNPAID = 2**64 - 1 - PAID


class SessionReader(LineReader[Entry]):
    """Reads the header at once, and gives the entries their keys, a whole batch at a time."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        super().__init__(file, size, Entry, _ENTRY_START)
        self.header: Header | None = None
        self.initial_thinking = ""
        self.first_title = ""  # oh-my-pi's, in the header
        self.latest_title = ""  # oh-my-pi's, above the header
        self.depth: int | None = None  # Prime Agent's: how many launchers are above this log
        self.is_stream = False  # it holds events, as far as it has been read
        self._undated: list[Problem] = []
        self._glued_to_header: list[Entry] = []
        self._keys: set[int] = set()
        self._repeats: defaultdict[int, int] = defaultdict(int)
        self._read_header()
        self.latest = self._not_before_header(0)

    def entries(self) -> Iterator[Keyed]:
        """Each entry with its time and key. An undated entry's `timestamp` is None."""
        return chain.from_iterable(self._keyed_batches())

    def note(self, code: Code, at: int | None = None) -> None:
        """Record a problem on the current line. Without `at`, the next entry dates it."""
        if at is None and self._extend_last(self._undated, code):
            return
        problem = Problem(code, self.line, None if at is None else self._not_before_header(at))
        self.problems.append(problem)
        if at is None:
            self._undated.append(problem)

    def _keyed_batches(self) -> Iterator[Iterable[Keyed]]:
        yield self._one_by_one(self._glued_to_header)
        for entries, are_whole_lines in self._runs():
            if are_whole_lines:
                yield from self._whole_lines(entries)
            else:
                yield self._one_by_one(entries)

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
        times = stated_times(entries)
        keys = _entry_keys(entries, times, self.depth is None)
        if not (min(times) > 0 and max(times) < END_OF_TIME and self._add_if_all_new(keys)):
            return None
        self._lines_read += len(entries)
        self.latest, self._untaken = times[-1], iter(entries)
        # `zip` draws on `_untaken` only as it is asked, which keeps `line` right.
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
            entries = [
                entry for event in entries for entry in events.entries_in(event, self.latest)
            ]
        for entry, own_time in zip(entries, stated_times(entries), strict=True):
            if 0 < own_time < END_OF_TIME:
                self.latest = own_time
            elif entry.type != "title":
                entry.timestamp, own_time = None, 0
                self.latest = (
                    parse_instant(entry.message and entry.message.timestamp) or self.latest
                )
                self.note(Code.UNDATED_ENTRY)
            self._date_problems(self.latest)
            [key] = _entry_keys([entry], [own_time], self.depth is None)
            if key in self._keys:  # it looks like an earlier entry
                self._repeats[key] += 1
                key = key_of(key, self._repeats[key], is_paid=bool(key & PAID))
            self._keys.add(key)
            yield entry, self.latest, key

    def _note_damage(self, codes: list[Code], entries: list[Entry], at: int | None) -> None:
        if self.is_stream and entries and not any(map(events.is_wanted, entries)):
            codes = [code for code in codes if code is Code.UNREADABLE_LINE]
        for code in codes:
            if code is Code.BROKEN_COMPRESSION:  # no entry will follow to date it
                self.note(code, self.latest)
            else:
                self.note(code, at if code is Code.UNREADABLE_LINE else None)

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
            if entries or self.line >= OPENING_LINES:
                self.note(Code.FOREIGN_FILE)
                break
        code = Code.FOREIGN_FILE if self.problems else Code.EMPTY_FILE
        times += map(time_in_fragment, lines) if any(times) else ()
        known = [at for at in times if at]
        self.problems = [Problem(code, at=min(known, default=None), until=max(known, default=None))]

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


def _entry_keys(entries: list[Entry], times: list[int], with_counts: bool) -> list[int]:
    """A 64-bit key for each entry, the same in every copy, with PAID set if it shows any usage.

    Entry ids will not do: version 1 has none and migration invents them. Nor will a hash of the
    line, as forks re-link parents and may strip thinking. What survives every kind of copy is the
    time, the model, the provider's ids and the token counts. Those counts are left out for a
    program that changes them in its copies. No private text goes into a key.

    Archives store keys, so the fields of a key, and their order, must never change.
    """
    keys = []
    pack, packed = _encoder.encode_into, bytearray()
    fields: tuple[object, ...]  # each kind of entry has its own length
    for entry, at in zip(entries, times, strict=True):
        message = entry.message
        if message is None:
            usage = entry.usage
            fields = entry.type, at, entry.provider, entry.model, entry.custom_type
        else:
            usage = message.usage
            call = message.response_id or message.tool_call_id
            fields = at, message.role, message.timestamp, message.provider, message.model, call
        if usage is not None and (usage.output or _shows_anything(usage)):
            counted = fields, usage.input, usage.output, usage.cache_read, usage.cache_write
            pack(counted if with_counts else fields, packed)
            keys.append(xxh3_64_intdigest(packed) | PAID)
        else:
            pack(fields, packed)
            keys.append(xxh3_64_intdigest(packed) & _UNPAID)
    return keys


def _shows_anything(usage: PiUsage) -> bool:
    counts = usage.input, usage.output, usage.cache_read, usage.cache_write
    return any(counts) or bool(usage.cost and usage.cost.total)
