"""Which requests are billed, and at what cost in US dollars."""

from collections.abc import Iterable
from decimal import Decimal

from msgspec.structs import replace

from pisnap.billing.billable import Treatment
from pisnap.billing.subscriptions import subscription_of
from pisnap.billing.waivers import waiver_of_spend
from pisnap.config import Config
from pisnap.config.clients import Client
from pisnap.facts.tally import Tally, flat_tally
from pisnap.ledger.selection import Excerpt, Selection
from pisnap.ledger.spend import Spend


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
        return [one for spend in spends for one in billed(spend)]

    excerpts = [
        Excerpt(one.session, one.stretches, all_billed(one.spend)) for one in selection.excerpts
    ]
    return Selection(selection.filter, excerpts, copies=[], rollups=all_billed(selection.rollups))


def treatment(spend: Spend, client: Client, config: Config) -> Treatment:
    """The kind of line that has the cost of a spend, or why none does."""
    if waiver_of_spend(client, spend):
        return "no-charge"
    is_on_plan = config.is_subscription(spend.provider) and not client.bill_subscriptions
    if is_on_plan or subscription_of(spend, config):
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
