"""The metered requests that the books have seen, and which of them the logs have lost.

A provider charges for a lost request all the same, so its cost looks like a difference.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import TYPE_CHECKING

from pisnap.billing.bridge import Route, route_of, utc_month, with_stand_ins
from pisnap.billing.payers import payment_of
from pisnap.books.record import Metered
from pisnap.books.work import MonthWork
from pisnap.days import first_of_month, last_of_month, month_of
from pisnap.ledger.filters import Filter
from pisnap.ledger.keys import is_paid, request_keys
from pisnap.ledger.periods import DAY, Period
from pisnap.ledger.selection import select
from pisnap.zones import zone

if TYPE_CHECKING:
    from pisnap.books.month import Month, Today


def newly_metered(today: "Today", months: Iterable[str]) -> Iterator[Metered]:
    """The metered requests that these months have in any zone, and that no record has yet."""
    rows = (row for record in today.books.records for row in record.metered)
    known = frozenset[int]().union(*(row.requests for row in rows))
    found: defaultdict[tuple[date, Route], set[int]] = defaultdict(set)
    for first in map(first_of_month, months):
        days = Period(zone("UTC"), first - DAY, last_of_month(first) + DAY)
        for spend, named in with_stand_ins(select(today.ledger, Filter(days)).spend):
            if payment_of(spend, today.config).way != "plan":
                found[spend.day, route_of(named)].update(filter(is_paid, request_keys(spend)))
    for (day, route), keys in sorted(found.items()):
        if new := frozenset(keys - known):
            yield Metered(day=day, route=route, requests=new)


def lost_metered(month: "Month") -> Iterator[Metered]:
    """The metered requests of a month in UTC that a close saw, and that the logs lack."""
    today = month.today
    rows = [row for record in today.books.records for row in record.metered]
    for closed in (month, *month.closed_neighbours()):
        rows += (row for folder in closed.unrecorded.values() for row in folder.lost_metered())
    seen = MonthWork(today.ledger, utc_month(first_of_month(month.name)).period).seen
    for row in rows:
        if month_of(row.day) == month.name and (lost := row.requests - seen):
            yield row.model_copy(update={"requests": lost})
