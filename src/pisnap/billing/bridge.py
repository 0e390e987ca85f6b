"""Holding what a provider charged against the logs, by day in UTC and by model.

Money is in nano-dollars. Every charge and every metered request of a covered day is in exactly one
cell, so the sums need no rounding.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from fractions import Fraction
from functools import cache, cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pisnap.billing.payers import payment_of
from pisnap.config import Config
from pisnap.config.accounts import Account
from pisnap.days import days_of_month, last_of_month
from pisnap.errors import UsageError
from pisnap.exports import SEARCH, Charge, Export
from pisnap.exports.models import model_key
from pisnap.facts.tally import NANOS_PER_DOLLAR
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import select
from pisnap.ledger.spend import Spend
from pisnap.zones import zone

ALL_MODELS = ""  # the one item of a day on which an export names no model
CENT = NANOS_PER_DOLLAR // 100
_GATEWAY = "gateway"
# Every client's share needs the same usage, so it is kept for as long as its ledger is.
_MONTHS: WeakKeyDictionary[Ledger, dict[date, list[Spend]]] = WeakKeyDictionary()


class Route(NamedTuple):
    """Where a request went, which decides whose bill it is on."""

    provider: str
    model: str
    is_cloud: bool = False


def route_of(spend: Spend) -> Route:
    return Route(spend.provider.lower(), spend.action.model, spend.payer == "cloud")


class ProviderBill(NamedTuple):
    """An account with its export."""

    name: str
    providers: tuple[str, ...]  # also `gateway/KEY`, for one model behind Claude Code's gateway
    account: Account
    export: Export

    @property
    def whole_providers(self) -> tuple[str, ...]:
        return tuple(provider for provider in self.providers if "/" not in provider)

    def is_for(self, spend: Spend) -> bool:
        return self.charges_for(route_of(spend))

    def charges_for(self, route: Route) -> bool:
        """Whether a route leads to its providers. A cloud bills its makers' models itself."""
        provider, _, name = route.model.partition("/")
        if provider == _GATEWAY and "/" in name and _routed(name) in self.providers:
            return True
        is_resold = route.is_cloud and self.export.provider == route.provider
        return route.provider in self.providers and not is_resold


@dataclass(eq=False)
class Cell:
    """The agents' charges and the logged usage of one day, for one model or one service."""

    day: date
    item: str  # a `model_key`, a service, or ALL_MODELS
    is_tokens: bool
    charges: list[Charge] = field(default_factory=list)
    costs: list[tuple[Spend, int]] = field(default_factory=list)  # each with its cost in this cell

    @cached_property
    def charged(self) -> int:
        return sum(charge.amount for charge in self.charges)

    @cached_property
    def logged(self) -> int:
        return sum(cost for _, cost in self.costs)

    @property
    def difference(self) -> int:
        return self.charged - self.logged


class Difference(NamedTuple):
    """What was charged for a model beyond its logs, on the days that have some."""

    amount: int
    costs: list[tuple[Spend, int]]  # to share it by; they add up to more than zero

    def per_dollar(self) -> Fraction:
        """The share that goes with each dollar of logged cost."""
        return Fraction(self.amount, sum(cost for _, cost in self.costs))


@dataclass(frozen=True)
class Bridge:
    """One bill for one month. charged = other_keys + logged + not_tokens + no_logs + rest."""

    bill: ProviderBill
    days: list[date]  # those that the export covers
    uncovered_days: list[date]
    cells: list[Cell]
    other_charges: list[Charge]  # of keys that are not the agents'
    uncovered: list[Spend]  # metered, on the days that the export does not cover
    on_plans: list[Spend]

    @property
    def charged(self) -> int:
        return self.other_keys + sum(cell.charged for cell in self.cells)

    @property
    def other_keys(self) -> int:
        return sum(charge.amount for charge in self.other_charges)

    @property
    def logged(self) -> int:
        return sum(cell.logged for cell in self.cells)

    @property
    def not_tokens(self) -> int:
        return sum(cell.difference for cell in self.cells if not cell.is_tokens)

    @property
    def no_logs(self) -> int:
        return sum(cell.charged for cell in self.cells if cell.is_tokens and not cell.costs)

    @property
    def rest(self) -> int:
        return sum(cell.difference for cell in self.cells if cell.is_tokens and cell.costs)

    @cached_property
    def last_charged(self) -> date | None:
        """The last day with a charge in any month. Usage after it suggests an early download."""
        return max((charge.day for charge in self.bill.export.charges), default=None)

    def booked_cells(self) -> list[Cell]:
        """The cells up to the last charge: only these can be trusted to be complete."""
        return [cell for cell in self.cells if cell.day <= (self.last_charged or date.min)]

    def differences(self) -> dict[str, Difference]:
        """The `rest` by model, over the booked days on which its logs have a cost."""
        return by_model(self.booked_cells())


def by_model(cells: Iterable[Cell]) -> dict[str, Difference]:
    """Each model's difference, over those of these cells in which its logs have a cost."""
    logged: defaultdict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        if cell.is_tokens and cell.logged > 0:
            logged[cell.item].append(cell)
    return {
        model: Difference(
            sum(cell.difference for cell in own), [cost for cell in own for cost in cell.costs]
        )
        for model, own in sorted(logged.items())
    }


def configured_bills(config: Config) -> list[ProviderBill]:
    bills = [bill_of(name, account, account.export) for name, account in config.accounts.items()]
    return apart(bills)


