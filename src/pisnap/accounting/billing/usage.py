"""Which model usage is billed, and at what cost in US dollars."""

from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from msgspec import structs

from pisnap.accounting.history import LogFile, Session
from pisnap.accounting.selection import Selection, matches_model
from pisnap.config import Config
from pisnap.config.clients import Client, Price
from pisnap.records.digest import Slot, Spend
from pisnap.records.tally import Tally, flat_tally


@dataclass
class DayUsage:
    """Nano-dollars, but for the token counts."""

    tokens: int = 0
    logged: int = 0
    estimated: int = 0  # unpriced in the logs, and priced by the configuration
    not_billed: int = 0
    unpriced_tokens: int = 0


def bill_usage(selection: Selection, client: Client, config: Config) -> dict[date, DayUsage]:
    days: dict[date, DayUsage] = {}
    for slot in selection.slots:
        day = selection.filter.period.local(slot.index).date()
        for row in slot.spend:
            usage, tally = days.setdefault(day, DayUsage()), row.tally
            usage.tokens += tally.tokens
            if config.is_subscription(row.provider) and not client.bill_subscriptions:
                usage.not_billed += tally.cost
            elif not tally.unpriced:  # a row's records are all priced or all unpriced
                usage.logged += tally.cost
            elif (cost := _estimate(tally, _price(row.model, day, config))) is None:
                usage.unpriced_tokens += tally.unpriced_tokens
            else:
                usage.estimated += _marked_up(cost, client.folded_markup)
    return days


def fold_markup(session: Session, percent: Decimal) -> Session:
    """Raise every cost, so that no figure of a statement gives the markup away."""

    def spend(row: Spend) -> Spend:
        old = row.tally
        cost = _marked_up(old.cost, percent)
        flat = flat_tally(old.input, old.output, old.cache_read, old.cache_write, cost)
        tally = structs.replace(flat, records=old.records, unpriced=old.unpriced)
        return structs.replace(row, tally=tally)

    def slot(old: Slot) -> Slot:
        rollups = [structs.replace(one, spend=spend(one.spend)) for one in old.rollups]
        return structs.replace(old, spend=list(map(spend, old.spend)), rollups=rollups)

    def file(old: LogFile) -> LogFile:
        parts = [structs.replace(part, slots=list(map(slot, part.slots))) for part in old.owned]
        return replace(old, owned=parts)

    files, subagents = map(file, session.files), map(file, session.subagents)
    return replace(session, files=list(files), subagents=list(subagents))


def _marked_up(nanos: int, percent: Decimal) -> int:
    return round(nanos * (100 + percent) / 100)


def _price(model: str, day: date, config: Config) -> Price | None:
    """Of the prices in force, the one that began last."""
    in_force = [
        price
        for price in config.prices
        if price.first <= day <= (price.last or day) and matches_model((price.model,), model)
    ]
    return max(reversed(in_force), key=lambda price: price.first, default=None)


def _estimate(tally: Tally, price: Price | None) -> int | None:
    """None unless every bucket that was used has a price."""
    if price is None:
        return None
    counts = tally.input, tally.output, tally.cache_read, tally.cache_write
    per_million = price.input, price.output, price.cache_read, price.cache_write
    cost = Decimal(0)
    for count, dollars in zip(counts, per_million, strict=True):
        if count and dollars is None:
            return None
        cost += count * (dollars or 0) * 1000
    return round(cost)
