"""The billing terms in pisnap.toml."""

import re
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from pisnap.config.values import (
    Globs,
    Lines,
    Lower,
    Number,
    Percent,
    Section,
    Text,
    Texts,
    Whole,
    with_link_targets,
)


# Babel takes a while to import, and most runs have no client.
def _currency(code: str) -> str:
    from babel.numbers import is_currency

    if not is_currency(code.strip().upper()):
        raise ValueError(f'{code!r} is not a currency code such as "EUR" or "USD"')
    return code.strip().upper()


def _locale(name: str) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        return str(Locale.parse(name.strip().replace("-", "_")))
    except (ValueError, UnknownLocaleError):
        raise ValueError(f'{name!r} is not a locale such as "de_DE" or "en_GB"') from None


def _month(text: str) -> str:
    if not re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", text):
        raise ValueError('a month is written like "2026-11"')
    return text


Rate = Annotated[Number, Field(le=10**8)]
PerMillion = Annotated[Number, Field(le=10**4)]
Locale = Annotated[str, AfterValidator(_locale)]


class Party(Section):
    name: Text | None = None
    address: Lines = ()


class Rounding(Section):
    minutes: Whole = Field(ge=1, le=1440)
    mode: Annotated[Literal["up", "down", "nearest"], Lower]
    per: Annotated[Literal["task", "day", "period"], Lower]


class Client(Party):
    projects: Annotated[Globs, AfterValidator(with_link_targets)] = ()
    labels: Texts = ()
    currency: Annotated[str, AfterValidator(_currency)] = "USD"
    locale: Locale | None = None
    rate: Rate | None = None
    rounding: Rounding | None = None
    exchange: dict[Annotated[str, AfterValidator(_month)], Annotated[Rate, Field(gt=0)]] = {}
    markup_percent: Percent = Decimal(0)
    markup: Annotated[Literal["shown", "folded"], Lower] = "shown"
    tax_percent: Percent | None = None
    tax_label: Text = "Tax"
    budget: Number | None = None  # US dollars of model cost
    bill_subscriptions: bool = False
    bill_estimates: bool = False
    show_sessions: bool = False
    show_cards: bool = False

    @model_validator(mode="after")
    def _dollars_need_no_exchange(self) -> Self:
        if self.currency == "USD" and any(rate != 1 for rate in self.exchange.values()):
            raise ValueError("has exchange rates, but its currency is USD; set `currency`")
        return self

    @property
    def digits(self) -> int:
        from babel.numbers import get_currency_precision

        return get_currency_precision(self.currency)

    @property
    def folded_markup(self) -> Decimal:
        return self.markup_percent if self.markup == "folded" else Decimal(0)

    def known_as(self, key: str) -> set[str]:
        """The work-log labels that mean this client."""
        return {label.casefold() for label in self.labels or (key, self.name or key)}


class Price(Section):
    """US dollars per million tokens, for usage that the logs left unpriced or to override."""

    model: Text
    first: date = Field(alias="from")
    last: date | None = Field(default=None, alias="to")
    input: PerMillion
    output: PerMillion
    cache_read: PerMillion | None = None
    cache_write: PerMillion | None = None
    cache_write_1h: PerMillion | None = None
    above: Whole = 0  # only for requests with more prompt tokens than this
    override: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.last and self.last < self.first:
            raise ValueError("`to` is before `from`")
        return self
