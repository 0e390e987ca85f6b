"""Cutting a log's steps into turns, from which work time is worked out."""

from collections.abc import Sequence, Sized
from typing import Literal

from msgspec import Struct

from pisnap.facts.instants import MINUTE_MS, Span
from pisnap.facts.intervals import overlap, subtract
from pisnap.facts.log import TURN_ENDINGS

# How a response ended. After "calls" the agent goes on, and after "failed" it may retry.
Stop = Literal["calls", "failed", "aborted", "done"]

# Shorter gaps are not kept, so this is also the least silence cap that can be configured.
SHORTEST_PAUSE_MS = MINUTE_MS

# A retry or an automatic compaction follows this soon. Any later, and the user asked for it.
_PROMPTLY_MS = 10 * MINUTE_MS
_ENDINGS = {"calls": "unfinished", "failed": "completed", "aborted": "aborted", "done": "completed"}


class _TrackedTurn(Struct, gc=False):
    first_step: int
    last_step: int
    start: int
    end: int
    is_prompted: bool
    stop: Stop = "calls"
    is_timed: bool = False


class TurnTracker:
    """Follows a log's turns. Each method describes the step that is about to be added."""

    def __init__(self, steps: Sized) -> None:
        self.gaps: list[tuple[int, int, int, bool]] = []  # rows of `Gaps`
        self._steps = steps
        self._turns: list[_TrackedTurn] = []
        self._turn: _TrackedTurn | None = None  # the one that may go on
        self._waits: list[Span] = []  # stated since the last `measure`

    @property
    def has_begun(self) -> bool:
        return bool(self._turns)

    def prompt(self, submitted: int, at: int) -> None:
        turn = self._turn
        if turn and turn.start < submitted < turn.end <= at:
            self.activity(at)  # steering: typed while the agent was still at work
        else:
            self._begin(at, is_prompted=True)

    def response(self, requested: int, at: int, stop: Stop) -> None:
        turn = self._turn
        if turn is None or at < turn.end or (turn.stop != "calls" and not self._retries(requested)):
            # Something other than a prompt woke the agent, such as a background task's notice.
            self._begin(max(requested, 0), is_prompted=False)
        self.activity(at).stop = stop

    def answer(self, duration_ms: int | None, at: int) -> None:
        """The result of a tool that asks the user. Its clock starts with the batch of calls."""
        start = self._turn.end if self._turn else at
        turn, end = self.activity(at), at
        if duration_ms is not None:
            start = max(turn.start, min(start, at - duration_ms))
            end = min(at, start + duration_ms)
        self.gaps.append((len(self._turns) - 1, start, end, True))

    def end(self, at: int, stop: Stop) -> None:
        """The log says that the turn is over."""
        if self._turn:
            self.activity(at).stop = stop

    def wait(self, start: int, end: int) -> None:
        """The log says that the agent waited for the user, perhaps before the turn's first step."""
        self._waits.append((start, end))
        if self._turn:
            self.gaps.append((len(self._turns) - 1, start, end, True))

    def measure(self, start: int, end: int) -> None:
        """The log says when a prompt ran. Its turns, such as queued follow-ups, become one."""
        turns, waits, self._waits = self._turns, self._waits, []
        row = len(turns)
        while row and _is_within(turns[row - 1], start, end):
            row -= 1
        if not (parts := turns[row:]):
            return
        turn = parts[0]
        turn.start = min(start, turn.start)
        turn.end = max(end, *(part.end for part in parts))
        turn.last_step, turn.stop, turn.is_timed = len(self._steps), parts[-1].stop, True
        del turns[row + 1 :]
        self._turn = None

        gaps = {(since, until, True) for since, until in waits}
        while self.gaps and self.gaps[-1][0] >= row:
            _, since, until, is_wait = self.gaps.pop()
            # A silence is known to be work once the prompt has started.
            gaps.add((since, until if is_wait else min(until, start), is_wait))
        self.gaps += [(row, *gap) for gap in sorted(gaps) if gap[0] < gap[1]]

    def explain(self, waits: Sequence[Span], worked: Sequence[Span]) -> None:
        """After the last step: add these waits, and take the known work out of the silences."""
        worked, waits = sorted(worked), sorted(waits)
        gaps = [
            (row, *part, is_wait)
            for row, start, end, is_wait in self.gaps
            for part in subtract((start, end), overlap(worked, (start, end)))
            if part[1] - part[0] > SHORTEST_PAUSE_MS
        ]
        for row, turn in enumerate(self._turns if waits else ()):
            gaps += [(row, *wait, True) for wait in overlap(waits, (turn.start, turn.end))]
        self.gaps = sorted(gaps, key=lambda gap: gap[0])

    def compaction(self, at: int) -> None:
        """A compaction is part of a turn only if the turn is still going."""
        turn = self._turn
        if turn and turn.stop in ("calls", "failed") and at - turn.end <= _PROMPTLY_MS:
            self.activity(at)

    def activity(self, at: int) -> _TrackedTurn:
        turn = self._turn or self._begin(at, is_prompted=False)
        turn.last_step = len(self._steps)
        if at > turn.end:
            if at - turn.end > SHORTEST_PAUSE_MS:
                self.gaps.append((len(self._turns) - 1, turn.end, at, False))
            turn.end = at
        return turn

    def rows(self) -> list[tuple[int, ...]]:
        """The rows of `Turns`."""
        endings = {stop: TURN_ENDINGS.index(ending) for stop, ending in _ENDINGS.items()}
        return [
            (
                turn.first_step,
                turn.last_step,
                turn.start,
                turn.end,
                turn.is_prompted,
                endings[turn.stop],
                turn.is_timed,
            )
            for turn in self._turns
        ]

    def _retries(self, at: int) -> bool:
        turn = self._turn
        return turn is not None and turn.stop == "failed" and at - turn.end <= _PROMPTLY_MS

    def _begin(self, start: int, *, is_prompted: bool) -> _TrackedTurn:
        step = len(self._steps)
        self._turn = _TrackedTurn(step, step, start, start, is_prompted)
        self._turns.append(self._turn)
        return self._turn


def _is_within(turn: _TrackedTurn, start: int, end: int) -> bool:
    """Whether a turn that is not yet measured ran during this time."""
    return not turn.is_timed and turn.start <= end and (turn.end > start or turn.start >= start)
