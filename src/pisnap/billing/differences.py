"""Sharing what providers charged beyond the logs, by logged cost within each model.

A month is the provider's, in UTC, whatever the statement's zone. Money is in nano-dollars.
"""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from datetime import date
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from pisnap import formats
from pisnap.billing.bridge import (
    ALL_MODELS,
    CENT,
    ProviderBill,
    Route,
    bridge,
    by_model,
    configured_bills,
    everyones_spend,
    utc_month,
)
from pisnap.billing.payers import lacks_price, payment_of
from pisnap.billing.usage import bills_list_prices, charged_spend, waiver_of_spend
from pisnap.config import Config
from pisnap.config.accounts import Account
from pisnap.config.clients import Client
from pisnap.days import days_of_month, last_of_month, month_of, months_between
from pisnap.errors import UsageError
from pisnap.exports import Charge, Export
from pisnap.exports.models import model_key
from pisnap.formats import toml_key, toml_string
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.keys import request_keys
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import select
from pisnap.ledger.spend import Spend

_MOST_KEYS_NAMED = 5


class Tab(NamedTuple):
    """What the agents' keys of one account were charged in a month: all that sharing needs."""

    providers: tuple[str, ...]
    keys: tuple[str, ...]
    exporter: str  # the provider that wrote the export; empty for a plain table
    days: frozenset[date]  # those for which `amounts` is complete
    amounts: Mapping[tuple[date, str, bool], int]  # by day, item and whether that is tokens

    def as_bill(self, name: str) -> ProviderBill:
        charges = [
            Charge(day, item, amount, is_tokens)
            for (day, item, is_tokens), amount in sorted(self.amounts.items())
        ]
        return ProviderBill(
            name, self.providers, Account(), Export((), self.exporter, charges, self.days)
        )


class Compared(NamedTuple):
    """Some logged cost, and what was charged beyond it."""

    logged: int
    difference: int


class DifferenceShare(NamedTuple):
    """One client's part of a month's differences, and what it follows from."""

    tabs: dict[str, Tab]  # by account
    accounts: dict[str, Compared]  # everyone's, on the days and models with logs
    own: Compared
    requests: frozenset[int]  # the keys of everyone's requests that were compared
    own_requests: frozenset[int]  # those that give the client a part
    cells: frozenset[tuple[str, date, str]]  # each account, day and model that `own` has a part of

    def days_of(self, route: Route) -> set[date]:
        """The days on which it has a part of what was charged for a route."""
        names = [name for name, tab in self.tabs.items() if tab.as_bill(name).charges_for(route)]
        items = ALL_MODELS, model_key(route.model)
        return {day for name, day, item in self.cells if name in names and item in items}


def difference_shares(ledger: Ledger, filter: Filter) -> Iterator[tuple[str, int]]:
    """A client's share of the differences in each month of a range: the month and the amount."""
    period = filter.period
    if not ledger.config.client(filter.client or "").share_difference:
        return
    days = {spend.day for spend in charged_spend(ledger, filter)}
    days.update(day for day in (period.first, period.last) if day)
    for month in months_between(min(days), max(days)) if days else ():
        last = last_of_month(month)
        if (period.first or month) > month or (period.last or last) < last:
            raise UsageError(
                f"clients.{filter.client}.share_difference is for whole months, and this range "
                f"holds only a part of {month_of(month)}",
                hint="; use --month",
            )
        if share := share_of(ledger, filter, month):
            yield month_of(month), share.own.difference


def share_of(
    ledger: Ledger,
    filter: Filter,
    month: date,
    known: Mapping[str, Tab] | None = None,
    unbilled: Container[int] = (),
) -> DifferenceShare | None:
    """A client's share in the month that begins on this day; None if it is billed no usage.

    The `known` tabs stand in for today's exports. The `unbilled` requests keep their parts.
    """
    key, config, period = filter.client or "", ledger.config, filter.period
    client, spends = config.client(key), everyones_spend(ledger, month)
    own = select(ledger, utc_month(month, filter)).spend
    billed = {
        request_keys(spend)[0]: part
        for spend in own
        if (part := _billed_part(spend, client, config, period, unbilled))
    }
    if not billed:
        return None
    try:
        used = [spend for spend in own if request_keys(spend)[0] in billed]
        tabs = dict(known or {})
        tabs |= _further_tabs(config, month, used, spends, tabs)
        return _shared(tabs, billed, month, spends, config)
    except UsageError as error:
        raise UsageError(f"{key}: share_difference {error}") from None


def _billed_part(
    spend: Spend, client: Client, config: Config, period: Period, unbilled: Container[int]
) -> Fraction:
    """How much of a metered spend's cost is on a line of the client's, before any markup."""
    payment, whole = payment_of(spend, config), spend.tally.effective
    if payment.way == "plan" or client.usage == "included" or not whole:
        return Fraction(0)
    is_listed = not spend.tally.from_table or bills_list_prices(payment, client)
    costs = spend.effective_costs() if is_listed else spend.logged_costs()
    days = list(map(period.day, spend.times()))
    free = {day for day in set(days) if waiver_of_spend(client, replace(spend, day=day))}
    rows = zip(costs, days, request_keys(spend), strict=True)
    due = (cost for cost, day, key in rows if day not in free and key not in unbilled)
    return Fraction(sum(due), whole)


