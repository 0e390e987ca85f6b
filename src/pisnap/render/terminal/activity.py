"""What the agent did: work time, tasks, tools and subagents."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from pisnap import formats
from pisnap.render.terminal.tables import AMOUNTS, Column, Row, Table, nothing, section
from pisnap.render.terminal.text import Piece, amounts, count, joined, muted, places, status
from pisnap.report import views
from pisnap.report.dto.activity import AgentRun, Tool
from pisnap.report.dto.report import Report

_MOST_ROWS = 8
_MOST_RUNS_OF_A_SESSION = 40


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
        *(Column("Began"), Column("Project", "name"), Column("Status", "text")),
        *(Column("Time is", "text", is_minor=True), Column("Waiting", is_minor=True)),
        Column("Work"),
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
    return section(title, Table(columns, rows, total), *map(muted, notes))


def tools(report: Report) -> RenderableType:
    if not report.tools:
        return nothing("Tools", "No tool was called.")
    shown, rest = views.bounded(report.tools, _MOST_ROWS)
    columns = (
        *(Column("Tool", "name"), Column("Calls"), Column("Failed")),
        Column("Time in tool", is_minor=True),
    )
    rows = [(tool.name, count(tool.calls), count(tool.failures), _timed(tool)) for tool in shown]
    others = [(muted(formats.plural(len(rest), "other tool")), "", "", "")] if rest else []
    total = "Total", formats.number(report.activity.tool_calls), "", ""
    return section("Tools", Table(columns, [*rows, *others], total))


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
        *(Column("Run", "name"), Column("Model", "name", is_minor=True), Column("Status", "text")),
        *(Column("Duration", is_minor=True), *AMOUNTS),
    )
    spent = amounts(views.amount(found.usage), digits)
    total = ("Total", "", "", "", *spent) if found.usage else None
    known = f"{formats.number(found.with_usage)} of {formats.plural(found.runs, 'run')}"
    note = muted(f"Part of the totals, not an addition. Usage is known for {known}.")
    return section("Agents", Table(columns, rows, total), note)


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
