"""The events of a tool's call, and what it tells of waiting for the user.

A call's times include any prompt for permission, which is not logged. So they are not taken for
proof that it ran.
"""

from collections.abc import Iterator

from pisnap.facts.log import RunNote
from pisnap.facts.text import clean_name
from pisnap.sources.opencode.shapes import Instants, MessagePart, ToolFields, ToolState
from pisnap.sources.stopwatch import CLOCK_SLACK_MS, Asked, CallKind, CallTime, Stopwatch
from pisnap.sources.transcript import Call, Event, Result, Workplace, key_of

_SHELLS = ("bash", "shell")
_QUESTIONS = ("question", "plan_enter", "plan_exit")
_KINDS: dict[str, CallKind] = {
    **dict.fromkeys(("task", "subagent"), "subagent"),
    **dict.fromkeys(("edit", "multiedit", "write", "patch", "apply_patch"), "edit"),
    **dict.fromkeys(("read", "glob", "grep", "list", "skill"), "read"),
}
_REFUSAL = "user rejected permission"
_NO_FIELDS = ToolFields()


def span_of(part: MessagePart) -> tuple[int, int]:
    """When a tool was called and when it ended; 0 for what is not known."""
    times = (part.state and part.state.time) or part.time or Instants()
    return times.start or times.ran or times.created or 0, times.end or times.completed or 0


def tool_events(
    part: MessagePart, model: str, asked_at: int, place: Workplace, watch: Stopwatch
) -> Iterator[Event]:
    """The call and, if it has ended, its result. `asked_at` is the time of their message."""
    state, (start, end) = part.state or ToolState(), span_of(part)
    tool, ids = clean_name(part.tool or part.name or ""), (asked_at, part.call_id or part.id)
    call = Call(model, tool, max(start, asked_at))
    given = state.input if isinstance(state.input, ToolFields) else _NO_FIELDS
    told = state.metadata or _NO_FIELDS
    child = _text(told.session_id or told.session_id_v2) if _KINDS.get(tool) == "subagent" else ""
    agent = _text(given.subagent_type or given.agent)
    runs = [RunNote(child, agent=agent, status="running", child=child)] if child else []
    yield Event(key_of("call", *ids), call.at, place, calls=(call,), runs=runs)
    if state.status not in ("completed", "error"):
        return

    call.answered_at = max(end, call.at)
    result = Result(key_of("result", *ids), call.answered_at, place, call=call)
    has_exit_code = tool in _SHELLS and told.exit not in (None, 0)
    result.has_failed = state.status == "error" or tool == "invalid" or has_exit_code
    timing = _timing(call, state, given)
    watch.add(timing)
    if start and end and timing.asked is not Asked.YES and not timing.started:
        result.duration_ms = call.answered_at - call.at
    if tool == "skill" and not result.has_failed:
        result.skill = _text(given.name)
    if child:
        status = "failed" if result.has_failed else "succeeded"
        result.runs = [RunNote(child, status=status, child=child, duration_ms=result.duration_ms)]
    yield result


def _timing(call: Call, state: ToolState, given: ToolFields) -> CallTime:
    timing = CallTime(call.at, _KINDS.get(call.tool, "other"), ended=call.answered_at)
    error = state.error if isinstance(state.error, str) else state.error and state.error.message
    limit = given.timeout if call.tool in _SHELLS else None
    if call.tool in _QUESTIONS or (timing.kind != "subagent" and _REFUSAL in (error or "")[:80]):
        timing.asked = Asked.YES
    elif isinstance(limit, int) and 0 < limit < timing.ended - timing.at - CLOCK_SLACK_MS:
        timing.started = timing.ended - limit  # it cannot have run for longer
    return timing


def _text(value: object) -> str:
    return clean_name(value) if isinstance(value, str) else ""
