"""Sharing each subscription's monthly fee among the usage that it covered."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from fractions import Fraction
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pisnap.billing.billable import FeeShare
from pisnap.billing.payers import payment_of
from pisnap.billing.usage import charged_spend
from pisnap.config import Config
from pisnap.days import last_of_month, month_of
from pisnap.errors import UsageError
from pisnap.facts.tally import NANOS_PER_DOLLAR, total
from pisnap.facts.unread import Unread
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import select
from pisnap.ledger.spend import Spend

# The usage that each fee pays for, by a month's first day and the subscription's key.
Covered = dict[tuple[date, str], list[Spend]]

# Every client's share needs the same usage, so it is kept for as long as its ledger is.
_MONTHS: WeakKeyDictionary[Ledger, dict[Period, Covered]] = WeakKeyDictionary()


class Portion(NamedTuple):
    """How much of one month's fee falls on some usage."""

    month: date
    key: str
    fraction: Fraction
    unpriced: list[Spend]  # anyone's, for want of whose price the fraction is not the true one


def portions(ledger: Ledger, period: Period, spends: Iterable[Spend]) -> Iterator[Portion]:
    """The part of each fee that falls on these spends: by cost or, if none has one, by tokens."""
    for (month, key), covered in sorted(_by_fee(ledger.config, spends).items()):
        everyone = _of_everyone(ledger, period.with_days(month, last_of_month(month)))[month, key]
        own, whole = (total([spend.tally for spend in part]) for part in (covered, everyone))
        if not whole.effective:
            yield Portion(month, key, Fraction(own.tokens, whole.tokens or 1), [])
            continue
        is_shared = 0 < own.tokens < whole.tokens
        unpriced = [spend for spend in everyone if is_shared and spend.tally.tokens_without_cost]
        yield Portion(month, key, Fraction(own.effective, whole.effective), unpriced)


def unread_users(ledger: Ledger, key: str) -> list[Unread]:
    """The logs that were left out, and that may hold usage of a plan."""
    plan = ledger.config.subscriptions[key]
    return [
        logs
        for logs in ledger.unread
        if not (plan.sources and logs.source) or logs.source in plan.sources
        if not (plan.people and logs.person) or logs.person in plan.people
    ]


def fee_shares(ledger: Ledger, filter: Filter) -> Iterator[FeeShare]:
    """A client's shares. A fee in the client's own currency is not taken through dollars."""
    config, period = ledger.config, filter.period
    if not config.subscriptions:
        return
    client = config.client(filter.client or "")
    for month, key, fraction, _ in portions(ledger, period, charged_spend(ledger, filter)):
        plan = config.subscriptions[key]
        first = max(month, plan.first or month)
        last = min(last_of_month(month), plan.last or date.max)
        if (period.first or first) > first or (period.last or last) < last:
            raise UsageError(
                f"the fee of subscriptions.{key} is shared by a whole month's usage, and this "
                f"range holds only a part of {month_of(month)}",
                hint="; use --month",
            )
        currency = plan.currency if plan.currency == client.currency != "USD" else None
        fee = Fraction(plan.fee or 0) if currency else plan.dollars(month_of(month))
        if fee is None:
            raise UsageError(
                f"subscriptions.{key}.exchange has no rate for {month_of(month)}; "
                f'add "{month_of(month)}" = the number of {plan.currency} per US dollar'
            )
        fee *= (100 + Fraction(client.folded_markup)) / 100
        nanos = round(fee * fraction * NANOS_PER_DOLLAR)
        yield FeeShare(
            plan.name or key, month_of(month), nanos, currency, round(fee * NANOS_PER_DOLLAR)
        )


def _of_everyone(ledger: Ledger, month: Period) -> Covered:
    known = _MONTHS.setdefault(ledger, {})
    if month not in known:
        known[month] = _by_fee(ledger.config, select(ledger, Filter(month)).spend)
    return known[month]


def _by_fee(config: Config, spends: Iterable[Spend]) -> Covered:
    covered: Covered = defaultdict(list)
    for spend in spends:
        payment = payment_of(spend, config)
        if payment.plan and payment.has_fee:
            covered[spend.day.replace(day=1), payment.plan].append(spend)
    return covered
