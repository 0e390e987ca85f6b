"""Sorting a report's long lists, and cutting them into pages."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from pisnap.render.layout import MOST_EVENTS, MOST_SESSIONS
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import SessionRow
from pisnap.ui.addresses import Address
from pisnap.ui.choices import chosen
from pisnap.ui.guard import Refusal

T = TypeVar("T")


class Order(NamedTuple):
    label: str
    key: Callable[[SessionRow], Any]
    starts_descending: bool


ORDERS = {
    # A report's sessions are in this order already.
    "date": Order("Date", lambda row: 0, True),
    "cost": Order("Cost", lambda row: row.usage.cost.effective, True),
    "tokens": Order("Tokens", lambda row: row.usage.tokens.total, True),
    "name": Order("Name", lambda row: (not row.name, (row.name or "").casefold()), False),
    "project": Order("Project", lambda row: row.project.casefold(), False),
}


class ListPage(NamedTuple, Generic[T]):
    rows: Sequence[T]
    elsewhere: Sequence[T]  # on the other pages
    number: int
    pages: int
    first_row: int
    last_row: int
    all_rows: int


def sort_of(address: Address) -> str:
    """A key of ORDERS, after a minus if descending."""
    return chosen(address, "sort", [*ORDERS, *(f"-{name}" for name in ORDERS)]) or "-date"


def in_order(sessions: Sequence[SessionRow], sort: str) -> Sequence[SessionRow]:
    rows = sorted(sessions, key=ORDERS[sort.removeprefix("-")].key)
    return rows[::-1] if sort.startswith("-") else rows


def page_of(address: Address, rows: Sequence[T], size: int) -> ListPage[T]:
    """A number past the end gives the last page, as a list may have shrunk since it was linked."""
    typed = address.get("page") or "1"
    if not (typed.isascii() and typed.isdigit() and len(typed) < 10 and int(typed)):
        raise Refusal(400, "`page` must be a number from 1.", parameter="page")
    starts = range(0, len(rows) or 1, size)
    number = min(int(typed), len(starts))
    start = starts[number - 1]
    shown = rows[start : start + size]
    rest = [*rows[:start], *rows[start + size :]]
    return ListPage(shown, rest, number, len(starts), start + 1, start + len(shown), len(rows))


def shortfall(report: Report) -> tuple[int, int, str] | None:
    """How many rows a snapshot lists, of how many, and of what; None if it lists them all."""
    if report.session:
        count, most, things = len(report.session.ledger), MOST_EVENTS, "events"
    elif report.target == "history":
        count, most, things = len(report.sessions), MOST_SESSIONS, "sessions"
    else:
        return None
    return (most - 1, count, things) if count > most else None
