"""Which requests are billed, and at what cost in US dollars."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

from msgspec.structs import replace

from pisnap.config import Config
from pisnap.config.clients import Client
from pisnap.facts.tally import flat_tally
from pisnap.ledger.selection import Excerpt, Selection
from pisnap.ledger.spend import Spend


@dataclass
class DayUsage:
    """Nano-dollars, but for the token counts."""

    tokens: int = 0
    logged: int = 0
    estimated: int = 0  # from prices
    not_billed: int = 0
    unpriced_tokens: int = 0


def as_billed(selection: Selection, client: Client) -> Selection:
    """A client's selection as its statement has it.

    Copies go, as they may be of another client's work. So do the table's estimates, unless they
    are billed. A folded markup raises every cost and price, so that no figure gives it away.
    """

    def billed(spends: list[Spend]) -> list[Spend]:
        if not client.bill_estimates:
            spends = [one.part(one.rows, None) if one.tally.from_table else one for one in spends]
        if not client.folded_markup:
            return spends
        factor = (100 + client.folded_markup) / 100
        return [_folded(request, factor) for spend in spends for request in spend.each()]

    excerpts = [
        Excerpt(one.session, one.stretches, billed(one.spend)) for one in selection.excerpts
    ]
    return Selection(selection.filter, excerpts, copies=[], rollups=billed(selection.rollups))


def is_covered(spend: Spend, client: Client, config: Config) -> bool:
    """Whether a subscription pays for these requests, and the client is not billed for them."""
    return config.is_subscription(spend.provider) and not client.bill_subscriptions


def treatment(
    request: Spend, client: Client, config: Config
) -> Literal["usage", "estimate", "subscription", "unpriced"]:
    """The kind of line that has a request of a selection `as_billed`, or why none does."""
    if is_covered(request, client, config):
        return "subscription"
    if request.rate:
        return "estimate"
    return "unpriced" if request.tally.unpriced else "usage"


def bill_usage(spends: Iterable[Spend], client: Client, config: Config) -> dict[date, DayUsage]:
    days: defaultdict[date, DayUsage] = defaultdict(DayUsage)
    for spend in spends:
        usage, tally = days[spend.day], spend.tally
        usage.tokens += tally.tokens
        if is_covered(spend, client, config):
            usage.not_billed += tally.effective
        else:
            usage.logged += tally.effective - tally.estimated
            usage.estimated += tally.estimated
            usage.unpriced_tokens += tally.tokens_without_cost
    return dict(days)


def _folded(request: Spend, factor: Decimal) -> Spend:
    old = request.tally
    money = ("cost", "replaced", "estimated", "from_table")
    raised = {name: round(getattr(old, name) * factor) for name in money}
    flat = flat_tally(old.input, old.output, old.cache_read, old.cache_write, old.cost)
    tally = replace(flat, records=old.records, estimated_tokens=old.estimated_tokens, **raised)
    return replace(request, tally=tally, rate=request.rate and request.rate.times(factor))
