"""Sharing a subscription's monthly fee among all the work that it paid for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from fractions import Fraction
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo

from pisnap.billing.billable import FeeShare, month_of
from pisnap.billing.waivers import waiver_of_spend
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.facts.tally import NANOS_PER_DOLLAR, Tally, total
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import select
from pisnap.ledger.spend import Spend
from pisnap.query import last_of_month

# The usage that each subscription covers, by a month's first day and the subscription's key.
Covered = dict[tuple[date, str], Tally]

# Every client's share needs the same sums, so they are kept for as long as their ledger is.
_MONTHS: WeakKeyDictionary[Ledger, dict[tuple[ZoneInfo, date], Covered]] = WeakKeyDictionary()


def subscription_of(spend: Spend, config: Config) -> str | None:
    """The key of the first subscription that covers these requests."""
    stretch = spend.stretch
    for key, plan in config.subscriptions.items():
        if (
            spend.provider.lower() in plan.providers
            and plan.holds_on(spend.day)
            and (not plan.sources or stretch.file.producer.name in plan.sources)
            and (not plan.people or stretch.attribution.person in plan.people)
        ):
            return key
    return None


def is_on_plan(spend: Spend, config: Config) -> bool:
    """Whether these requests were paid for by a flat fee, shared or not."""
    return config.is_subscription(spend.provider) or bool(subscription_of(spend, config))


def fee_shares(ledger: Ledger, filter: Filter) -> Iterator[FeeShare]:
    """A client's shares: by effective cost, or by tokens if nothing in the month has a cost."""
    config, period = ledger.config, filter.period
    if not config.subscriptions:
        return
    client = config.client(filter.client or "")
    charged = (one for one in select(ledger, filter).spend if not waiver_of_spend(client, one))
    covered = by_plan(config, charged)
    for month, key in sorted(covered):
        plan = config.subscriptions[key]
        first = max(month, plan.first or month)
        last = min(last_of_month(month), plan.last or date.max)
        if (period.first or first) > first or (period.last or last) < last:
            raise UsageError(
                f"the fee of subscriptions.{key} is shared by a whole month's usage, and this "
                f"range holds only a part of {month_of(month)}; use --month"
            )
        share = _share(covered[month, key], _of_everyone(ledger, period.zone, month)[month, key])
        fee = Fraction(plan.fee) * (100 + Fraction(client.folded_markup)) / 100
        yield FeeShare(plan.name or key, month_of(month), round(fee * share * NANOS_PER_DOLLAR))


def _share(own: Tally, whole: Tally) -> Fraction:
    if whole.effective:
        return Fraction(own.effective, whole.effective)
    return Fraction(own.tokens, whole.tokens or 1)


def _of_everyone(ledger: Ledger, zone: ZoneInfo, month: date) -> Covered:
    known = _MONTHS.setdefault(ledger, {})
    if (zone, month) not in known:
        everyone = select(ledger, Filter(Period(zone, month, last_of_month(month))))
        known[zone, month] = by_plan(ledger.config, everyone.spend)
    return known[zone, month]


def by_plan(config: Config, spends: Iterable[Spend]) -> Covered:
    covered: defaultdict[tuple[date, str], list[Tally]] = defaultdict(list)
    for spend in spends:
        if key := subscription_of(spend, config):
            covered[spend.day.replace(day=1), key].append(spend.tally)
    return {which: total(tallies) for which, tallies in covered.items()}
