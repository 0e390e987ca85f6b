"""Comparing statements that are worked out afresh with those that were issued."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from pisnap.billing.lines import QUANTITY_PLACES
from pisnap.books.contents import Books, Posted
from pisnap.config import Config
from pisnap.days import first_of_month, last_of_month
from pisnap.errors import FileError
from pisnap.facts.history import History
from pisnap.render.command import recorded_query
from pisnap.report.build import build_report
from pisnap.report.dto.report import Report
from pisnap.report.dto.statement import Statement
from pisnap.report.resolve import open_ledger

_QUANTITY_STEP = Decimal(1).scaleb(-QUANTITY_PLACES)


class Unlike(NamedTuple):
    message: str
    is_rounding: bool  # each month was rounded by itself, which can explain all of the gap


def unlike_closed_months(
    reports: Sequence[Report], folder: Path, load: Callable[[], History], config: Config
) -> list[Unlike]:
    """Each of these statements whose part up to the last closed month is not what was issued."""
    try:
        books = Books(folder)
        found = list(_unlike_issued(reports, books))
    except FileError:  # `close` and `books` name the damage
        return []
    if not found:
        return []
    end = last_of_month(first_of_month(max(row.month for row in books.statements)))
    if all((report.range.last or end) <= end for report in reports):
        return found
    # Later months are still open, and may come to anything.
    queries = [replace(recorded_query(report), last=end) for report in reports]
    ledger = open_ledger(load(), queries[0], config)
    return list(_unlike_issued([build_report(ledger, query) for query in queries], books))


def _unlike_issued(reports: Sequence[Report], books: Books) -> Iterator[Unlike]:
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
        for carry in row.carries
    )
    return sum(amounts, Decimal(0))


def _most_rounding(bill: Statement) -> Decimal:
    """How far rounding the quantities and amounts of such lines can move one month's total."""
    unit = Decimal(1).scaleb(int(bill.total.as_tuple().exponent))
    return sum((unit + abs(line.rate) * _QUANTITY_STEP for line in bill.lines), Decimal(0))


def _holds(report: Report, month: str) -> bool:
    """Whether a report's range has all of a month. An open end has every one."""
    asked, first = report.options, first_of_month(month)
    return (asked.first or first) <= first and last_of_month(first) <= (asked.last or date.max)
