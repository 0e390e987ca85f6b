"""What pi-subagents says about its children in the parent's session."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from pisnap.facts.instants import parse_instant
from pisnap.facts.log import NO_MODEL, Action, Kind, RunNote, Summary, SummaryMatch
from pisnap.facts.paths import path_ending
from pisnap.facts.tally import Tally, flat_tally, to_nanos
from pisnap.facts.text import clean_name
from pisnap.sources.lenient import Count, Milliseconds, Shape, decode_loosely
from pisnap.sources.pi.entries import Dollars, Entry, Message
from pisnap.sources.pi.summaries import take

_STATES = {
    "succeeded": ("complete", "completed", "succeeded"),
    "failed": ("failed", "error", "rejected"),
    "running": ("running", "queued", "pending", "started"),
    "interrupted": ("cancelled", "canceled", "interrupted", "stopped", "aborted", "killed"),
}
_STATUS_OF_STATE = {state: status for status, states in _STATES.items() for state in states}
_STILL_WORKING = -2  # the exit code of a detached run
_GROUP_MODES = ("parallel", "chain", "workflow")
_THINKING_SUFFIX = re.compile(r":(?:off|minimal|low|medium|high|xhigh|max)$")


class _FlatUsage(Shape):
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cost: Dollars = 0


class _RunProgress(Shape):
    duration_ms: Milliseconds | None = None
    tool_count: Count | None = None


class _Workflow(Shape):
    workflow_state: str = ""


class _ReportedRun(Shape):
    """A run in any of its guises: result row, completion, notice, nested child or step."""

    id: str = ""
    run_id: str = ""
    index: Count | None = None
    mode: str = ""
    agent: str = ""
    model: str = ""
    usage: _FlatUsage | None = None
    session_file: str = ""
    session_label: str = ""
    session_value: str = ""
    state: str = ""
    status: str = ""
    success: bool | None = None
    exit_code: int | None = None
    detached: bool = False
    interrupted: bool = False
    timed_out: bool = False
    stopped: bool = False
    started_at: float | None = None
    duration_ms: Milliseconds | None = None
    progress_summary: _RunProgress | None = None
    workflow_children: _Workflow | None = None
    results: "list[_ReportedRun] | None" = None
    completions: "list[_ReportedRun] | None" = None
    child_runs: "list[_ReportedRun] | None" = None
    children: "list[_ReportedRun] | None" = None
    steps: "list[_ReportedRun] | None" = None


class _SlashResult(Shape):
    details: _ReportedRun | None = None


class _Announcement(Shape):
    runs: list[_ReportedRun] | None = None
    result: _SlashResult | None = None


def shares_of(usage: Tally, runs: list[RunNote]) -> list[tuple[RunNote | None, Tally]]:
    """Split a tool result's usage into any that is its own, and each listed run's share."""
    listed = [(note, note.reported) for note in runs if note.reported]
    if any(reported.unpriced for _, reported in listed):
        # One child's negative price must not be netted against another's real one.
        usage = replace(usage, cost=max(usage.cost, sum(usage.cost for _, usage in listed)))
    shares: list[tuple[RunNote | None, Tally]] = []
    for note, reported in listed:
        share, usage = take(reported, usage)
        shares.append((note, share))
    if not shares or usage.tokens or usage.cost > len(shares):
        return [(None, usage), *shares]
    # What is left is the rounding of each share to a nano-dollar.
    last_note, last = shares.pop()
    return [*shares, (last_note, replace(last, cost=last.cost + usage.cost))]


def unlogged_summaries(runs: list[RunNote], tool: str) -> Iterator[Summary]:
    """The usage of finished runs, from an entry that does not report it to Pi as its own."""
    for note in runs:
        spent = note.reported
        if spent and (spent.tokens or spent.cost) and note.status != "running":
            action = Action(Kind.SUBAGENT, note.model, tool)
            yield Summary(action, spent, SummaryMatch.WHOLE, note.run, note.child, is_logged=False)


def runs_in_announcement(entry: Entry) -> list[RunNote]:
    """Runs named by a background notice or a slash command's result."""
    if entry.custom_type not in ("subagent-notify", "subagent-slash-result"):
        return []
    announcement = decode_loosely(entry.details, _Announcement) or _Announcement()
    if announcement.result and announcement.result.details:
        launch = announcement.result.details
        return list(_launch_notes(launch)) if launch.run_id else []
    return [note for run in announcement.runs or () for note in _launch_notes(run) if note.run]


