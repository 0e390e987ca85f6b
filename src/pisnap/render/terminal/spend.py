"""Where the money went: by model, project, client and session."""

from collections.abc import Sequence

from rich.console import RenderableType

from pisnap import formats
from pisnap.render.terminal.charts import meter
from pisnap.render.terminal.tables import AMOUNTS, Column, Row, Table, nothing, section
from pisnap.render.terminal.text import Piece, amounts, joined, muted, places
from pisnap.report import views
from pisnap.report.dto.base import Usage
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import SHORT_ID_LENGTH, SessionRow
from pisnap.report.dto.spend import ModelRow, Project

_MOST_ROWS = 8


def models(report: Report) -> RenderableType:
    if not report.models:
        return nothing("Models", "No model was used.")
    return section("Models", _shares(report, "model", report.models))


def projects(report: Report) -> RenderableType | None:
    if report.session or not report.projects:
        return None
    return section("Projects", _shares(report, "project", report.projects))


def sources(report: Report) -> RenderableType | None:
    if not report.sources[1:]:
        return None
    rows = [(source.title, *_amounts(report, source.usage)) for source in report.sources]
    return section("Coding agents", Table((Column("Agent", "name"), *AMOUNTS), rows))


def clients(report: Report) -> RenderableType | None:
    if not (report.clients and report.clients.rows):
        return None
    rows = [
        (
            row.name or muted("Assigned to no client"),
            muted("–") if row.work_ms is None else formats.hours(row.work_ms),
            *_amounts(report, row.usage),
        )
        for row in report.clients.rows
    ]
    overlap = report.clients.overlap_ms
    return section(
        "Clients",
        Table((Column("Client", "name"), Column("Work time"), *AMOUNTS), rows),
        muted(f"{formats.hours(overlap)} of work overlap between clients.") if overlap else None,
    )


def dearest_sessions(report: Report) -> RenderableType:
    shown, rest = views.bounded(report.sessions, _MOST_ROWS)
    return _sessions(report, "Most expensive sessions", shown, rest)


def latest_sessions(report: Report) -> RenderableType:
    return _sessions(report, "Sessions, latest first", report.sessions[::-1], ())


def _shares(report: Report, noun: str, all_rows: Sequence[ModelRow | Project]) -> Table:
    shown, rest = views.bounded(all_rows, _MOST_ROWS)
    rows: list[Row] = [
        (
            row.name,
            meter(row.cost_percent if row.usage.cost.effective else None),
            *_amounts(report, row.usage),
        )
        for row in shown
    ]
    if rest:
        others = muted(formats.plural(len(rest), f"other {noun}"))
        rows.append((others, "", *_amounts(report, *(row.usage for row in rest))))
    columns = Column(noun.capitalize(), "name"), Column("Share of cost", is_minor=True), *AMOUNTS
    return Table(columns, rows)


def _sessions(
    report: Report, title: str, shown: Sequence[SessionRow], rest: Sequence[SessionRow]
) -> RenderableType:
    if not shown:
        return nothing(title, "No session was active.")
    rows: list[Row] = [
        (
            formats.full_day(row.first_at) if row.first_at else muted("–"),
            joined([row.name or muted("Untitled"), muted("(fork)") if row.is_fork else None]),
            row.project,
            muted(row.id[:SHORT_ID_LENGTH]),
            *_amounts(report, row.usage),
        )
        for row in shown
    ]
    others = report.other_sessions
    if rest or others:
        left_out = formats.plural(len(rest) + (others.count if others else 0), "other session")
        usages = others.usage if others else None, *(row.usage for row in rest)
        rows.append(("", muted(left_out), "", "", *_amounts(report, *usages)))
    columns = (
        *(Column("Began"), Column("Session", "name"), Column("Project", "name")),
        *(Column("Id", "text", is_minor=True), *AMOUNTS),
    )
    total = "", "Total", "", "", *_amounts(report, report.totals)
    return section(title, Table(columns, rows, total))


def _amounts(report: Report, *usages: Usage | None) -> tuple[Piece, Piece]:
    return amounts(views.amount(*usages), places(report))
