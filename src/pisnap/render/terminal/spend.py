"""Where the money went: by model, project, client and session."""

from collections.abc import Sequence

from rich.console import RenderableType

from pisnap import formats
from pisnap.render import kinds, words
from pisnap.render.breakdowns import BREAKDOWNS, ShownRow
from pisnap.render.terminal.pieces import (
    AMOUNTS,
    Piece,
    Row,
    TextColumn,
    TextTable,
    amounts,
    cost,
    joined,
    meter,
    muted,
    nothing,
    places,
    section,
)
from pisnap.report import views
from pisnap.report.dto.base import Usage
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import SHORT_ID_LENGTH, SessionRow

_MOST_ROWS = 8
_MOST_CLIENTS = 50


def breakdowns(report: Report) -> list[RenderableType | None]:
    overlap = report.clients and report.clients.overlap_ms
    overlapping = f"{formats.hours(overlap)} of work overlap between clients." if overlap else ""
    remarks = " ".join(filter(None, (overlapping, words.paid_for_nobody(report))))
    note = muted(remarks) if remarks else None
    return [
        _breakdown(report, "models"),
        _breakdown(report, "projects") if report.projects and not report.session else None,
        _breakdown(report, "sources") if report.sources[1:] else None,
        _breakdown(report, "clients", note, most=_MOST_CLIENTS)
        if report.clients and report.clients.rows
        else None,
    ]


def by_kind(report: Report) -> RenderableType | None:
    rows = [
        (
            line.label,
            "" if line.tokens is None else formats.compact(line.tokens),
            cost(line.amount, places(report)) if line.amount else muted("not split"),
        )
        for line in kinds.lines(report)
    ]
    table = TextTable((TextColumn("Token type", "name"), *AMOUNTS), rows)
    return section("Tokens", table) if rows else None


def dearest_sessions(report: Report) -> RenderableType:
    shown, rest = views.bounded(report.sessions, _MOST_ROWS)
    return _sessions(report, "Most expensive sessions", shown, rest)


def latest_sessions(report: Report) -> RenderableType:
    return _sessions(report, "Sessions, latest first", report.sessions[::-1], ())


def _breakdown(
    report: Report, name: str, note: RenderableType | None = None, most: int = _MOST_ROWS
) -> RenderableType:
    breakdown = BREAKDOWNS[name]
    shown, others, unassigned = breakdown.lines(report, most)
    if not (shown or unassigned):
        return nothing(breakdown.title, breakdown.if_empty)
    details = dict(enumerate(breakdown.columns(report)))
    kept = [at for at, detail in details.items() if "minor" not in detail.classes]
    shares = [TextColumn("Share of cost", is_minor=True)] if breakdown.has_shares else []

    def row(line: ShownRow, label: Piece, share: Piece) -> Row:
        figures = *(line.details[at] for at in kept), *amounts(line.amount, places(report))
        return (label, share, *figures) if shares else (label, *figures)

    rows = [row(line, line.label, meter(line.share)) for line in shown]
    rows += [row(others, muted(others.label), "")] if others else []
    if unassigned:
        rows.append(row(unassigned, muted(unassigned.label or breakdown.nameless), ""))
    columns = TextColumn(breakdown.heading, "name"), *shares
    columns += (*(TextColumn(details[at].heading) for at in kept), *AMOUNTS)
    return section(breakdown.title, TextTable(columns, rows), note)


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
        *(TextColumn("Began"), TextColumn("Session", "name"), TextColumn("Project", "name")),
        *(TextColumn("Id", "text", is_minor=True), *AMOUNTS),
    )
    total = "", "Total", "", "", *_amounts(report, report.totals)
    return section(title, TextTable(columns, rows, total))


def _amounts(report: Report, *usages: Usage | None) -> tuple[Piece, Piece]:
    return amounts(views.amount(*usages), places(report))
