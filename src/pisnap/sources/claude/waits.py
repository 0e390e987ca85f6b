"""What Claude Code's lines tell of when a call waited for the user, and of how long a turn took."""

import re
from typing import Annotated

from msgspec import Meta, Raw, Struct

from pisnap.facts.instants import END_OF_TIME
from pisnap.sources.claude.shapes import ClaudeBlock, ClaudeLine
from pisnap.sources.lenient import NOTHING, TEXT_START, Milliseconds, Shape, decode_loosely, text_in
from pisnap.sources.stopwatch import Asked, CallKind, CallTime, Stopwatch

AGENT_TOOLS = ("Agent", "Task")

_QUESTION_TOOLS = ("AskUserQuestion", "ExitPlanMode")
_KINDS: dict[str, CallKind] = {
    **dict.fromkeys(AGENT_TOOLS, "subagent"),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edit"),
    **dict.fromkeys(("Read", "Glob", "Grep", "LS", "Skill", "EnterPlanMode"), "read"),
}
_TIMED_TOOLS = ("WebFetch", "WebSearch", "Glob")
_REFUSAL = re.compile(
    TEXT_START + rb"(?:Error: )?"
    rb"(?:The user doesn.{1,6}t want to|User rejected|Permission for this tool use was denied"
    rb"|\[Request interrupted by user)"
)

# By then a command has gone to the background, or logged progress in releases that do.
_AT_ONCE_MS = 5000
_DEFAULT_TIMEOUT_MS = 120_000

_Seconds = Annotated[float, Meta(ge=0, le=1e9)]


class _Progress(Shape):
    type: str = ""
    elapsed_time_seconds: _Seconds | None = None


class _Command(Struct):
    timeout: Milliseconds | None = None
    run_in_background: bool = False


class _Durations(Shape):
    duration_ms: Milliseconds | None = None
    duration_seconds: _Seconds | None = None


class ClaudeWaits:
    def __init__(self) -> None:
        self.watch = Stopwatch()
        self._open: dict[str | None, CallTime] = {}
        self._began = 0  # of the turn whose duration is still to come
        self._mode = ""  # of permissions, in releases that log it
        self._commands: dict[str, Raw] = {}  # the input of open calls of Bash
        self._progress_release: str | None = None  # one that logs the progress of commands

    def see_mode(self, line: ClaudeLine) -> None:
        self._mode = line.permission_mode or self._mode

    @property
    def _never_asks(self) -> bool:
        return self._mode in ("bypassPermissions", "dontAsk")

    def call(self, block: ClaudeBlock, at: int) -> None:
        call = self._open[block.id] = CallTime(at, _KINDS.get(block.name, "other"))
        if block.name in _QUESTION_TOOLS:
            call.asked = Asked.YES
        elif block.name == "Bash":
            self._commands[block.id] = block.input

    def see_start(self, line: ClaudeLine, at: int) -> None:
        """Take in a line that may say since when a call has been running."""
        call = self._open.get(line.tool_use_id if line.type == "call-started" else line.parent_call)
        if not (call and at) or call.asked is Asked.YES or call.kind == "subagent":
            return
        if line.type == "call-started":
            call.started = at
        elif not call.started:
            progress = decode_loosely(line.data, _Progress) or _Progress()
            if (seconds := progress.elapsed_time_seconds) is not None:
                call.started, call.is_timed = max(at - round(seconds * 1000), call.at), True
                if progress.type == "bash_progress":
                    self._progress_release = text_in(line.version)

    def result(self, block: ClaudeBlock, line: ClaudeLine, tool: str, at: int) -> None:
        if (call := self._open.pop(block.tool_use_id, None)) is None:
            return
        if tool in _TIMED_TOOLS and (ms := _duration_in(line)) is not None:
            call.started, call.is_timed = call.started or max(at - ms, call.at), True
        decision = line.permission_decision
        if call.asked is Asked.YES or call.kind == "subagent":
            pass  # whatever a subagent asks is in its own log
        elif decision and decision.source.startswith("user"):
            call.asked = Asked.YES if call.started else Asked.PROBABLY
        elif decision or self._never_asks:
            call.asked = Asked.NO
        elif block.is_error and _is_refusal(block, line):
            self._stop(call)
        elif tool == "Bash" and not call.started and at - call.at > _AT_ONCE_MS:
            longest_ms = self._longest_run(self._commands.get(block.tool_use_id, NOTHING), line)
            call.started = at - longest_ms if longest_ms < at - call.at else 0
        call.ended = at
        self.watch.add(call)

    def interrupt(self, at: int) -> None:
        for call in self._open.values():
            self._stop(call)
            call.ended = at
            self.watch.add(call)
        self.begin_turn(0)

    def begin_turn(self, at: int) -> None:
        self.watch.end_turn()
        self._began, self._open, self._commands = at, {}, {}

    def wake(self, at: int) -> None:
        """Begin a turn at a task's notice, unless one is under way."""
        self._began = self._began or at

    def end_turn(self, at: int, duration_ms: int) -> bool:
        """End a turn with its duration. False if the log does not show when it began."""
        is_timed = 0 < self._began <= at
        if is_timed:
            self.watch.end_timed_turn((self._began, at), duration_ms, includes_waits=False)
        self.begin_turn(0)
        return is_timed

    def _longest_run(self, given: Raw, line: ClaudeLine) -> int:
        """For how long a command that logged no progress can have run."""
        command = decode_loosely(given, _Command) or _Command()
        if command.run_in_background or self._progress_release == text_in(line.version):
            return 0
        # A setting can raise the default, so that counts only where the user is known to be asked.
        return round(command.timeout or (_DEFAULT_TIMEOUT_MS if self._mode else END_OF_TIME))

    def _stop(self, call: CallTime) -> None:
        """Take a refused or interrupted call for one that waited, unless it is seen to run."""
        if not (call.started or call.kind == "subagent" or self._never_asks):
            call.asked = min(call.asked, Asked.PROBABLY)


def _is_refusal(block: ClaudeBlock, line: ClaudeLine) -> bool:
    texts = memoryview(block.content), memoryview(line.tool_use_result)
    return (line.tool_denial_kind or "").startswith("user") or any(map(_REFUSAL.match, texts))


def _duration_in(line: ClaudeLine) -> int | None:
    told = decode_loosely(line.tool_use_result, _Durations) or _Durations()
    if told.duration_seconds is not None:
        return round(told.duration_seconds * 1000)
    return None if told.duration_ms is None else round(told.duration_ms)
