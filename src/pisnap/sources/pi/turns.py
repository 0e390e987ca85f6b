"""Following when the agent was busy, for sessions that have no work log."""

from pisnap.records.digest import Turn
from pisnap.records.instants import MINUTE_MS

# Shorter gaps are not kept, so this is also the least silence cap that can be configured.
SHORTEST_PAUSE_MS = MINUTE_MS

# A retry or an automatic compaction follows this soon. Any later, and the user asked for it.
_PROMPTLY_MS = 10 * MINUTE_MS


class TurnTracker:
    """Cuts a file's entries into turns, adding each to the list of the part it belongs to."""

    def __init__(self) -> None:
        self._turn: Turn | None = None
        self._home: list[Turn] | None = None

    def prompt(self, home: list[Turn], submitted: int, at: int) -> None:
        turn = self._turn
        if turn and home is self._home and turn.start < submitted < turn.end <= at:
            self.activity(home, at)  # steering: typed while the agent was still at work
        else:
            self._begin(home, at, prompted=True)

    def response(self, home: list[Turn], requested: int, at: int, stop_reason: str) -> None:
        turn = self._turn
        if (
            turn is not None
            and turn.stop_reason == stop_reason == "toolUse"
            and home is self._home
            and 0 <= at - turn.end <= SHORTEST_PAUSE_MS
        ):
            turn.end = at  # one more step of a tool loop, as most responses are
            return
        if (
            turn is None
            or at < turn.end
            or (turn.stop_reason != "toolUse" and not self._is_going(requested))
        ):
            # Something other than a prompt woke the agent, such as a background task's notice.
            self._begin(home, requested, prompted=False)
        self.activity(home, at).stop_reason = stop_reason

    def wait(self, home: list[Turn], duration_ms: int | None, at: int) -> None:
        """The result of a tool that asks the user. Its clock starts with the batch of calls."""
        asked = self._turn.end if self._turn else at
        turn = self.activity(home, at)
        if duration_ms is None:
            turn.waits.append((asked, at))
        else:
            start = max(turn.start, min(asked, at - duration_ms))
            turn.waits.append((start, min(at, start + duration_ms)))

    def summary(self, home: list[Turn], at: int) -> None:
        """A compaction is part of a turn only if the turn is still going."""
        if self._turn and self._is_going(at) and at - self._turn.end <= _PROMPTLY_MS:
            self.activity(home, at)

    def activity(self, home: list[Turn], at: int) -> Turn:
        turn = self._turn
        if turn is None or home is not self._home:
            turn = self._begin(home, min(turn.end, at) if turn else at, prompted=False)
        if at > turn.end:
            if at - turn.end > SHORTEST_PAUSE_MS:
                turn.pauses.append((turn.end, at))
            turn.end = at
        return turn

    def _is_going(self, at: int) -> bool:
        turn = self._turn
        if turn and turn.stop_reason == "error":
            return at - turn.end <= _PROMPTLY_MS
        return turn is not None and turn.stop_reason in ("", "toolUse")

    def _begin(self, home: list[Turn], start: int, *, prompted: bool) -> Turn:
        self._turn, self._home = Turn(start, start, prompted, "", [], []), home
        home.append(self._turn)
        return self._turn