def _shared(
    tabs: dict[str, Tab],
    billed: Mapping[int, Fraction],
    month: date,
    spends: Sequence[Spend],
    config: Config,
) -> DifferenceShare:
    """A client's share. `billed` has its part of each spend, by the key of the first request."""
    accounts, requests, logged, difference = {}, set[int](), Fraction(0), Fraction(0)
    cells, own_requests = set[tuple[str, date, str]](), set[int]()
    for name, tab in sorted(tabs.items()):
        compared = bridge(tab.as_bill(name), month, spends, config)
        if sum(spend.tally.effective for spend in compared.uncovered) >= CENT:
            raise _incomplete(name, month, sorted({spend.day for spend in compared.uncovered}))
        requests.update(
            key for cell in compared.cells for spend, _ in cell.costs for key in request_keys(spend)
        )
        # What was charged for tokens with no price is no difference, and cannot be told from one.
        priced = (
            cell
            for cell in compared.cells
            if not any(lacks_price(spend) for spend, _ in cell.costs)
        )
        models = by_model(priced)
        for item, model in models.items():
            own = Fraction(0)
            for spend, cost in model.costs:
                keys = request_keys(spend)
                if keys[0] in billed:
                    own += cost * billed[keys[0]]
                    own_requests.update(keys)
            logged, difference = logged + own, difference + own * model.per_dollar()
            cells.update((name, spend.day, item) for spend, _ in model.costs if own)
        accounts[name] = Compared(
            sum(cost for model in models.values() for _, cost in model.costs),
            sum(model.amount for model in models.values()),
        )
    part = Compared(round(logged), round(difference))
    return DifferenceShare(
        tabs, accounts, part, frozenset(requests), frozenset(own_requests), frozenset(cells)
    )


def _further_tabs(
    config: Config,
    month: date,
    used: Sequence[Spend],
    everyone: Sequence[Spend],
    known: Mapping[str, Tab],
) -> dict[str, Tab]:
    """Today's tabs of the accounts at which a client has usage, and that are not yet known."""
    settled = [tab.as_bill(name) for name, tab in known.items()]
    used = [spend for spend in used if spend.provider and not _is_on(settled, spend)]
    bills = [bill for bill in configured_bills(config) if bill.name not in known] if used else []
    providers = {spend.provider.lower() for spend in everyone}
    strays = [spend.provider.lower() for spend in used if not _is_on(bills, spend)]
    if strays and not (config.accounts or known):
        raise UsageError(
            f"needs what {min(strays)} charged; download that month's costs, and add to "
            f"pisnap.toml:\n[accounts.{toml_key(min(strays))}]\n"
            'charges = ["./charges/*.csv"]\nkeys = ["..."]  # the keys or projects of your agents'
        )
    for bill in bills if strays else ():
        if not (bill.account.providers or bill.export.provider or bill.name.lower() in providers):
            _require_days(bill, month)
            raise UsageError(
                f"needs to know whose usage accounts.{bill.name} pays for; "
                f"add under [accounts.{toml_key(bill.name)}] a line such as:\n"
                f"providers = [{toml_string(min(strays))}]"
            )
    return {bill.name: tab_of(bill, month) for bill in bills if any(map(bill.is_for, used))}


def _is_on(bills: Sequence[ProviderBill], spend: Spend) -> bool:
    return any(bill.is_for(spend) for bill in bills)


def tab_of(bill: ProviderBill, month: date) -> Tab:
    """What an account's agents were charged in a month. UsageError if its export cannot tell."""
    account, export = bill.account, bill.export
    days = _require_days(bill, month)
    charges = [charge for charge in export.charges if charge.day in days]
    names = {charge.keys for charge in charges}
    # A charge that names no key may be anyone's, so only "*" passes it on.
    agents = {own for own in names if account.keys and account.is_agents(own or ("",))}
    if not account.keys or (names and not agents):
        raise _lacking_keys(bill, sorted({own[0] for own in names if own}))
    amounts: Counter[tuple[date, str, bool]] = Counter()
    for charge in (charge for charge in charges if charge.keys in agents):
        item = model_key(charge.item) if charge.is_tokens else charge.item
        amounts[charge.day, item, charge.is_tokens] += charge.amount
    told = {charge.day for charge in charges if charge.keys or () in agents}
    untold = {charge.day for charge in charges} - told
    # Usage after the last charge suggests an early download.
    last = max((charge.day for charge in export.charges), default=date.min)
    complete = frozenset(day for day in days - untold if day <= last)
    return Tab(bill.providers, account.keys, export.provider, complete, dict(amounts))


def _require_days(bill: ProviderBill, month: date) -> set[date]:
    """The month's days that an export covers. One that states its range must have them all."""
    every_day = set(days_of_month(month))
    lacking = sorted(every_day - bill.export.days)
    if len(lacking) == len(every_day) or (lacking and bill.export.states_range):
        raise _incomplete(bill.name, month, lacking)
    return every_day.difference(lacking)


def _incomplete(name: str, month: date, days: Sequence[date]) -> UsageError:
    return UsageError(
        f"needs an export that covers {month_of(month)}, and accounts.{name} has none for "
        f"{formats.period(days[0], days[-1])}.\n"
        "Download the month's costs by key or project, a day after its end. If those days cost "
        f"nothing, add a later export too. Name the files under [accounts.{toml_key(name)}]:\n"
        'charges = ["./charges/*.csv"]'
    )


def _lacking_keys(bill: ProviderBill, names: Sequence[str]) -> UsageError:
    where = f"under [accounts.{toml_key(bill.name)}]"
    if not names:
        return UsageError(
            f"needs the agents' `keys`, and the export of accounts.{bill.name} names no key.\n"
            f"Download it by key or project. Or, if all its charges are the agents', put {where}:\n"
            'keys = ["*"]'
        )
    listed = ", ".join(map(toml_string, names[:_MOST_KEYS_NAMED]))
    lack = f"those of accounts.{bill.name} match no charge"
    return UsageError(
        f"needs the agents' `keys`, and {lack if bill.account.keys else 'none are set'}.\n"
        f"Put this line {where}, with only the keys that your agents use:\nkeys = [{listed}]"
    )
