"""Sums by day, week or month. They need few of a report's sections, and so come quickly."""

from datetime import date, timedelta

from pisnap.config import Config
from pisnap.days import are_whole_months, last_of_month
from pisnap.facts.history import History
from pisnap.formats import is_dated
from pisnap.ledger.tasks import add_up
from pisnap.query import Query
from pisnap.report.basis import Basis
from pisnap.report.dto.base import Paid
from pisnap.report.dto.periods import SCHEMA, PeriodRow, Periods, Unit
from pisnap.report.figures import grouped, total_spend, usage
from pisnap.report.resolve import open_ledger, resolve
from pisnap.report.sections import caveats
from pisnap.report.sections.paid import paid, whole_months


def periods(
    history: History, unit: Unit, query: Query | None = None, config: Config | None = None
) -> Periods:
    """The figures of `project` for the same query, by day, week or month."""
    query = query or Query()
    return periods_of(resolve(open_ledger(history, query, config or Config()), query), unit)


def periods_of(basis: Basis, unit: Unit) -> Periods:
    period, is_timed, months = basis.period, not basis.query.models, whole_months(basis)
    spend = grouped(basis.selection.spend, lambda spend: _around(spend.day, unit))
    time = basis.time.each_day(add_up)
    days = grouped(time, lambda day: _around(day, unit))

    def paid_in(first: date, last: date) -> Paid | None:
        ends = max(first, period.first or first), min(last, period.last or last)
        is_known = (
            unit == "month"
            and are_whole_months(*ends)
            and is_dated(last)
            and not basis.ledger.focus
        )
        return paid(basis, spend.get((first, last), ()), [first]) if is_known else None

    payments = {span: paid_in(*span) for span in {*spend, *days}}
    for span in {_around(month, "month") for month in months} - payments.keys():
        if (idle := paid_in(*span)) and idle.total != 0:  # fees and charges need no work
            payments[span] = idle
    rows = tuple(
        PeriodRow(
            first=max(first, period.first or first),
            last=min(last, period.last or last),
            usage=usage(total_spend(spend.get((first, last), ()))),
            work_ms=sum(time[day].work_ms for day in days.get((first, last), ()))
            if is_timed
            else None,
            paid=payments[first, last],
        )
        for first, last in sorted(payments)
    )
    return Periods(
        schema_id=SCHEMA,
        unit=unit,
        timezone=period.zone.key,
        rows=rows,
        totals=usage(basis.selection.tally),
        work_ms=sum(row.work_ms or 0 for row in rows) if is_timed else None,
        paid=paid(basis, basis.selection.spend, months),
        prices=caveats.prices(basis),
        diagnostics=caveats.diagnostics(basis),
    )


def _around(day: date, unit: Unit) -> tuple[date, date]:
    if unit == "week":
        monday = day - timedelta(days=day.weekday())
        return monday, monday + timedelta(days=6)
    return (day, day) if unit == "day" else (day.replace(day=1), last_of_month(day))
