"""Tables for spreadsheets."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from operator import attrgetter

from pydantic.alias_generators import to_camel

_USAGE = {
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


def _fields(names: str) -> dict[str, str]:
    return {to_camel(name): name for name in names.split()}


# Each table's headings, and where in a row the values are.
TABLES = {
    "ledger": _fields(
        "at project session agent kind model tool status confidence duration_ms "
        "input output cache_read cache_write tokens cost effective_cost"
    ),
    "days": _fields("date generations") | _USAGE,
    "models": _fields("name billing generations") | _USAGE,
    "projects": _fields("name sessions") | _USAGE,
    "sessions": _fields("first_at last_at id name project models generations subagents") | _USAGE,
    "tasks": _fields(
        "started_at ended_at id session project status evidence subagents "
        "wall_ms waiting_ms work_ms reported_cost"
    ),
    "statement": _fields(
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

# The further columns of a table for one client.
_BILLING = {"ledger": _fields("billed billing billed_cost"), "tasks": _fields("billed")}
# These follow even those, so that no column of an earlier release moves.
_TRAILING = {"tasks": _fields("hub_project hub_task segments_ms")}


def render_csv(table: str, rows: Iterable[object], *, is_for_client: bool) -> Iterator[bytes]:
    """A table line by line, so that one of any size streams."""
    columns = TABLES[table] | (_BILLING.get(table, {}) if is_for_client else {})
    columns |= _TRAILING.get(table, {})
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
