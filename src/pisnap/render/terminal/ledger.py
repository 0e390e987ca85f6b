"""One session, event by event."""

from itertools import groupby

from rich.console import RenderableType
from rich.text import Text

from pisnap import formats
from pisnap.render.terminal.tables import AMOUNTS, Column, Row, Table, nothing, section
from pisnap.render.terminal.text import (
    ACCENT,
    NOTICE,
    STRONG,
    amounts,
    joined,
    muted,
    status,
    styled,
)
from pisnap.render.words import event_words
from pisnap.report import views
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import LedgerRow

_PLACES = 4
_COLUMNS = (
    *(Column("Time", "text"), Column("Event", "name"), Column("Status", "text", is_minor=True)),
    *(Column("Duration", is_minor=True), *AMOUNTS),
)


def ledger(report: Report) -> RenderableType:
    if not (report.session and report.session.ledger):
        return nothing("Ledger", "This session has no events of its own.")
    has_branches = len(report.session.branches) > 1 and report.options.scope == "tree"
    rows: list[Row | Text] = []
    for day, events in groupby(report.session.ledger, lambda event: event.at.date()):
        rows.append(styled(f"{formats.weekday(day)} {formats.full_day(day)}", ACCENT))
        rows += [_row(event, has_branches) for event in events]
    total = "Total", "", "", "", *amounts(views.amount(report.totals), _PLACES)
    return section("Ledger", Table(_COLUMNS, rows, total))


def _row(event: LedgerRow, has_branches: bool) -> Row:
    what = [
        muted(f"branch {event.branch}") if has_branches else None,
        styled(f"{event.agent}:", ACCENT) if event.agent else None,
        styled(event_words(event.kind), STRONG if event.kind == "prompt" else ""),
        styled("cache miss", NOTICE) if event.cache_miss else None,
        muted(event.model.rpartition("/")[2] if event.model else event.tool or ""),
        muted(f"({event.confidence})") if event.confidence in ("measured", "inferred") else None,
    ]
    return (
        formats.clock(event.at, seconds=True),
        joined(what),
        status(event.status or ""),
        formats.duration(event.duration_ms) if event.duration_ms else "",
        *(("", "") if event.tokens is None else amounts(views.ledger_amount(event), _PLACES)),
    )
