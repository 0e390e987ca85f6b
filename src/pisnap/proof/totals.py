"""The total in a statement's file, whatever its format."""

import csv
import re
from codecs import BOM_UTF8
from collections import defaultdict
from contextlib import suppress
from decimal import Decimal

from pisnap.errors import FileError
from pisnap.proof.page import Page
from pisnap.report.saved import is_page, parse_report


def total_in(data: bytes) -> str | None:
    """The total as a reader would name it; None if the file is no statement."""
    if data.startswith(b"%PDF"):
        found = re.search(rb"/Keywords \(total ([-\d.]+ [A-Z]{3})\)", data)
        return found[1].decode() if found else None
    text = data.removeprefix(BOM_UTF8).decode(errors="replace")
    if is_page(data):
        return Page(text).labelled.get("total")
    with suppress(FileError):
        bill = parse_report(data).statement
        return f"{bill.total} {bill.currency}" if bill else None
    sums: defaultdict[str, Decimal] = defaultdict(Decimal)
    with suppress(csv.Error, KeyError, TypeError, ArithmeticError):
        for row in csv.DictReader(text.splitlines()):
            sums[row["currency"]] += Decimal(row["amount"])
        return ", ".join(f"{amount} {currency}" for currency, amount in sorted(sums.items())) or "0"
    return None
