"""Refusing a range in which a client's terms change, as a report has only one month's."""

from collections.abc import Callable, Iterator
from datetime import date

from pisnap.config.clients import Client
from pisnap.days import last_of_month
from pisnap.errors import UsageError
from pisnap.ledger.periods import DAY
from pisnap.report.basis import Basis

# Picks those of a client's terms on which one kind of report depends.
Bearing = Callable[[Client], object]


def on_time(terms: Client) -> object:
    return terms.time, terms.bills_time, terms.itemise, terms.tickets


def on_rows(terms: Client) -> object:
    usage = terms.usage, terms.folded_markup, terms.bill_subscriptions, terms.bill_estimates
    return terms.bills_time, usage


def on_statement(terms: Client) -> object:
    return terms.model_dump(exclude={"budget", "monthly_budget"})


def require_same_terms(basis: Basis, bearing: Bearing) -> None:
    """Raise UsageError if the terms of the basis's client are not the same all through it."""
    ledger, own = basis.ledger, basis.query.client or ""
    first = basis.period.first or (basis.days_with_data() or (ledger.terms_day,))[0]
    watched = {own: bearing}
    if ledger.config.client(own).time == "attended" and bearing is not on_rows:
        # Attended minutes are shared with the other clients whose time is attended.
        watched = {key: lambda terms: terms.time for key in ledger.dated_clients} | watched
    for key, part in watched.items():
        client = ledger.dated_clients[key]
        for day in sorted(day for day in _turns(client) if first < day <= ledger.terms_day):
            if part(client.in_month(day - DAY)) != part(client.in_month(day)):
                raise UsageError(
                    f"the terms of clients.{key} change on {day}, and this needs one set of terms",
                    hint=f"; use --month, or --to {day - DAY} and then --from {day}",
                )


def _turns(client: Client) -> Iterator[date]:
    """The days on which a client's terms may differ from the day before's."""
    yield from (change.first for change in client.changes)
    if client.first:
        yield client.first.replace(day=1)
    if client.last and last_of_month(client.last) < date.max:
        yield last_of_month(client.last) + DAY
