"""Sharing a subscription's monthly fee among all the work that it paid for."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from fractions import Fraction

from pisnap.billing.billable import FeeShare, month_of
from pisnap.billing.waivers import waiver_of_spend
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.facts.tally import NANOS_PER_DOLLAR, Tally, total
from pisnap.ledger.book import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.periods import Period
from pisnap.ledger.selection import select
from pisnap.ledger.spend import Spend
from pisnap.query import last_of_month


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


def fee_shares(ledger: Ledger, filter: Filter) -> Iterator[FeeShare]:
    """A client's shares: by effective cost, or by tokens if nothing in the month has a cost."""
    config, period = ledger.config, filter.period
    if not config.subscriptions:
        return
    client = config.client(filter.client or "")
    charged = (one for one in select(ledger, filter).spend if not waiver_of_spend(client, one))
    for (key, month), own in sorted(
        _by_plan(config, charged).items(), key=lambda one: one[0][::-1]
    ):
        plan = config.subscriptions[key]
        days = max(month, plan.first or month), min(last_of_month(month), plan.last or date.max)
        if (period.first or date.min) > days[0] or (period.last or date.max) < days[1]:
            raise UsageError(
                f"the fee of subscriptions.{key} is shared by a whole month's usage, and this "
                f"range holds only a part of {month_of(month)}; use --month"
            )
        everyone = select(ledger, Filter(Period(period.zone, *days))).spend
        whole = _by_plan(config, iter(everyone))[key, month]
        if whole.tokens or whole.effective:
            share = (
                Fraction(own.effective, whole.effective)
                if whole.effective
                else Fraction(own.tokens, whole.tokens)
            )
            fee = Fraction(plan.fee) * (100 + Fraction(client.folded_markup)) / 100
            yield FeeShare(plan.name or key, month_of(month), round(fee * share * NANOS_PER_DOLLAR))


def _by_plan(config: Config, spends: Iterator[Spend]) -> dict[tuple[str, date], Tally]:
    """What each subscription covers in each month."""
    covered: defaultdict[tuple[str, date], list[Tally]] = defaultdict(list)
    for spend in spends:
        if key := subscription_of(spend, config):
            covered[key, spend.day.replace(day=1)].append(spend.tally)
    return {month: total(tallies) for month, tallies in covered.items()}
