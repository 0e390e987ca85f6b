"""What a request costs where the log does not say."""

from datetime import date
from decimal import Decimal

from pisnap.config import Config
from pisnap.config.clients import Price
from pisnap.ledger.filters import matches_model
from pisnap.ledger.spend import Spend


def estimate(request: Spend, config: Config) -> int | None:
    """Its cost in nano-dollars by `[[prices]]`; None unless every bucket it used has a price."""
    price, tally = _price(request.action.model, request.day, config), request.tally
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


def _price(model: str, day: date, config: Config) -> Price | None:
    """Of the prices in force, the one that began last."""
    in_force = [
        price
        for price in config.prices
        if price.first <= day <= (price.last or day) and matches_model((price.model,), model)
    ]
    return max(reversed(in_force), key=lambda price: price.first, default=None)
