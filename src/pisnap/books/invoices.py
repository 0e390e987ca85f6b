"""A month's statements as the lines of invoices, for Xero's import."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from pisnap import formats
from pisnap.books.contents import Books, Posted
from pisnap.errors import FileError, UsageError
from pisnap.report.dto.statement import Statement, StatementLine

_MOST_LINES = 500
_XERO_DIGITS = 2


class InvoiceLine(NamedTuple):
    """A row of the import. Its quantity is 1 and its tax is stated, so Xero rounds nothing."""

    contact: str
    number: str
    period: str
    issued: date | None
    total: Decimal
    description: str
    amount: Decimal
    tax: Decimal
    currency: str
    quantity: int = 1
    blank: None = None  # for the columns that only the user can fill in


class Invoices(NamedTuple):
    lines: list[InvoiceLine]
    by_hand: list[str]  # what the import leaves for the user to do


def invoices(books: Books, month: str) -> Invoices:
    if month not in books.months:
        raise UsageError(f"{month} is not closed in {books.folder}; run `pisnap close` first")
    found, replaced = Invoices([], []), dict[str, list[str]]()
    for row in (row for row in books.statements if row.month == month):
        sent = row.sent
        named = f"{sent.reference} ({sent.name}, {sent.total} {sent.currency}) is left out"
        earlier = replaced[sent.reference] = (
            [*replaced.get(sent.replaces, ()), sent.replaces] if sent.replaces else []
        )
        if row.status == "void":
            either = " or ".join([*earlier, sent.reference])
            found.by_hand.append(f"{named}, as it is void; void or credit {either} if Xero has it")
        elif row.status == "issued" and (obstacle := _obstacle(row, earlier)):
            found.by_hand.append(f"{named}, as {obstacle}")
        elif row.status == "issued":
            found.lines.extend(_lines(row))
    if len(found.lines) > _MOST_LINES:
        found.by_hand.append(f"Xero takes {_MOST_LINES} lines; split the file between two invoices")
    return found


def _obstacle(row: Posted, earlier: list[str]) -> str:
    if earlier:
        remedy = f"enter it by hand, and void or credit {' or '.join(earlier)} if Xero has it"
        return f"it replaces {earlier[-1]}; {remedy}"
    if row.sent.total < 0:
        return "it is a credit; enter it by hand as a credit note"
    amounts = (line.amount for line in _statement(row).lines)
    if any(amount != formats.rounded(amount, _XERO_DIGITS) for amount in amounts):
        return "Xero would round its amounts to two decimals; enter it by hand"
    return ""


def _statement(row: Posted) -> Statement:
    bill = row.issued and row.issued.report.statement
    if not bill or not sum(line.amount for line in bill.lines) == bill.total == row.sent.total:
        folder = f"{row.month}/{row.sent.folder}"
        raise FileError(f"the folder of {row.sent.reference}, {folder}, is gone or was changed")
    return bill


def _lines(row: Posted) -> Iterator[InvoiceLine]:
    bill, sent = _statement(row), row.sent
    lines = [line for line in bill.lines if line.kind != "tax" and line.amount]
    rate = sum((line.rate for line in bill.lines if line.kind == "tax"), Decimal(0))
    digits, net, taxed = min(bill.digits, _XERO_DIGITS), Decimal(0), Decimal(0)
    for line in lines:
        # The statement rounds its tax once. Rounding the running sum keeps the lines to that.
        net += line.amount
        tax = (sent.tax if line is lines[-1] else formats.rounded(net * rate, digits)) - taxed
        taxed += tax
        yield InvoiceLine(
            contact=sent.name,
            number=sent.reference,
            period=formats.month(row.month),
            issued=sent.issued,
            total=sent.total,
            description=_description(line, row.month, bill.currency),
            amount=line.amount,
            tax=tax,
            currency=sent.currency,
        )


def _description(line: StatementLine, month: str, currency: str) -> str:
    what = f"{line.description} {line.name}" if line.name else line.description
    hours = f": {line.quantity:f} h at {line.rate:f} {currency}" * (line.measure == "hours")
    return f"{what}, {formats.month(line.month or month)}{hours}"
