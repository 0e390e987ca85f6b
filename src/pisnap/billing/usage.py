"""Which requests are billed, and at what cost in US dollars."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from msgspec.structs import replace

from pisnap.config import Config
from pisnap.config.clients import Client
from pisnap.facts.tally import flat_tally
from pisnap.ledger.pricing import estimate
from pisnap.ledger.selection import Excerpt, Selection
from pisnap.ledger.spend import Spend


class Treatment(NamedTuple):
    """How a statement treats some requests: on a line of this kind, or why on none."""

    kind: Literal["usage", "estimate", "subscription", "unpriced"]
    billed: int  # nano-dollars


@dataclass
class DayUsage:
    """Nano-dollars, but for the token counts."""

    tokens: int = 0
    logged: int = 0
    estimated: int = 0  # unpriced in the logs, and priced by the configuration
    not_billed: int = 0
    unpriced_tokens: int = 0


def as_billed(selection: Selection, client: Client) -> Selection:
    """A client's selection as its statement has it.

    Copies go, as they may be of another client's work. A folded markup raises every cost, so
    that no figure gives it away.
    """

    def folded(spends: list[Spend]) -> list[Spend]:
        if not client.folded_markup:
            return spends
        return [_folded(one, client.folded_markup) for spend in spends for one in spend.each()]

    excerpts = [
        Excerpt(one.session, one.stretches, folded(one.spend)) for one in selection.excerpts
    ]
    return Selection(selection.filter, excerpts, copies=[], rollups=folded(selection.rollups))


def treatment(request: Spend, client: Client, config: Config) -> Treatment:
    """For one request of a selection `as_billed`, or for several that all have a logged cost."""
    if config.is_subscription(request.provider) and not client.bill_subscriptions:
        return Treatment("subscription", 0)
    if not request.tally.unpriced:
        return Treatment("usage", request.tally.cost)
    if (cost := estimate(request, config)) is None:
        return Treatment("unpriced", 0)
    return Treatment("estimate", _marked_up(cost, client.folded_markup))


def bill_usage(spends: Iterable[Spend], client: Client, config: Config) -> dict[date, DayUsage]:
    days: defaultdict[date, DayUsage] = defaultdict(DayUsage)
    for spend in _alike(spends):
        usage, tally = days[spend.day], spend.tally
        kind, billed = treatment(spend, client, config)
        usage.tokens += tally.tokens
        usage.logged += billed * (kind == "usage")
        usage.estimated += billed * (kind == "estimate")
        usage.not_billed += tally.cost * (kind == "subscription")
        usage.unpriced_tokens += tally.unpriced_tokens * (kind == "unpriced")
    return dict(days)


def _alike(spends: Iterable[Spend]) -> Iterator[Spend]:
    for spend in spends:
        yield from spend.each() if spend.tally.unpriced else [spend]


def _folded(request: Spend, percent: Decimal) -> Spend:
    old = request.tally
    cost = _marked_up(old.cost, percent)
    flat = flat_tally(old.input, old.output, old.cache_read, old.cache_write, cost)
    return replace(request, tally=replace(flat, records=old.records))


def _marked_up(nanos: int, percent: Decimal) -> int:
    return round(nanos * (100 + percent) / 100)