def bill_of(name: str, account: Account, export: Export) -> ProviderBill:
    providers = account.providers or (export.provider or name.lower(),)
    # Claude Code logs no provider, but the `maker/model` with which OpenRouter answers.
    if export.provider == "openrouter":
        models = {charge.item for charge in export.charges if charge.is_tokens}
        providers = (*providers, *sorted(set(map(_routed, models))))
    return ProviderBill(name, providers, account, export)


def _routed(model: str) -> str:
    return f"{_GATEWAY}/{model_key(model)}"


def apart(bills: list[ProviderBill]) -> list[ProviderBill]:
    """These bills, once it is certain that no request is on two of them."""
    owners: dict[str, str] = {}
    for bill in bills:
        for provider in bill.whole_providers:
            if (other := owners.setdefault(provider, bill.name)) != bill.name:
                raise UsageError(
                    f"the accounts {other} and {bill.name} are both at {provider}, "
                    "and logs do not show which of them paid; keep one"
                )
    if _GATEWAY in owners:  # that account has all of its models
        return [bill._replace(providers=bill.whole_providers) for bill in bills]
    return bills


def utc_month(month: date, filter: Filter | None = None) -> Filter:
    """A filter's work, or everyone's, in the month that begins on this day, as providers count."""
    period = Period(zone("UTC"), month, last_of_month(month))
    return replace(filter, period=period) if filter else Filter(period)


def everyones_spend(ledger: Ledger, month: date) -> list[Spend]:
    """All usage in the month that begins on this day, as providers count."""
    known = _MONTHS.setdefault(ledger, {})
    if month not in known:
        known[month] = select(ledger, utc_month(month)).spend
    return known[month]


def bridges(ledger: Ledger, month: date) -> list[Bridge]:
    """The bridge of each configured account, for the month that begins on this day."""
    bills = configured_bills(ledger.config)
    spends = everyones_spend(ledger, month) if bills else []
    return [bridge(bill, month, spends, ledger.config) for bill in bills]


def bridge(bill: ProviderBill, month: date, spends: Sequence[Spend], config: Config) -> Bridge:
    """A bill against `everyones_spend` of a month. Usage of no known payer counts as metered."""
    every_day = days_of_month(month)
    covered = bill.export.days.intersection(every_day)
    is_agents = cache(bill.account.is_agents)
    others: list[Charge] = []
    charges: defaultdict[date, list[Charge]] = defaultdict(list)
    for charge in bill.export.charges:
        if charge.day in covered:
            (charges[charge.day] if is_agents(charge.keys) else others).append(charge)
    on_plans: list[Spend] = []
    metered: defaultdict[date, list[tuple[Spend, str]]] = defaultdict(list)
    for spend, named in with_stand_ins(spends):
        if (spend.tally.tokens or spend.tally.effective) and bill.is_for(named):
            if payment_of(spend, config).way == "plan":
                on_plans.append(spend)
            else:
                metered[spend.day].append((spend, named.action.model))
    uncovered_days = [day for day in every_day if day not in covered]
    return Bridge(
        bill,
        days=sorted(covered),
        uncovered_days=uncovered_days,
        cells=[cell for day in sorted(covered) for cell in _cells(day, charges[day], metered[day])],
        other_charges=others,
        uncovered=[spend for day in uncovered_days for spend, _ in metered[day]],
        on_plans=on_plans,
    )


def with_stand_ins(spends: Sequence[Spend]) -> Iterator[tuple[Spend, Spend]]:
    """Each spend, with one that names its model: itself, or else its log's nearest response.

    Summaries and tools' own usage are logged without a model, but charged with one.
    """
    named: defaultdict[object, list[Spend]] = defaultdict(list)
    for spend in spends:
        if spend.action.model:
            named[spend.stretch.log_id].append(spend)
    for spend in spends:
        if spend.action.model:
            yield spend, spend
            continue
        start = spend.times()[0]
        candidates = [
            other for other in named[spend.stretch.log_id] if spend.provider in ("", other.provider)
        ]
        distances = [min(abs(at - start) for at in other.times()) for other in candidates]
        yield spend, candidates[distances.index(min(distances))] if candidates else spend


def _cells(day: date, charges: Sequence[Charge], spends: Sequence[tuple[Spend, str]]) -> list[Cell]:
    """One day's cells. Each spend comes with its model, if that is known."""
    cells: dict[tuple[bool, str], Cell] = {}
    for_tokens = [charge for charge in charges if charge.is_tokens]
    is_one_sum = not all(charge.item for charge in for_tokens)
    dearest = max(for_tokens, key=lambda charge: charge.amount).item if for_tokens else ALL_MODELS

    def cell(item: str, is_tokens: bool) -> Cell:
        if is_tokens:
            item = ALL_MODELS if is_one_sum else model_key(item)
        return cells.setdefault((is_tokens, item), Cell(day, item, is_tokens))

    for charge in charges:
        cell(charge.item, charge.is_tokens).charges.append(charge)
    lists_searches = (False, SEARCH) in cells
    for spend, model in spends:
        cost = spend.tally.effective
        if lists_searches and spend.rate and (fees := spend.rate.search * spend.tally.searches):
            cell(SEARCH, is_tokens=False).costs.append((spend, fees))
            cost -= fees
        cell(model or dearest, is_tokens=True).costs.append((spend, cost))
    return [cells[key] for key in sorted(cells)]
