"""Which rate a request is priced at, where its log has no cost or the user overrides that."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache
from itertools import compress, groupby

from pisnap.config.prices import Price
from pisnap.facts.log import Kind
from pisnap.facts.tally import NANOS_PER_DOLLAR, Tally
from pisnap.ledger.filters import matches_model
from pisnap.ledger.spend import Spend
from pisnap.prices.rates import CHARGED, Rate, in_force, per_million
from pisnap.prices.table import PriceTable


class Pricer:
    def __init__(self, prices: Sequence[Price], table: PriceTable) -> None:
        self.table = table
        # Of the prices in force the one that began last wins, then the highest tier, then the last.
        self.prices = sorted(prices, key=lambda price: (price.first, price.above))[::-1]
        self._configured = cache(self._configured_rates)
        self._listed = cache(table.rates)

    def priced(self, spend: Spend) -> Iterator[Spend]:
        """A spend cut wherever the rate of its requests changes, each piece at its rate."""
        action = spend.action
        configured, overrides = self._configured(action.model, spend.day)
        listed = self._listed(action.model, action.services) if spend.tally.unpriced else []
        if not (overrides or (spend.tally.unpriced and (configured or listed))):
            yield spend
            return

        if not configured and (sole := _sole_rate(spend, listed)):
            yield spend.part(spend.rows, sole)
            return

        def rate_of(
            at: int, is_unpriced: int, input: int, output: int, read: int, write: int
        ) -> Rate | None:
            if not (input or output or read or write):  # a bare cost has nothing to price
                return None
            # A subagent's summary is the sum of many requests, so its size says nothing of theirs.
            prompt = 0 if action.kind is Kind.SUBAGENT else input + read + write
            rate = in_force(configured if is_unpriced else overrides, at, prompt)
            rate = rate or (in_force(listed, at, prompt) if is_unpriced else None)
            return rate if rate and rate.covers(read, write) else None

        columns = spend.fields("unpriced", "input", "output", "cache_read", "cache_write")
        first = spend.rows.start
        for rate, same in groupby(map(rate_of, spend.times(), *columns)):
            rows = range(first, first + len(list(same)))
            yield spend.part(rows, rate)
            first = rows.stop

    def estimate(self, model: str, day: date, at: int, tally: Tally) -> int | None:
        """What the sum of many requests adds to its logged cost, if the model has a price."""
        if not model and tally.cost:  # the agent has priced it
            return 0
        rate = self.standard_rate(model, day, at)
        return rate.cost(*(getattr(tally, name) for name in CHARGED)) if rate else None

    def standard_rate(self, model: str, day: date, at: int) -> Rate | None:
        """A model's rate for a short prompt and no special service."""
        return in_force([*self._configured(model, day)[0], *self._listed(model, ())], at, 0)

    def cost_as(self, model: str, spend: Spend) -> int | None:
        """What a spend's requests would cost at this model's rates, if it has any."""
        if "/" not in model:
            is_own = self._listed(f"{spend.provider}/{model}", ())
            vendor = None if is_own else self.table.provider_of(model)
            model = f"{vendor or spend.provider}/{model}"
        rates, cost = [*self._configured(model, spend.day)[0], *self._listed(model, ())], 0
        for at, *counts in zip(spend.times(), *spend.fields(*CHARGED), strict=True):
            input, _, read, write, *_ = counts
            prompt = 0 if spend.action.kind is Kind.SUBAGENT else input + read + write
            if (rate := in_force(rates, at, prompt)) is None:
                return None
            cost += rate.with_cache_as_input().cost(*counts)
        return cost

    def _configured_rates(self, model: str, day: date) -> tuple[list[Rate], list[Rate]]:
        """The configured rates for a model on a day: all, and those that override a logged cost."""
        prices = [
            price
            for price in self.prices
            if price.holds_on(day) and matches_model((price.model,), model)
        ]
        search = next((rate.search for rate in self._listed(model, ())), 0) if prices else 0
        rates = [_rate(price, search) for price in prices]
        return rates, list(compress(rates, (price.override for price in prices)))


def _sole_rate(spend: Spend, rates: Sequence[Rate]) -> Rate | None:
    """The one rate of a spend's requests, if that can be told without looking at each.

    More rates apply as time goes on and as a prompt grows, so it is enough to try the extremes.
    """
    tally, stretch = spend.tally, spend.stretch
    if tally.unpriced < len(spend.rows) or any(rate.daily for rate in rates):
        return None
    most = sum(map(max, spend.fields("input", "cache_read", "cache_write")))
    rate = in_force(rates, stretch.first, 0)
    is_sole = rate and rate is in_force(rates, stretch.last, most)
    return rate if is_sole and rate and rate.covers(tally.cache_read, tally.cache_write) else None


def _rate(price: Price, listed_search: int) -> Rate:
    write_1h = price.cache_write if price.cache_write_1h is None else price.cache_write_1h
    cached = (price.cache_read, price.cache_write, write_1h)
    read, write, hour = (None if dollars is None else per_million(dollars) for dollars in cached)
    input, output = per_million(price.input), per_million(price.output)
    search = listed_search if price.search is None else round(price.search * NANOS_PER_DOLLAR)
    return Rate(input, output, read, write, hour, search, above=price.above, is_configured=True)
