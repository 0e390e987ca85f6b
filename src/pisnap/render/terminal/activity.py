"""What the agent did: work time, tasks, tools, subagents and a session's ledger."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import RenderableType
from rich.text import Text

from pisnap import formats
from pisnap.render import answers
from pisnap.render.terminal.pieces import (
    ACCENT,
    AMOUNTS,
    NOTICE,
    STRONG,
    Piece,
    Row,
    TextColumn,
    TextTable,
    amounts,
    count,
    joined,
    muted,
    nothing,
    places,
    section,
    status,
    styled,
)
from pisnap.render.words import event_words
from pisnap.report import views
from pisnap.report.dto.activity import AgentRun, Tool
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import LedgerRow

_MOST_ROWS = 8
_MOST_RUNS_OF_A_SESSION = 40
_LEDGER_PLACES = 4
_LEDGER_COLUMNS = (
    *(
        TextColumn("Time", "text"),
        TextColumn("Event", "name"),
        TextColumn("Status", "text", is_minor=True),
    ),
    *(TextColumn("Duration", is_minor=True), *AMOUNTS),
)


def work(report: Report) -> RenderableType:
    time, title = report.work, "Work time and recent tasks"
    if not time:
        return nothing(title, "Time is not split by model, so this filtered view has none.")
    sources = ("measured", time.measured_ms), ("inferred", time.inferred_ms)
    known = " and ".join(f"{formats.hours(ms)} {how}" for how, ms in sources if ms)
    notes = [f"{known}; parallel work counts once."] if known else []
    for noun, number in (("orphaned", time.orphans), ("uncertain", time.uncertain)):
        if number:
            notes.append(f"Not counted: {formats.plural(number, f'{noun} work record')}.")
    if not time.task_count:
        return section(title, muted("No work was logged."), *map(muted, notes))
    columns = (
        *(TextColumn("Began"), TextColumn("Project", "name"), TextColumn("Status", "text")),
        *(TextColumn("Time is", "text", is_minor=True), TextColumn("Waiting", is_minor=True)),
        TextColumn("Work"),
    )
    rows = [
        (
            f"{formats.short_day(task.started_at)} {formats.clock(task.started_at)}",
            task.project,
            status(task.status),
            muted(task.evidence),
            _hours(task.waiting_ms),
            _hours(task.work_ms),
        )
        for task in time.tasks[::-1][:_MOST_ROWS]
    ]
    everything = f"Total of {formats.plural(time.task_count, 'task')}"
    total = "", everything, "", "", _hours(time.waiting_ms), _hours(time.work_ms)
    return section(title, TextTable(columns, rows, total), *map(muted, notes))


def tools(report: Report) -> RenderableType:
    if not report.tools:
        return nothing("Tools", "No tool was called.")
    shown, rest = views.bounded(report.tools, _MOST_ROWS)
    columns = (
        *(TextColumn("Tool", "name"), TextColumn("Calls"), TextColumn("Failed")),
        TextColumn("Time in tool", is_minor=True),
    )
    rows = [(tool.name, count(tool.calls), count(tool.failures), _timed(tool)) for tool in shown]
    others = [(muted(formats.plural(len(rest), "other tool")), "", "", "")] if rest else []
    total = "Total", formats.number(report.activity.tool_calls), "", ""
    return section("Tools", TextTable(columns, [*rows, *others], total))


def agents(report: Report) -> RenderableType:
    found = report.agents
    if not (found and found.tree):
        return nothing("Agents", "No subagent run was logged.")
    limit = _MOST_RUNS_OF_A_SESSION if report.session else _MOST_ROWS
    shown, rest = views.dearest_runs(found.tree, limit)
    digits = places(report)
    rows: list[Row] = [
        (
            joined([muted(twig), run.agent or muted("unnamed"), _tag(run)], ""),
            (run.model or "").rpartition("/")[2],
            status(run.status),
            "" if run.duration_ms is None else formats.duration(run.duration_ms),
            *_spend(run, digits),
        )
        for run, twig in zip(shown, _twigs(shown), strict=True)
    ]
    if others := [run for run in rest if not run.is_container]:
        left_out = amounts(views.amount(*(run.usage for run in rest)), digits)
        rows.append((muted(formats.plural(len(others), "other run")), "", "", "", *left_out))
    columns = (
        *(
            TextColumn("Run", "name"),
            TextColumn("Model", "name", is_minor=True),
            TextColumn("Status", "text"),
        ),
        *(TextColumn("Duration", is_minor=True), *AMOUNTS),
    )
    spent = amounts(views.amount(found.usage), digits)
    total = ("Total", "", "", "", *spent) if found.usage else None
    known = f"{formats.number(found.with_usage)} of {formats.plural(found.runs, 'run')}"
    note = muted(f"Part of the totals, not an addition. Usage is known for {known}.")
    return section("Agents", TextTable(columns, rows, total), note)


def _hours(ms: int) -> Piece:
    return formats.hours(ms) if ms else muted("–")


def _timed(tool: Tool) -> Piece:
    if tool.duration_ms is None:
        return muted("not logged")
    part = f"({formats.number(tool.timed)} of {formats.number(tool.results)})"
    is_partial = tool.timed < tool.results
    return joined([muted(part) if is_partial else None, formats.duration(tool.duration_ms)])


def _tag(run: AgentRun) -> Piece:
    if run.is_container:
        return muted(" (group)")
    return muted(" (summary)" if run.source == "summary" else "")


def _spend(run: AgentRun, digits: int) -> tuple[Piece, Piece]:
    if run.is_container:
        return "", ""
    if run.usage:
        return amounts(views.amount(run.usage), digits)
    return "", muted("not counted" if run.uncounted_cost else "not logged")


def _twigs(runs: Sequence[AgentRun]) -> Iterator[str]:
    """The lines that lead to each run of a depth-first list."""
    last_children = {run.parent: run.number for run in runs}
    trunks: list[str] = []
    for run in runs:
        is_last = last_children[run.parent] == run.number
        trunks = trunks[: run.depth]
        yield "".join(trunks) + ("└ " if is_last else "├ ")
        trunks.append("  " if is_last else "│ ")


def ledger(report: Report) -> RenderableType:
    if not (report.session and report.session.ledger):
        return nothing("Ledger", "This session has no events of its own.")
    has_paths = len(report.session.branches) > 1 and report.options.scope == "tree"
    rows: list[Row | Text] = []
    for day, events in groupby(report.session.ledger, lambda event: event.at.date()):
        rows.append(styled(f"{formats.weekday(day)} {formats.full_day(day)}", ACCENT))
        rows += [_event_row(event, has_paths) for event in events]
    total = "Total", "", "", "", *amounts(views.amount(report.totals), _LEDGER_PLACES)
    return section("Ledger", TextTable(_LEDGER_COLUMNS, rows, total))


def _event_row(event: LedgerRow, has_paths: bool) -> Row:
    what = [
        muted(f"path {event.branch}") if has_paths else None,
        styled(f"{event.agent}:", ACCENT) if event.agent else None,
        styled(event_words(event.kind), STRONG if event.kind == "prompt" else ""),
        styled(", ".join(answers.tags(event, with_cause=False)), NOTICE),
        muted(event.model.rpartition("/")[2] if event.model else event.tool or ""),
        muted(f"({event.confidence})") if event.confidence in ("measured", "inferred") else None,
    ]
    return (
        formats.clock(event.at, seconds=True),
        joined(what),
        status(event.status or ""),
        formats.duration(event.duration_ms) if event.duration_ms else "",
        *(
            ("", "")
            if event.tokens is None
            else amounts(views.ledger_amount(event), _LEDGER_PLACES)
        ),
    )
