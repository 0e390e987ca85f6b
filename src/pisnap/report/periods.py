"""A row for each day, week or month, without the rest of a report."""

from datetime import date, timedelta

from pisnap.config import Config
from pisnap.facts.history import History
from pisnap.ledger.tasks import add_up
from pisnap.query import Query, last_of_month
from pisnap.report.dto.periods import SCHEMA, PeriodRow, Periods, Unit
from pisnap.report.figures import grouped, total_spend, usage
from pisnap.report.resolve import open_ledger, resolve
from pisnap.report.sections.coverage import diagnostics, prices


def periods(
    history: History, unit: Unit, query: Query | None = None, config: Config | None = None
) -> Periods:
    """The figures of `project` for the same query, by day, week or month."""
    query = query or Query()
    basis = resolve(open_ledger(history, query, config or Config()), query)
    period, is_timed = basis.period, not query.models
    spend = grouped(basis.selection.spend, lambda one: _around(one.day, unit))
    parts = grouped(basis.parts, lambda part: _around(period.day(part.start), unit))
    rows = tuple(
        PeriodRow(
            first=max(first, period.first or first),
            last=min(last, period.last or last),
            usage=usage(total_spend(spend.get((first, last), ()))),
            work_ms=add_up(parts.get((first, last), ())).work_ms if is_timed else None,
        )
        for first, last in sorted({*spend, *parts})
    )
    return Periods(
        schema_id=SCHEMA,
        unit=unit,
        timezone=period.zone.key,
        rows=rows,
        totals=usage(basis.selection.tally),
        work_ms=sum(row.work_ms or 0 for row in rows) if is_timed else None,
        prices=prices(basis),
        diagnostics=diagnostics(basis),
    )


def _around(day: date, unit: Unit) -> tuple[date, date]:
    if unit == "week":
        monday = day - timedelta(days=day.weekday())
        return monday, monday + timedelta(days=6)
    return (day, day) if unit == "day" else (day.replace(day=1), last_of_month(day))
