"""Cost, tokens and work time by day, week or month."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from rich.console import RenderableType

from pisnap import formats
from pisnap.render import words
from pisnap.render.terminal.console import narrow
from pisnap.render.terminal.pieces import (
    NOTICE,
    Row,
    TextColumn,
    TextTable,
    amounts,
    nothing,
    section,
    styled,
)
from pisnap.report import views
from pisnap.report.dto.periods import PeriodRow, Periods

_FIGURES = TextColumn("Work time", is_minor=True), TextColumn("Tokens"), TextColumn("Cost")
_PAID = TextColumn("Paid")


def render_periods(periods: Periods, *, width: int, colour: bool) -> str:
    return narrow(_periods(periods), width, colour)


def render_recent(days: Periods, months: Periods, today: date, *, width: int, colour: bool) -> str:
    """Today, its month and the one before."""
    return narrow(_recent(days, months, today), width, colour)


def _periods(table: Periods) -> RenderableType:
    title = f"Usage by {table.unit}, in {table.timezone}"
    if not table.rows:
        return nothing(title, "No work was logged in this range.")
    rows = [_period_row(_period_label(row, table), [row], table) for row in table.rows]
    total = _period_row("Total", table.rows, table)
    columns = [TextColumn(table.unit.capitalize(), "name"), *_FIGURES]
    if any(row.paid for row in table.rows):
        columns.append(_PAID)
        rows = [
            (*cells, words.paid_total(row.paid))
            for cells, row in zip(rows, table.rows, strict=True)
        ]
        total = (*total, words.paid_total(table.paid))
    return section(title, TextTable(columns, rows, total), *_period_notices(table))


def _recent(days: Periods, months: Periods, today: date) -> RenderableType:
    """Rows for today, this month and last month. `days` and `months` both cover the two months."""
    this = today.replace(day=1)
    last = this - timedelta(days=1)
    spans = (
        ("Today", today, today),
        (f"This month, {formats.MONTHS[this.month - 1]}", this, today),
        (f"Last month, {formats.MONTHS[last.month - 1]}", last.replace(day=1), last),
    )
    paid = [
        words.paid_total(*(row.paid for row in months.rows if row.first == first))
        for _, first, _ in spans[1:]
    ]
    rows = [
        (*_period_row(label, [row for row in days.rows if first <= row.first <= end], days), due)
        for (label, first, end), due in zip(spans, ["", *paid], strict=True)
    ]
    table = TextTable((TextColumn("", "name"), *_FIGURES, _PAID), rows)
    return section(f"All work, in {days.timezone}", table, *_period_notices(months))


def _period_label(row: PeriodRow, table: Periods) -> str:
    days = formats.period(row.first, row.last, short=table.unit != "month")
    is_day = table.unit == "day" and formats.is_dated(row.first)
    return f"{formats.weekday(row.first)} {row.first}" if is_day else days


def _period_row(label: str, rows: Sequence[PeriodRow], table: Periods) -> Row:
    time = "–" if table.work_ms is None else formats.hours(sum(row.work_ms or 0 for row in rows))
    return label, time, *amounts(views.amount(*(row.usage for row in rows)), 2)


def _period_notices(table: Periods) -> Iterator[RenderableType]:
    if table.prices and table.prices.used:
        yield styled(f"~ {words.estimate(table.prices, formats.money)}", NOTICE)
    if unpriced := table.totals.tokens.without_cost:
        yield styled(f"* {words.unpriced(unpriced)}", NOTICE)
    if why := words.why_unknown(*(row.paid for row in table.rows)):
        yield styled(f"What was paid is unknown. {why}", NOTICE)
    for diagnostic in table.diagnostics:
        yield styled(words.diagnostic(diagnostic), NOTICE)
