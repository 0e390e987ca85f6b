"""Keeping a statement that is worked out afresh from passing for what was billed."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal

from pisnap.days import last_of_month, month_of
from pisnap.report.dto.register import Register
from pisnap.report.dto.report import Report


def spans_months(report: Report) -> bool:
    first, last = report.range.first, report.range.last
    return bool(first and last and month_of(first) != month_of(last))


def unlike_issued(reports: Sequence[Report], register: Register) -> Iterator[str]:
    """A message for each of these statements that is not what stands for its months.

    There is none unless one of them covers a whole month that was issued.
    """
    issued = [
        [
            row
            for row in register.statements
            if (row.client, row.status) == (report.options.client, "issued")
            if _holds(report, row.month)
        ]
        for report in reports
    ]
    for report, rows in zip(reports, issued, strict=True) if any(issued) else ():
        assert report.statement
        total, currency = report.statement.total, report.statement.currency
        sums: dict[str, Decimal] = {}
        for row in rows:
            sums[row.currency] = sums.get(row.currency, 0) + row.total
        if sums != {currency: total} and (rows or total):
            amounts = " and ".join(f"{amount} {unit}" for unit, amount in sums.items())
            references = ", ".join(row.reference for row in rows)
            was = f"{amounts} was issued ({references})" if rows else "nothing was issued"
            yield f"{report.options.client}: {was}, and this comes to {total} {currency} afresh"


def _holds(report: Report, month: str) -> bool:
    """Whether a report's range has all of a month. An open end has every one."""
    asked, first = report.options, date.fromisoformat(f"{month}-01")
    return (asked.first or first) <= first and last_of_month(first) <= (asked.last or date.max)
