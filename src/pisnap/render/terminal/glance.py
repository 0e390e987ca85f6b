"""A row for each day, week or month; and today beside this month and the last."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from rich.console import RenderableType

from pisnap import formats
from pisnap.render import words
from pisnap.render.terminal.tables import Column, Row, Table, nothing, section
from pisnap.render.terminal.text import NOTICE, amounts, styled
from pisnap.report import views
from pisnap.report.dto.periods import PeriodRow, Periods

_FIGURES = Column("Work time", is_minor=True), Column("Tokens"), Column("Cost")


def periods(table: Periods) -> RenderableType:
    title = f"Usage by {table.unit}, in {table.timezone}"
    if not table.rows:
        return nothing(title, "No work was logged in this range.")
    rows = [_row(_label(row, table), [row], table) for row in table.rows]
    columns = Column(table.unit.capitalize(), "name"), *_FIGURES
    return section(title, Table(columns, rows, _row("Total", table.rows, table)), *_notices(table))


def recent(days: Periods, today: date) -> RenderableType:
    """`days` begin with the month before today's."""
    this = today.replace(day=1)
    last = this - timedelta(days=1)
    spans = (
        ("Today", today, today),
        (f"This month, {formats.MONTHS[this.month - 1]}", this, today),
        (f"Last month, {formats.MONTHS[last.month - 1]}", last.replace(day=1), last),
    )
    rows = [
        _row(label, [row for row in days.rows if first <= row.first <= end], days)
        for label, first, end in spans
    ]
    table = Table((Column("", "name"), *_FIGURES), rows)
    return section(f"All work, in {days.timezone}", table, *_notices(days))


def _label(row: PeriodRow, table: Periods) -> str:
    days = formats.period(row.first, row.last, short=table.unit != "month")
    return f"{formats.weekday(row.first)} {row.first}" if table.unit == "day" else days


def _row(label: str, rows: Sequence[PeriodRow], table: Periods) -> Row:
    time = "–" if table.work_ms is None else formats.hours(sum(row.work_ms or 0 for row in rows))
    return label, time, *amounts(views.amount(*(row.usage for row in rows)), 2)


def _notices(table: Periods) -> Iterator[RenderableType]:
    if table.prices and table.prices.used:
        yield styled(f"~ {words.estimate(table.prices, formats.money)}", NOTICE)
    if unpriced := table.totals.tokens.without_cost:
        yield styled(f"* {formats.number(unpriced)} tokens are unpriced, and in no cost.", NOTICE)
    for one in table.diagnostics:
        yield styled(f"{one.message} ({formats.number(one.count)}×)", NOTICE)