def runs_in_result(message: Message) -> list[RunNote]:
    # The tools can be renamed, so their results are known by shape.
    details = message.details
    if not (isinstance(details, dict) and "mode" in details):
        return []
    launch = decode_loosely(msgspec.json.encode(details), _ReportedRun)
    if launch is None or (launch.results is None and launch.completions is None):
        return []
    if launch.mode == "management" and not launch.results:
        launches = launch.completions or []
    else:
        launches = [launch, *(launch.completions or ())]
        if not launch.results:
            launch.state = "failed" if message.is_error else "started"
    return [note for launch in launches for note in _launch_notes(launch, message.tool_call_id)]


def _launch_notes(launch: _ReportedRun, call_id: str = "") -> Iterator[RunNote]:
    rows = launch.results or launch.child_runs or []
    if not rows and not launch.run_id:
        return
    run = launch.run_id or call_id
    is_group = len(rows) > 1 or bool(launch.child_runs) or launch.mode in _GROUP_MODES
    if is_group:
        mode = launch.mode if launch.mode in _GROUP_MODES else ""
        yield RunNote(run, is_container=True, agent=mode, status=_status(launch))
    elif not rows or rows[0].run_id in ("", run):
        yield _note(launch, run)
    for position, row in enumerate(rows):
        index = position if row.index is None else row.index
        note = _note(row, row.run_id or (f"{run}/{index}" if is_group else run))
        note.inside = run if is_group else ""
        if not note.child and (row.run_id or launch.run_id):
            folder = f"{row.run_id}/run-0" if row.run_id else f"{run}/run-{index}"
            note.child = f"{folder}/session.jsonl"
        yield note
        yield from _nested_notes(row, note.run)


def _nested_notes(parent: _ReportedRun, parent_run: str) -> Iterator[RunNote]:
    for holder in (parent, *(parent.steps or ())):
        for child in holder.children or ():
            if child.id:
                note = _note(child, child.id)
                # A nested run's usage is in no result of this session.
                note.inside, note.reported = parent_run, None
                yield note
                yield from _nested_notes(child, child.id)


def _note(run: _ReportedRun, key: str) -> RunNote:
    progress = run.progress_summary or _RunProgress(duration_ms=run.duration_ms)
    file = run.session_value if run.session_label == "Session file" else run.session_file
    if not file and run.steps and len(run.steps) == 1:
        file = run.steps[0].session_file
    usage = run.usage
    return RunNote(
        run=key,
        agent=clean_name(run.agent),
        model=clean_name(_THINKING_SUFFIX.sub("", run.model)) or NO_MODEL,
        status=_status(run),
        child=path_ending(file),
        reported=None if usage is None else _flat(usage),
        started=parse_instant(run.started_at),
        duration_ms=None if progress.duration_ms is None else round(progress.duration_ms),
        tool_calls=progress.tool_count,
    )


def _status(run: _ReportedRun) -> str:
    if run.interrupted or run.timed_out or run.stopped:
        return "interrupted"
    if run.detached and run.exit_code in (None, _STILL_WORKING):
        return "running"
    if run.success is not None:
        return "succeeded" if run.success else "failed"
    if state := run.state or run.status or (run.workflow_children or _Workflow()).workflow_state:
        return _STATUS_OF_STATE.get(state, "unknown")
    if run.exit_code is not None:
        return "failed" if run.exit_code else "succeeded"
    return ""


def _flat(usage: _FlatUsage) -> Tally:
    nanos = to_nanos(usage.cost)
    return flat_tally(usage.input, usage.output, usage.cache_read, usage.cache_write, nanos)
