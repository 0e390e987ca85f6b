"""Keeping a statement that is worked out afresh from passing for what was billed."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from pisnap.books.contents import Books, Posted
from pisnap.days import last_of_month
from pisnap.report.dto.report import Report
from pisnap.report.dto.statement import Statement

_QUANTITY_STEP = Decimal("0.0001")


class Unlike(NamedTuple):
    message: str
    is_rounding: bool  # each month was rounded by itself, which can explain all of the gap


def unlike_issued(reports: Sequence[Report], books: Books) -> Iterator[Unlike]:
    """Each of these statements that is not what stands for its months.

    There is none unless one of them covers a whole month that was issued.
    """
    standing = [row for row in books.statements if row.status == "issued"]
    own = [[row for row in standing if row.client == report.options.client] for report in reports]
    issued = [
        [row for row in rows if _holds(report, row.month)]
        for report, rows in zip(reports, own, strict=True)
    ]
    for report, ever, rows in zip(reports, own, issued, strict=True) if any(issued) else ():
        bill = report.statement
        assert bill
        sums: dict[str, Decimal] = {}
        for row in rows:
            sums[row.sent.currency] = sums.get(row.sent.currency, 0) + row.sent.total
        gap = bill.total - sums.get(bill.currency, 0)
        if moved := _carried_out(report, ever):  # a late line had another month's tax
            gap = bill.net - moved - sum(row.sent.net for row in rows)
        is_comparable = sums.keys() <= {bill.currency}
        if gap or not is_comparable:
            amounts = " and ".join(f"{amount} {unit}" for unit, amount in sums.items())
            references = ", ".join(row.sent.reference for row in rows)
            was = f"{amounts} was issued ({references})" if rows else "nothing was issued"
            now = f"this comes to {bill.total} {bill.currency} afresh, up to {report.range.last}"
            is_rounding = is_comparable and abs(gap) <= len(rows) * _most_rounding(bill)
            yield Unlike(f"{report.options.client}: {was}, and {now}", is_rounding)


def _carried_out(report: Report, rows: Sequence[Posted]) -> Decimal:
    """Before tax, the range's late work on other months' statements, less the reverse."""
    amounts = (
        carry.amount * (_holds(report, carry.month) - _holds(report, row.month))
        for row in rows
        for carry in (row.entry.carries if row.entry else ())
    )
    return sum(amounts, Decimal(0))


def _most_rounding(bill: Statement) -> Decimal:
    """How far rounding the quantities and amounts of such lines can move one month's total."""
    unit = Decimal(1).scaleb(int(bill.total.as_tuple().exponent))
    return sum((unit + abs(line.rate) * _QUANTITY_STEP for line in bill.lines), Decimal(0))


def _holds(report: Report, month: str) -> bool:
    """Whether a report's range has all of a month. An open end has every one."""
    asked, first = report.options, date.fromisoformat(f"{month}-01")
    return (asked.first or first) <= first and last_of_month(first) <= (asked.last or date.max)
