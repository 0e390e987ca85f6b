"""What Codex's lines tell of when a call waited for the user, and of how long a turn took."""

import re

from msgspec import Struct

from pisnap.sources.codex import tools
from pisnap.sources.codex.shapes import CodexItem, Payload
from pisnap.sources.lenient import TEXT_START, Count, decode_record, text_in
from pisnap.sources.stopwatch import Asked, CallTime, Stopwatch

_QUESTION_TOOLS = ("request_user_input", "request_permissions")
_EDITS = ("apply_patch", "FileChange")
_END_EVENTS = ("exec_command_end", "mcp_tool_call_end")
_TURN_ENDS = ("task_complete", "turn_aborted")
_KINDS = {*tools.CALLS, *tools.OUTPUTS, *_END_EVENTS, *_TURN_ENDS, "item_completed", "turn_context"}
_ESCALATION = re.compile(rb'require_escalated|with_escalated_permissions\\":\s*true')
_REFUSAL = re.compile(
    TEXT_START + rb"(?:(?:exec command |patch )?rejected by user|user (?:rejected|cancelled) MCP"
    rb"|exec_command failed.{0,4000}?Rejected\(.{1,8}rejected by user)"
)
_ABORT = re.compile(TEXT_START + rb"(?:Wall time: [\d.]+ seconds\\n)?aborted")
# Without its colon, the line is a script's, whose time includes the approvals within it.
_WALL_TIME = re.compile(rb'(?:"|\\n)Wall time: (\d{1,9}(?:\.\d{1,9})?) seconds\\n|\\nOutput:')
_JSON_TIME = re.compile(rb'\\"duration_seconds\\":\s*(\d{1,9}(?:\.\d{1,9})?)\}\}"$')


class _Duration(Struct):
    secs: Count
    nanos: Count = 0


class CodexWaits:
    def __init__(self) -> None:
        self.watch = Stopwatch()
        self._open: dict[str | None, CallTime] = {}
        self._escalated: set[str | None] = set()  # the calls that ask to leave the sandbox
        self._began = 0
        self._policy: str | None = None  # of approvals; empty for one with rules of its own

    def begin_turn(self, at: int) -> None:
        self.watch.end_turn()
        self._began, self._open, self._escalated = at, {}, set()

    def take(self, kind: str, payload: Payload, at: int) -> None:
        if kind not in _KINDS:
            return
        if kind in tools.CALLS:
            self._call(payload, at)
        elif kind in tools.OUTPUTS:
            self._output(payload.call_id, bytes(payload.output), at)
        elif kind == "item_completed" and payload.item and payload.item.type in tools.NESTED:
            self._item(payload.item, decode_record(bytes(payload.started_at_ms), int) or 0, at)
        elif kind in _END_EVENTS and (call := self._open.get(payload.call_id)):
            _see_end(call, payload, at)
        elif kind == "turn_context" and bytes(payload.approval_policy):
            self._policy = text_in(payload.approval_policy)
        elif kind in _TURN_ENDS:
            self._end_turn(payload, at)

    def _call(self, payload: Payload, at: int) -> None:
        call = self._open[payload.call_id] = self._new_call(payload.name, at)
        if payload.name in _QUESTION_TOOLS:
            call.asked = Asked.YES
        elif _ESCALATION.search(memoryview(payload.arguments or payload.input)):
            self._escalated.add(payload.call_id)

    def _new_call(self, name: str | None, at: int) -> CallTime:
        asked = Asked.NO if self._policy == "never" else Asked.PERHAPS
        return CallTime(at, "edit" if name in _EDITS else "other", asked)

    def _item(self, item: CodexItem, announced: int, at: int) -> None:
        """Take in the end of a command or edit. A script's is announced before its approval."""
        if call := self._open.get(item.id):
            _see_end(call, item, at)
        elif any(script.at <= announced for script in self._open.values()):
            call = self._new_call(item.type, announced)
            _see_end(call, item, at)
            self.watch.add(call)

    def _output(self, id: str | None, output: bytes, at: int) -> None:
        if (call := self._open.pop(id, None)) is None:
            return
        call.ended = call.ended or at
        if call.started or call.asked is Asked.YES:
            pass
        elif _REFUSAL.match(output) and call.asked is Asked.PERHAPS:
            call.asked = Asked.YES
        elif _ABORT.match(output):  # its time includes the wait
            self._abort(id, call)
        elif (ms := _duration_in(output)) is not None:
            call.started, call.is_timed = max(call.ended - ms, call.at), True
        elif self._policy is None and call.kind == "other" and id not in self._escalated:
            call.asked = Asked.NO
        self.watch.add(call)

    def _abort(self, id: str | None, call: CallTime) -> None:
        """Take an aborted call for one that waited if it needed approval, as Escape aborts."""
        needs_approval = id in self._escalated or self._policy == "untrusted" or call.kind == "edit"
        if needs_approval and call.asked is Asked.PERHAPS and not call.started:
            call.asked = Asked.PROBABLY

    def _end_turn(self, payload: Payload, at: int) -> None:
        for id, call in self._open.items():
            call.ended = call.ended or at
            self._abort(id, call)
            self.watch.add(call)
        if payload.duration_ms is not None and 0 < self._began < at:
            duration_ms = round(payload.duration_ms)
            self.watch.end_timed_turn((self._began, at), duration_ms, includes_waits=True)
        self.begin_turn(0)


def _see_end(call: CallTime, item: CodexItem, at: int) -> None:
    call.ended = at
    if item.status == "declined":
        call.asked = Asked.YES if call.asked is Asked.PERHAPS else call.asked
    elif item.duration and (took := decode_record(bytes(item.duration), _Duration)):
        ms = took.secs * 1000 + took.nanos // 10**6
        call.started, call.is_timed = max(at - ms, call.at), True


def _duration_in(output: bytes) -> int | None:
    """The milliseconds that Codex's own words give for a command, whatever that printed."""
    found = _JSON_TIME.search(output[-200:]) or _WALL_TIME.search(output, 0, 4000)
    return round(float(found[1]) * 1000) if found and found[1] else None
