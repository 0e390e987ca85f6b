"""The billing terms in pisnap.toml."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Final, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from pisnap.config.prices import Dated
from pisnap.config.tickets import USUAL_PATTERN, checked_pattern
from pisnap.config.values import (
    Currency,
    Day,
    ExchangeRates,
    Glob,
    Lines,
    Lower,
    Number,
    Percent,
    ProjectGlobs,
    Rate,
    Section,
    Signed,
    SignedPercent,
    Text,
    Texts,
    Whole,
    check_exchange,
    one_or_table,
)

Language = Literal["en", "de", "es", "fr", "ja"]

# Marks a term that bears on an amount, and so is sent to the client in a closed folder. A folder
# from before the term lacks it, so its default must leave every amount as it was.
EVIDENCE: Final = object()

_USUAL_LOCALES = {"en": "en_US", "de": "de_DE", "es": "es_ES", "fr": "fr_FR", "ja": "ja_JP"}


def _locale(name: str) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        return str(Locale.parse(name.strip().replace("-", "_")))
    except (ValueError, UnknownLocaleError):
        raise ValueError(f'{name!r} is not a locale such as "de_DE" or "en_GB"') from None


Locale = Annotated[str, AfterValidator(_locale)]
# One hourly rate, or one from each of some days on.
HourlyRate = Annotated[
    Decimal | dict[date, Decimal],
    one_or_table(Rate, Annotated[dict[Day, Rate], Field(min_length=1)]),
]


class PartyDetails(Section):
    name: Text | None = None
    address: Lines = ()
    tax_id: Text | None = None
    notes: Lines = ()


class RoundingRule(Section):
    minutes: Whole = Field(ge=1, le=1440)
    mode: Annotated[Literal["up", "down", "nearest"], Lower]
    per: Annotated[Literal["task", "day", "period"], Lower]


class Retainer(Section):
    """A fee for each calendar month, and the hours that it includes."""

    fee: Rate
    hours: Annotated[Number, Field(le=10**5)]


class NoChargeRule(Dated):
    """Work that is shown and not billed. All the conditions that are given must hold."""

    reason: Text
    session: Text | None = None
    project: Glob | None = None
    branch: Text | None = None
    not_on_branch: Texts = ()  # sessions whose work was on another branch, where none is known

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not (self.session or self.project or self.branch or self.first or self.last):
            raise ValueError("needs a `session`, a `project`, a `branch`, or `from` and `to`")
        return self


class Adjustment(Section):
    day: Day = Field(alias="date")
    text: Text
    amount: Signed | None = None
    hours: Signed | None = None
    percent: SignedPercent | None = None

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if sum(size is not None for size in (self.amount, self.hours, self.percent)) != 1:
            raise ValueError("needs exactly one of `amount`, `hours` and `percent`")
        return self


class Client(PartyDetails):
    projects: ProjectGlobs = ()
    sessions: Texts = ()
    labels: Texts = ()
    currency: Annotated[Currency, EVIDENCE] = "USD"
    locale: Locale | None = None
    language: Annotated[Language, Lower] = "en"
    rate: Annotated[HourlyRate | None, EVIDENCE] = None
    person_rates: Annotated[dict[Text, HourlyRate], EVIDENCE] = {}
    time: Annotated[Literal["agent", "attended"], Lower, EVIDENCE] = "agent"
    retainer: Annotated[Retainer | None, EVIDENCE] = None
    rounding: Annotated[RoundingRule | None, EVIDENCE] = None
    exchange: Annotated[ExchangeRates, EVIDENCE] = {}
    markup_percent: Annotated[Percent, EVIDENCE] = Decimal(0)
    markup: Annotated[Literal["shown", "folded"], Lower] = "shown"
    tax_percent: Annotated[Percent | None, EVIDENCE] = None
    tax_label: Annotated[Text, EVIDENCE] = "Tax"
    budget: Number | None = None  # US dollars of model cost, in the range that is checked
    monthly_budget: Number | None = None
    bill_subscriptions: bool = False
    bill_estimates: bool | None = None  # unset, it goes by who paid
    show_sessions: bool = False
    show_cards: bool = False
    itemise: Annotated[Literal["project", "branch", "ticket", "session", "person"], Lower] = (
        "project"
    )
    tickets: Annotated[Text, AfterValidator(checked_pattern)] = USUAL_PATTERN
    no_charge: tuple[NoChargeRule, ...] = ()
    adjustments: Annotated[tuple[Adjustment, ...], EVIDENCE] = ()
    _digits: int | None = None

    @model_validator(mode="after")
    def _dollars_need_no_exchange(self) -> Self:
        check_exchange(self.currency, self.exchange)
        return self

    @model_validator(mode="after")
    def _hours_need_a_rate(self) -> Self:
        if self.rate is None and any(
            adjustment.hours is not None for adjustment in self.adjustments
        ):
            raise ValueError("has an adjustment in `hours`, but no `rate` to price them")
        return self

    @property
    def bills_time(self) -> bool:
        return self.rate is not None or bool(self.retainer or self.person_rates)

    @property
    def usual_locale(self) -> str:
        return self.locale or _USUAL_LOCALES[self.language]

    @property
    def digits(self) -> int:
        from babel.numbers import get_currency_precision

        return get_currency_precision(self.currency) if self._digits is None else self._digits

    def with_digits(self, digits: int) -> Self:
        """These terms with a closed statement's decimals, on which versions of Babel disagree."""
        pinned = self.model_copy()
        pinned._digits = digits
        return pinned

    def evidence(self) -> dict[str, Any]:
        """The terms that are marked as evidence, as pisnap.toml spells them."""
        marked = {name for name, field in Client.model_fields.items() if EVIDENCE in field.metadata}
        # A folded markup must look like none at all, so neither has the key.
        if self.folded_markup or not self.markup_percent:
            marked.remove("markup_percent")
        return self.model_dump(mode="json", by_alias=True, exclude_none=True, include=marked)

    @property
    def folded_markup(self) -> Decimal:
        return self.markup_percent if self.markup == "folded" else Decimal(0)

    def known_as(self, key: str) -> set[str]:
        """The work-log labels that mean this client."""
        return {label.casefold() for label in self.labels or (key, self.name or key)}
