"""Tables for spreadsheets."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from operator import attrgetter

from pydantic.alias_generators import to_camel

from pisnap.render.breakdowns import BREAKDOWNS

USAGE = {
    "input": "usage.tokens.input",
    "output": "usage.tokens.output",
    "cacheRead": "usage.tokens.cache_read",
    "cacheWrite": "usage.tokens.cache_write",
    "tokens": "usage.tokens.total",
    "unpricedTokens": "usage.tokens.unpriced",
    "cost": "usage.cost.total",
    "effectiveCost": "usage.cost.effective",
    "estimatedCost": "usage.cost.estimated",
}

# The headings of Xero's template for sales invoices.
_XERO = (
    "*ContactName EmailAddress POAddressLine1 POAddressLine2 POAddressLine3 POAddressLine4 POCity "
    "PORegion POPostalCode POCountry *InvoiceNumber Reference *InvoiceDate *DueDate Total "
    "InventoryItemCode *Description *Quantity *UnitAmount Discount *AccountCode *TaxType TaxAmount "
    "TrackingName1 TrackingOption1 TrackingName2 TrackingOption2 Currency BrandingTheme"
)


def fields(paths: str) -> dict[str, str]:
    """Dotted paths in a row by their headings: the last name, or as given in `HEADING=PATH`."""
    parts = (path.rpartition("=") for path in paths.split())
    return {heading or to_camel(path.rpartition(".")[2]): path for heading, _, path in parts}


# Each table's headings, and where in a row the values are.
TABLES = {
    "ledger": fields(
        "at project session agent kind model tool status confidence duration_ms "
        "input output cache_read cache_write tokens cost effective_cost billed billing billed_cost"
    )
    # Columns are only ever added at the end, for programs that read them by position.
    | {"client": "client", "person": "person", "branch": "git_branch", "source": "source"},
    "days": fields("date generations") | USAGE,
    **{
        name.removeprefix("git_"): fields(table.csv) | USAGE
        for name, table in BREAKDOWNS.items()
        if table.csv
    },
    "sessions": fields("first_at last_at id name project models generations subagents")
    | USAGE
    | fields("source"),
    "tasks": fields(
        "started_at ended_at id session project status evidence subagents "
        "wall_ms waiting_ms work_ms reported_cost billed hub_project hub_task segments_ms"
    ),
    "statement": fields(
        "description kind month quantity rate amount currency client period reference"
    ),
    # The headings that Toggl Track's import documents.
    "timesheet": {
        "User": "person",
        "Email": "email",
        "Client": "client",
        "Project": "project",
        "Description": "item",
        "Billable": "billable",
        "Start date": "date",
        "Start time": "start",
        "Duration": "duration",
    },
}

# The tables that come from the books, and not from logs.
OF_BOOKS = {
    "books": fields("reference client month issued currency net tax total status replaces"),
    "invoices": dict.fromkeys(_XERO.split(), "blank")
    | {
        "*ContactName": "contact",
        "*InvoiceNumber": "number",
        "Reference": "period",
        "*InvoiceDate": "issued",
        "Total": "total",
        "*Description": "description",
        "*Quantity": "quantity",
        "*UnitAmount": "amount",
        "TaxAmount": "tax",
        "Currency": "currency",
    },
}


# The columns that a table has only when it is for one client.
_FOR_CLIENT = {"ledger": ("billed", "billing", "billedCost"), "tasks": ("billed",)}


def render_csv(table: str, rows: Iterable[object], *, is_for_client: bool) -> Iterator[bytes]:
    """A table line by line, so that one of any size streams."""
    left_out = () if is_for_client else _FOR_CLIENT.get(table, ())
    paths = (TABLES | OF_BOOKS)[table]
    columns = {heading: path for heading, path in paths.items() if heading not in left_out}
    return csv_lines(columns, rows)


def csv_lines(columns: dict[str, str], rows: Iterable[object]) -> Iterator[bytes]:
    buffer = io.StringIO()
    writer = csv.writer(buffer)

    def line(cells: Sequence[object]) -> bytes:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow(map(_cell, cells))
        return buffer.getvalue().encode()

    # Without the byte-order mark, Excel reads UTF-8 as the system's code page.
    yield codecs.BOM_UTF8 + line(list(columns))
    yield from map(line, map(attrgetter(*columns.values()), rows))


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        value = " ".join(value)
    if isinstance(value, str):
        # A spreadsheet would run these as formulas. The apostrophe makes them text.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, datetime):
        # Spreadsheets read this form as a time, and no form that has an offset.
        return value.replace(tzinfo=None).isoformat(" ", "seconds")
    return value
