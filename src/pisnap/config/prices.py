"""What model usage costs the issuer, by pisnap.toml: prices and subscriptions."""

from collections.abc import Iterator, Mapping
from datetime import date
from fractions import Fraction
from functools import cache
from typing import Annotated, Self

from pydantic import Field, model_validator

from pisnap.config.values import (
    Amount,
    Currency,
    Dated,
    Day,
    ExchangeRates,
    Keys,
    Number,
    Text,
    Texts,
    Whole,
    check_exchange,
)

PerMillion = Annotated[Number, Field(le=10**4)]


class Price(Dated):
    """US dollars per million tokens, for usage that the logs left unpriced or to override."""

    model: Text
    first: Day = Field(alias="from")
    input: PerMillion
    output: PerMillion
    cache_read: PerMillion | None = None
    cache_write: PerMillion | None = None
    cache_write_1h: PerMillion | None = None
    search: Annotated[Number, Field(le=1)] | None = None  # US dollars for one web search
    above: Whole = 0  # only for requests with more prompt tokens than this
    override: bool = False


class Subscription(Dated):
    """A plan with a fee for each calendar month."""

    name: Text | None = None
    fee: Amount | None = None  # None for a plan from [providers], and until it is typed in
    currency: Currency = "USD"
    exchange: ExchangeRates = {}
    providers: Keys = Field(min_length=1)
    sources: Keys = ()
    people: Texts = ()

    @model_validator(mode="after")
    def _dollars_need_no_exchange(self) -> Self:
        check_exchange(self.currency, self.exchange)
        return self

    @property
    def is_blank(self) -> bool:
        """Whether its fee has yet to be typed in, as `init` leaves it."""
        return "fee" not in self.model_fields_set

    def dollars(self, month: str) -> Fraction | None:
        """A month's fee in US dollars, if that is known."""
        rate = self.exchange.get(month) if isinstance(self.exchange, dict) else self.exchange
        per_dollar = 1 if self.currency == "USD" else rate
        return (
            Fraction(self.fee) / Fraction(per_dollar)
            if per_dollar and self.fee is not None
            else None
        )

    def covers(self, provider: str, source: str, person: str, day: date) -> bool:
        return (
            provider in self.providers
            and self.holds_on(day)
            and (not self.sources or source in self.sources)
            and (not self.people or person in self.people)
        )


def all_plans(
    subscriptions: Mapping[str, Subscription], providers: Mapping[str, str]
) -> Iterator[tuple[str, Subscription]]:
    """Each plan with its key. A `subscription` under [providers] is one with no fee, and last."""
    yield from subscriptions.items()
    for name, way in providers.items():
        if name and way == "subscription":
            yield name, _without_fee(name)


@cache
def _without_fee(provider: str) -> Subscription:
    return Subscription(fee=None, providers=(provider,))
