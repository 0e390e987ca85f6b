"""Which requests are billed and at what cost in US dollars: waivers, and shares of plans' fees."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from fractions import Fraction
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from pisnap.billing.billable import FeeShare, Treatment, month_of
from pisnap.config import Config
from pisnap.config.clients import Client, NoCharge
from pisnap.errors import UsageError
from pisnap.facts.tally import NANOS_PER_DOLLAR, Tally, flat_tally, total
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter, matches_branch
from pisnap.ledger.model import Attribution
from pisnap.ledger.periods import Period
from pisnap.ledger.projects import matches_project
from pisnap.ledger.selection import Excerpt, Selection, select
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
            and (not plan.sources or stretch.source.name in plan.sources)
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
    charged = (
        spend for spend in select(ledger, filter).spend if not waiver_of_spend(client, spend)
    )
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


def waives(rule: NoCharge, whose: Attribution, git_branch: str, day: date) -> bool:
    return (
        rule.holds_on(day)
        and whose.session.id.startswith(rule.session or "")
        and (rule.project is None or matches_project(rule.project, whose.project))
        and (rule.branch is None or matches_branch(rule.branch, git_branch))
    )


def waiver_of(client: Client, whose: Attribution, git_branch: str, day: date) -> NoCharge | None:
    """The first rule that fits. Work with no known branch may have been on any rule's."""
    for rule in client.no_charge:
        if waives(rule, whose, git_branch, day):
            return rule
    for rule in () if git_branch else client.no_charge:
        is_ruled_out = whose.session.id.startswith(rule.not_on_branch)
        named = (rule.branch or "").removeprefix("refs/heads/")  # a glob matches its own text
        if not is_ruled_out and waives(rule, whose, named, day):
            return rule
    return None


def waiver_of_spend(client: Client, spend: Spend) -> NoCharge | None:
    return waiver_of(client, spend.stretch.attribution, spend.stretch.git_branch.name, spend.day)


def as_billed(selection: Selection, client: Client, config: Config) -> Selection:
    """A client's selection as its statement has it.

    Copies go, as they may be of another client's work. So do the table's estimates, unless they
    are billed, and the list price of what a shared fee pays for. A folded markup raises every
    cost and price, so that no figure gives it away.
    """

    def billed(spend: Spend) -> Iterable[Spend]:
        if subscription_of(spend, config):
            return map(_without_cost, spend.each())
        if spend.tally.from_table and not client.bill_estimates:
            spend = spend.part(spend.rows, None)
        if not client.folded_markup:
            return [spend]
        return (_folded(request, (100 + client.folded_markup) / 100) for request in spend.each())

    def all_billed(spends: list[Spend]) -> list[Spend]:
        return [part for spend in spends for part in billed(spend)]

    excerpts = [
        Excerpt(excerpt.session, excerpt.stretches, all_billed(excerpt.spend))
        for excerpt in selection.excerpts
    ]
    return Selection(selection.filter, excerpts, copies=[], rollups=all_billed(selection.rollups))


def treatment(spend: Spend, client: Client, config: Config) -> Treatment:
    """The kind of line that has the cost of a spend, or why none does."""
    if waiver_of_spend(client, spend):
        return "no-charge"
    is_flat = config.is_subscription(spend.provider) and not client.bill_subscriptions
    if is_flat or subscription_of(spend, config):
        return "subscription"
    if spend.rate:
        return "estimate"
    return "unpriced" if spend.tally.unpriced and not spend.tally.cost else "usage"


def _without_cost(request: Spend) -> Spend:
    old = request.tally
    tally = Tally(old.records, old.input, old.output, old.cache_read, old.cache_write)
    return replace(request, tally=tally, rate=None)


def _folded(request: Spend, factor: Decimal) -> Spend:
    old = request.tally
    money = ("cost", "replaced", "estimated", "from_table")
    raised = {name: round(getattr(old, name) * factor) for name in money}
    flat = flat_tally(old.input, old.output, old.cache_read, old.cache_write, old.cost)
    tally = replace(flat, records=old.records, estimated_tokens=old.estimated_tokens, **raised)
    return replace(request, tally=tally, rate=request.rate and request.rate.times(factor))
