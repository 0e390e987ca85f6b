"""The billing terms in pisnap.toml."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Final, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from pisnap.config.tickets import USUAL_PATTERN, checked_pattern
from pisnap.config.values import (
    Amount,
    Currency,
    Dated,
    Day,
    ExchangeRates,
    Glob,
    Lines,
    LocaleName,
    Lower,
    Number,
    Percent,
    ProjectGlobs,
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

_IN_CURRENCY = "rate", "person_rates", "retainer", "exchange"
_USUAL_LOCALES = {"en": "en_US", "de": "de_DE", "es": "es_ES", "fr": "fr_FR", "ja": "ja_JP"}


# One hourly rate, or one from each of some days on.
HourlyRate = Annotated[
    Decimal | dict[date, Decimal],
    one_or_table(Amount, Annotated[dict[Day, Amount], Field(min_length=1)]),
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

    fee: Amount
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


class Terms(PartyDetails):
    """The terms of a contract, each of which a `Change` can set anew."""

    currency: Annotated[Currency, EVIDENCE] = "USD"
    locale: LocaleName | None = None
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
    usage: Annotated[Literal["billed", "included"], Lower] = "billed"
    bill_subscriptions: bool = False
    bill_estimates: bool | None = None  # unset, it goes by who paid
    share_difference: bool = False  # between what a provider charged and the logs
    show_sessions: bool = False
    show_cards: bool = False
    itemise: Annotated[Literal["project", "branch", "ticket", "session", "person"], Lower] = (
        "project"
    )
    tickets: Annotated[Text, AfterValidator(checked_pattern)] = USUAL_PATTERN


class Change(Terms):
    """New terms from one month on. `false` ends one, as TOML has no null."""

    first: Day = Field(alias="from")

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, typed: object) -> object:
        if not isinstance(typed, dict):
            return typed
        if "to" in typed:
            raise ValueError("takes no `to`: it holds until another change sets the same term")
        for name in sorted(typed.keys() & Client.model_fields.keys() - Terms.model_fields.keys()):
            if name != "first":
                raise ValueError(f"`{name}` cannot be changed by month; put it under the client")
        ended = (name for name in _MAY_END if typed.get(name) is False)
        return typed | dict.fromkeys(ended)

    @model_validator(mode="after")
    def _changes_a_month(self) -> Self:
        if self.first.day != 1:
            raise ValueError(
                f"`from` must be the first day of a month, such as {self.first.replace(day=1)}; "
                "only `rate` and `person_rates` take a table of any days"
            )
        if not self.terms:
            raise ValueError('changes nothing; add a term, such as rate = "100"')
        return self

    @property
    def terms(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set - {"first"}}


_MAY_END = [
    name
    for name, field in Terms.model_fields.items()
    if field.default is None and name != "bill_estimates"  # whose `false` is a value
]


class Client(Terms, Dated):
    """A client: which work is theirs, and their first terms. `in_month` applies the changes."""

    projects: ProjectGlobs = ()
    sessions: Texts = ()
    labels: Texts = ()
    people: Texts = ()  # all their work that no other rule assigns
    changes: tuple[Change, ...] = ()
    no_charge: tuple[NoChargeRule, ...] = ()
    adjustments: Annotated[tuple[Adjustment, ...], EVIDENCE] = ()
    _digits: int | None = None

    @model_validator(mode="after")
    def _dollars_need_no_exchange(self) -> Self:
        check_exchange(self.currency, self.exchange)
        return self

    @model_validator(mode="after")
    def _hours_need_a_rate(self) -> Self:
        for adjustment in self.adjustments:
            if adjustment.hours is not None and self.in_month(adjustment.day).rate is None:
                raise ValueError("has an adjustment in `hours`, but no `rate` to price them")
        return self

    @model_validator(mode="after")
    def _changes_fit(self) -> Self:
        terms = self
        for change in sorted(self.changes, key=lambda change: change.first):
            if sum(other.first == change.first for other in self.changes) > 1:
                raise ValueError(f"has two changes from {change.first}; make them one")
            before, terms = terms, terms.model_copy(update=change.terms)
            unchanged = (term for term in _IN_CURRENCY if term not in change.terms)
            kept = [term for term in unchanged if getattr(before, term)]
            if kept and terms.currency != before.currency:
                raise ValueError(
                    f"changes to {terms.currency} from {change.first}, but its `{kept[0]}` is "
                    f"for {before.currency}; set that in the change too"
                )
            check_exchange(terms.currency, terms.exchange)
        return self

    def in_month(self, day: date) -> Self:
        """The terms in force in this day's month, with no changes left.

        Outside the contract there is no retainer.
        """
        month = day.replace(day=1)
        terms: dict[str, Any] = {}
        for change in sorted(self.changes, key=lambda change: change.first):
            terms |= change.terms if change.first <= month else {}
        if not self.covers_month(day):
            terms["retainer"] = None
        if self.changes and terms.get("rate", self.rate) is None:
            # Adjustments in hours need a rate, so they are for other months.
            terms["adjustments"] = tuple(
                adjustment for adjustment in self.adjustments if adjustment.hours is None
            )
        return self.model_copy(update=terms | {"changes": ()}) if terms or self.changes else self

    @property
    def lacks_rate(self) -> bool:
        """Whether a rate has yet to be typed in: `time` is set, as by `init`, and bills nothing."""
        return "time" in self.model_fields_set and not (self.bills_time or self.changes)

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
