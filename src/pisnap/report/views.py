"""Coarser views of a finished report, for pages with limited room.

They only regroup the report's own figures, exactly, so a page still adds up to its JSON.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

from pisnap.days import last_of_month
from pisnap.report.dto.base import Usage

if TYPE_CHECKING:  # a table of periods does without them, and they are slow to import
    from pisnap.report.dto.activity import AgentRun
    from pisnap.report.dto.report import Report
    from pisnap.report.dto.sessions import LedgerRow

T = TypeVar("T")
Unit = Literal["day", "week", "month", "year"]

# Each metric of the timeline, and the figure of a day's model that it shows.
METRICS = {"cost": "effective_cost", "tokens": "tokens", "generations": "generations"}
OTHER_MODELS = "All other"
_MOST_SERIES = 5
_DAY = timedelta(days=1)
# The longest range, in days, that each unit serves.
_UNITS: tuple[tuple[int, Unit], ...] = ((62, "day"), (371, "week"), (1830, "month"))


class Amount(NamedTuple):
    cost: Decimal
    tokens: int
    unpriced: int  # tokens that are in no cost
    estimated: Decimal


def amount(*usages: Usage | None) -> Amount:
    known = [usage for usage in usages if usage]
    return Amount(
        cost=sum((usage.cost.effective for usage in known), Decimal(0)),
        tokens=sum(usage.tokens.total for usage in known),
        unpriced=sum(usage.tokens.without_cost for usage in known),
        estimated=sum((usage.cost.estimated for usage in known), Decimal(0)),
    )


def ledger_amount(*rows: LedgerRow) -> Amount:
    return Amount(
        cost=sum(map(_effective, rows), Decimal(0)),
        tokens=sum(row.tokens or 0 for row in rows),
        unpriced=sum(row.tokens or 0 for row in rows if row.confidence == "unpriced"),
        estimated=sum(
            (_effective(row) for row in rows if row.confidence == "estimated"), Decimal(0)
        ),
    )


def marked(rows: Sequence[LedgerRow], kind: str) -> list[LedgerRow]:
    """The requests that are in this kind of finding."""
    return [row for row in rows if any(mark.kind == kind for mark in row.marks)]


def marked_cost(kind: str, *rows: LedgerRow) -> Decimal:
    return sum((mark.cost for row in rows for mark in row.marks if mark.kind == kind), Decimal(0))


def dearest_events(rows: Sequence[LedgerRow], kind: str | None = None) -> list[LedgerRow]:
    """The rows by falling cost, or by their part in this kind of finding."""
    return sorted(rows, key=lambda row: -(marked_cost(kind, row) if kind else _effective(row)))


def _effective(row: LedgerRow) -> Decimal:
    return (row.cost if row.effective_cost is None else row.effective_cost) or Decimal(0)


class Bounded(NamedTuple, Generic[T]):
    shown: Sequence[T]
    rest: Sequence[T]


def bounded(rows: Sequence[T], limit: int) -> Bounded[T]:
    """At most `limit` lines, one of which stands for the rest."""
    return (
        Bounded(rows, ()) if len(rows) <= limit else Bounded(rows[: limit - 1], rows[limit - 1 :])
    )


def dearest_runs(tree: Sequence[AgentRun], limit: int) -> Bounded[AgentRun]:
    """The most expensive launches with all that is nested in them, in the tree's order."""
    launches: list[list[AgentRun]] = []
    for run in tree:
        if run.depth == 0 or not launches:
            launches.append([])
        launches[-1].append(run)
    launches.sort(key=lambda runs: -amount(*(run.usage for run in runs)).cost)
    shown, rest = bounded([run for runs in launches for run in runs], limit)
    return Bounded(sorted(shown, key=lambda run: run.number), rest)


class TimeSlot(NamedTuple):
    """A day, week, month or year: a value per metric and series."""

    first: date
    last: date
    values: dict[str, list[Decimal]]

    def total(self, metric: str) -> Decimal:
        return sum(self.values[metric], Decimal(0))


class Timeline(NamedTuple):
    unit: Unit
    series: list[str]
    columns: list[TimeSlot]

    def total(self, metric: str, series: int | None = None) -> Decimal:
        if series is None:
            return sum((column.total(metric) for column in self.columns), Decimal(0))
        return sum((column.values[metric][series] for column in self.columns), Decimal(0))


def timeline(report: Report) -> Timeline | None:
    """Every period of the range, empty ones too, with the dearest models as series."""
    if not (report.days and report.range.first and report.range.last):
        return None
    shown, rest = bounded([model.name for model in report.models], _MOST_SERIES + 1)
    position = {name: index for index, name in enumerate(shown)}
    series = [*shown, *([OTHER_MODELS] if rest else [])]
    unit, spans = calendar(report.range.first, report.range.last)
    columns = []
    for first, last in spans:
        days = (day for day in report.days if first <= day.date <= last)
        values = {metric: [Decimal(0)] * len(series) for metric in METRICS}
        for model in (model for day in days for model in day.models):
            for metric, figure in METRICS.items():
                values[metric][position.get(model.name, -1)] += getattr(model, figure)
        columns.append(TimeSlot(first, last, values))
    return Timeline(unit, series, columns)


def calendar(first: date, last: date) -> tuple[Unit, list[tuple[date, date]]]:
    """Cut a range into few enough periods to draw."""
    length = (last - first).days + 1
    unit: Unit = next((unit for longest, unit in _UNITS if length <= longest), "year")
    spans = []
    while first <= last:
        end = min(_end_of(unit, first), last)
        spans.append((first, end))
        first = end + _DAY
    return unit, spans


def _end_of(unit: Unit, day: date) -> date:
    if unit == "week":
        return day + (6 - day.weekday()) * _DAY
    if unit == "month":
        return last_of_month(day)
    return day if unit == "day" else day.replace(month=12, day=31)
