"""The amounts that a statement's files show, read without knowing the layout of any release."""

import csv
import re
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from pisnap.errors import FileError
from pisnap.render.seal import stated, text_rows
from pisnap.report.dto.statement import Statement
from pisnap.report.saved import is_page, parse_report

_FIGURE = re.compile(r"(\D*)(\d(?:\D?\d)*)(\D*)")
_MINUS = re.compile("[-−]")
# Besides signs: spaces, and the marks that set the direction of writing.
_NO_UNIT = re.compile(r"[-−\s\u200e\u200f\u061c]")


def total_in(data: bytes) -> str | None:
    """The total as a reader would name it; None if the file is no statement."""
    if data.startswith(b"%PDF"):
        found = re.search(rb"/Keywords \(total ([-\d.]+ [A-Z]{3})\)", data)
        return found[1].decode() if found else None
    if is_page(data):
        return stated(data, "total") or None
    with suppress(FileError):
        bill = parse_report(data).statement
        return f"{bill.total} {bill.currency}" if bill else None
    sums: defaultdict[str, Decimal] = defaultdict(Decimal)
    with suppress(csv.Error, KeyError, TypeError, ArithmeticError):
        text = data.removeprefix(BOM_UTF8).decode(errors="replace")
        for row in csv.DictReader(text.splitlines()):
            sums[row["currency"]] += Decimal(row["amount"])
        return ", ".join(f"{amount} {currency}" for currency, amount in sorted(sums.items())) or "0"
    return None


def misprints(page: bytes, bill: Statement, names: set[str]) -> Iterator[str]:
    """Each amount that a page lacks, and each that it shows although the statement has none such.

    An amount is a text of one number with the same unit as the total. Only its sign and digits
    count, as versions of Babel differ in the rest. `names` are texts that may only look like one.
    """
    total = stated(page, "total")
    if _value(total, bill.digits) != bill.total:
        yield f"its total is not {bill.total}"
        return
    texts = [text for row in text_rows(page) for text in row if _unit(text) == _unit(total)]
    shown = Counter(_value(text, bill.digits) for text in texts)
    due = Counter(
        [bill.total, *(row.amount for row in bill.lines), *(row.amount for row in bill.items)]
    )
    lacking = (amount for amount in due if amount and shown[amount] < due[amount])
    yield from (f"it lacks the amount {amount}" for amount in lacking)
    known = {Decimal(0), bill.net, sum(item.amount for item in bill.items), *due}
    known.update(line.quantity for line in bill.lines if line.measure in ("amount", "dollars"))
    known.update(unit.rate for unit in bill.time.units if unit.rate)
    times = [part for item in bill.items for part in item.time]
    for column in ([part.amount for part in times], [item.usage or 0 for item in bill.items]):
        known.update(column, [sum(column)])
    known.update(part.rate for part in times)
    for text in (text for text in texts if text not in names):
        # A rate or a quantity can have more decimals than the currency.
        if not any(_value(text, places) in known for places in range(bill.digits, 10)):
            yield f"{text} is no amount of the statement"


def _unit(text: str) -> str | None:
    found = _FIGURE.fullmatch(text)
    return _NO_UNIT.sub("", found[1] + found[3]) if found else None


def _value(text: str, places: int) -> Decimal | None:
    """The number in a text, if it can be read as having this many decimals."""
    if not (found := _FIGURE.fullmatch(text)):
        return None
    *groups, last = re.split(r"\D", found[2])
    fits = len(last) == (places or 3) if groups else not places
    sign = "-" if _MINUS.search(text) else ""
    return Decimal(f"{sign}{''.join(groups)}{last}E-{places}") if fits else None
