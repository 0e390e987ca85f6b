"""Telling waiting from work in a turn, from what a log says of its calls and of its duration.

No agent logs a permission prompt as such. A turn is cut into slices wherever a call is made, starts
or is answered, so that parallel calls share their time, and each slice is judged by what ends it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from enum import IntEnum
from itertools import accumulate, pairwise
from typing import Literal

from msgspec import Struct

from pisnap.facts.instants import Span
from pisnap.sources.turns import SHORTEST_PAUSE_MS

# Clocks that are read at different places in a program differ by less.
CLOCK_SLACK_MS = 2000
# Reading or editing a file takes less, hooks and formatters included.
_QUICK_MS = 30_000
# No more calls than this are compared with a slice, which keeps a huge batch quick to read.
_MOST_PARALLEL = 64


CallKind = Literal["read", "edit", "subagent", "other"]


class Asked(IntEnum):
    """Whether the user was asked something, the surest first."""

    YES = 0
    PROBABLY = 1  # unless the agent's own clock ran on
    PERHAPS = 2
    NO = 3


class CallTime(Struct, gc=False):
    at: int
    kind: CallKind = "other"
    asked: Asked = Asked.PERHAPS  # before it started
    started: int = 0  # 0 if unknown
    ended: int = 0
    is_timed: bool = False  # the agent logged for how long it ran


class _Slice(Struct, gc=False):
    start: int
    end: int
    asked: Asked
    is_timed: bool
    is_subagents: bool
    wait_ms: int

    @property
    def ms(self) -> int:
        return self.end - self.start


class Stopwatch:
    """Takes a log's finished calls turn by turn, and collects when it waited and when it worked."""

    def __init__(self) -> None:
        self.waits: list[Span] = []
        self.worked: list[Span] = []  # by a logged duration, so no silence limit applies
        self._calls: list[CallTime] = []

    def add(self, call: CallTime) -> None:
        if 0 < call.at <= call.ended:
            self._calls.append(call)

    def end_turn(self) -> None:
        """End a turn whose duration was not logged."""
        if self._calls and any(map(_is_telling, self._calls)):
            for part in self._slices():
                self._keep(part, is_believed=part.is_timed)
        self._calls = []

    def end_timed_turn(self, turn: Span, duration_ms: int, *, includes_waits: bool) -> None:
        """End a turn with its duration. What that leaves out goes to the likeliest wait."""
        elapsed = turn[1] - turn[0]
        is_plain = elapsed <= SHORTEST_PAUSE_MS and elapsed - duration_ms < CLOCK_SLACK_MS
        if is_plain and not any(map(_is_telling, self._calls)):
            self._calls = []
            return
        slices = [part for part in self._slices(*turn) if turn[0] <= part.start < turn[1]]
        for part in slices:
            if part.asked is Asked.PROBABLY and not includes_waits:
                part.wait_ms = 0
        missing = elapsed - duration_ms - sum(part.wait_ms for part in slices)
        for part in sorted(slices, key=lambda part: (part.asked, -part.ms)):
            if missing >= CLOCK_SLACK_MS:
                added = min(missing, part.ms - part.wait_ms)
                part.wait_ms, missing = part.wait_ms + added, missing - added
        for part in slices:
            self._keep(part, is_believed=part.asked is Asked.NO or not includes_waits)
        self._calls = []

    def _keep(self, part: _Slice, *, is_believed: bool) -> None:
        # A call waits before it runs. A subagent's wait ends with the run, which tells the ledger.
        if part.is_subagents:
            cut = part.end - part.wait_ms
            wait, rest = (cut, part.end), (part.start, cut)
        else:
            cut = part.start + part.wait_ms
            wait, rest = (part.start, cut), (cut, part.end)
        if part.wait_ms:
            self.waits.append(wait)
        if is_believed and rest[0] < rest[1]:
            self.worked.append(rest)

    def _slices(self, *bounds: int) -> Iterator[_Slice]:
        calls = sorted(self._calls, key=_ready_at)
        ready = [_ready_at(call) for call in calls]
        times = sorted({*bounds, *ready, *(at for call in calls for at in (call.at, call.ended))})
        running = _covered(times, [call for call in calls if call.started])
        timed = _covered(times, [call for call in calls if call.is_timed])
        for (start, end), is_running, is_timed in zip(
            pairwise(times), running, timed, strict=False
        ):
            # Calls that were held up together go on together.
            first = bisect_left(ready, end)
            last = min(bisect_right(ready, end + CLOCK_SLACK_MS), first + _MOST_PARALLEL)
            held = [call for call in calls[first:last] if call.at <= start]
            asked = Asked.NO if is_running else _asked_in(held, end - start)
            is_subagents = asked is Asked.PERHAPS and held[0].kind == "subagent"
            wait_ms = end - start if asked <= Asked.PROBABLY else 0
            yield _Slice(start, end, asked, is_timed, is_subagents, wait_ms)


def _is_telling(call: CallTime) -> bool:
    """Whether a call can show a wait or a long run. Most turns have none, and need no slices."""
    return call.asked <= Asked.PROBABLY or call.ended - call.at > CLOCK_SLACK_MS


def _ready_at(call: CallTime) -> int:
    """The first time at which a call is known to wait no longer."""
    return min(max(call.started, call.at), call.ended) if call.started else call.ended


def _covered(times: list[int], calls: list[CallTime]) -> Iterator[bool]:
    """Whether any of these calls was running, in each slice between the times."""
    changes = dict.fromkeys(times, 0)
    for call in calls:
        changes[_ready_at(call)] += 1
        changes[call.ended] -= 1
    return map(bool, accumulate(changes.values()))


def _asked_in(held: list[CallTime], ms: int) -> Asked:
    """Whether the user was asked in a slice, from the calls that started or ended after it."""
    asked = min((call.asked for call in held), default=Asked.NO)
    if asked is not Asked.PERHAPS or ms <= CLOCK_SLACK_MS:
        return asked
    # An edit runs alone, whereas the result of a read may be held back for a slower call's.
    is_quick = held[0].kind == "edit" or all(call.kind in ("read", "edit") for call in held)
    if all(call.started for call in held) or (is_quick and ms > _QUICK_MS):
        return Asked.PROBABLY
    return asked
