"""A client's statement."""

import datetime
from typing import Annotated, Literal

from pydantic import Field

from pisnap.query import LineKind, Measure
from pisnap.report.dto.base import Count, Dollars, Instant, Model, Number, Since, YearMonth

# The name of the item that holds the work which has no other.
REMAINDER = "(other work)"


# The measures of the lines of release 0.1, which stated none.
_FIRST_MEASURES: dict[str, Measure] = {"time": "hours", "usage": "dollars", "estimate": "dollars"}


class Party(Model):
    name: str | None
    address: tuple[str, ...]
    tax_id: Annotated[str | None, Since(2)] = None


class StatementLine(Model):
    """`quantity * rate = amount`, rounded half up to the currency's digits.

    The quantity is in the `measure`: hours, US dollars, an amount in the statement's currency of
    which the rate is a fraction, or 1 for what is charged once.
    """

    kind: LineKind
    description: str
    month: YearMonth | None
    quantity: Number
    rate: Number
    amount: Number
    measure: Annotated[Measure, Since(2)] = Field(
        default_factory=lambda fields: _FIRST_MEASURES.get(fields.get("kind", ""), "amount")
    )
    name: Annotated[str | None, Since(2)] = None  # of a subscription
    first: Annotated[datetime.date | None, Since(2)] = Field(default=None, alias="from")
    last: Annotated[datetime.date | None, Since(2)] = Field(default=None, alias="to")
    # A subscription's whole fee, and the fraction of it that this line is. The fee is in US
    # dollars if the quantity is, and otherwise in the statement's currency.
    fee: Annotated[Number | None, Since(3)] = None
    share: Annotated[Number | None, Since(3)] = None
    billed: Annotated[Number | None, Since(3)] = None  # before, for the month of a late line


class Rounding(Model):
    minutes: Count
    mode: Literal["up", "down", "nearest"]
    per: Literal["task", "day", "period"]


class TimeUnit(Model):
    """Time that was rounded as one."""

    date: datetime.date
    started_at: Instant
    rate: Number | None
    raw_ms: Count
    billed_ms: Count


class BilledTime(Model):
    """Here and in the other rows, times are null when time is not billed.

    `billedMs` includes a retainer's hours.

    `units` are listed where the days do not show the rounding: per task, or at several rates.
    """

    raw_ms: Count | None
    billed_ms: Count | None
    rounding: Rounding | None
    kind: Annotated[Literal["agent", "attended"], Since(2)] = "agent"
    idle_minutes: Annotated[Count | None, Since(2)] = None
    retainer_hours: Annotated[Number | None, Since(2)] = None
    units: Annotated[tuple[TimeUnit, ...], Since(2)] = ()
    measured_ms: Annotated[Count | None, Since(3)] = None  # the part of `rawMs` from a timer


class StatementDay(Model):
    """`billedMs` is null when time is not billed, or only rounded for the period as a whole."""

    date: datetime.date
    projects: tuple[str, ...]
    raw_ms: Count | None
    billed_ms: Count | None
    tokens: Count
    cost: Dollars


class ItemTime(Model):
    """An item's share of one `time` line: `hours * rate = amount`, rounded half up."""

    hours: Number
    rate: Number
    amount: Number


class Item(Model):
    """A share of the `time`, `usage` and `estimate` lines. `amount` is its `time` and `usage`.

    Of `billedMs`, a retainer pays for `includedMs`, and `unratedMs` is beyond it at no rate.
    """

    name: str
    work_ms: Count | None
    billed_ms: Count | None
    amount: Number
    time: Annotated[tuple[ItemTime, ...], Since(3)] = ()
    usage: Annotated[Number | None, Since(3)] = None
    included_ms: Annotated[Count | None, Since(3)] = None
    unrated_ms: Annotated[Count | None, Since(3)] = None


class ModelUse(Model):
    """A model's tokens that are billed in one way, and the `cost` that is billed for them.

    `fee` is usage under a subscription whose fee is shared, and `subscription` under any other.
    """

    model: str
    billing: Literal[
        "usage", "estimate", "fee", "subscription", "unpriced", "no-charge", "included"
    ]
    tokens: Count
    cost: Dollars


class EstimatePart(Model):
    """`price` is in US dollars for a million tokens, or for one search."""

    kind: Literal["input", "output", "cacheRead", "cacheWrite", "cacheWrite1h", "searches"]
    count: Count  # `cacheWrite` leaves out `cacheWrite1h` here
    price: Number


class Estimate(Model):
    """The usage that is billed at one set of prices."""

    model: str
    service: str | None
    above: Count | None
    parts: tuple[EstimatePart, ...]


class NoCharge(Model):
    """Work that is in no line, day or item."""

    reason: str
    work_ms: Count | None
    tokens: Count


class Replaced(Model):
    """The statement that this one corrects. `difference` is this total less that one."""

    reference: str
    total: Number
    difference: Number


class Delivered(Model):
    """A board's card that was finished in the period."""

    title: str
    date: datetime.date | None
    commit: str | None


class Statement(Model):
    """`billedCost` is the sum of the days' costs. The two figures after it are not billed."""

    currency: str = Field(pattern="^[A-Z]{3}$")
    locale: str = Field(pattern=r"^\w+$")
    issuer: Party
    client: Party
    lines: tuple[StatementLine, ...]
    total: Number
    time: BilledTime
    days: tuple[StatementDay, ...]
    delivered: tuple[Delivered, ...] | None
    billed_cost: Dollars
    subscription_estimate: Dollars
    unpriced_tokens: Count
    language: Annotated[Literal["en", "de", "es", "fr", "ja"], Since(2)] = "en"
    itemised_by: Annotated[
        Literal["project", "branch", "ticket", "session", "person"], Since(2)
    ] = "project"
    items: Annotated[tuple[Item, ...], Since(2)] = ()
    has_inferred_branches: Annotated[bool, Since(2)] = False
    no_charge: Annotated[tuple[NoCharge, ...], Since(2)] = ()
    shows_sessions: Annotated[bool, Since(2)] = False
    notes: Annotated[tuple[str, ...], Since(2)] = ()
    replaces: Annotated[Replaced | None, Since(2)] = None
    issued: Annotated[datetime.date | None, Since(3)] = None
    is_draft: Annotated[bool, Since(3)] = False
    # A closed month's first instant and its end, if it meets a month of another time zone.
    bounds: Annotated[tuple[Instant, Instant] | None, Since(3)] = None
    includes_usage: Annotated[bool, Since(3)] = False
    usage: Annotated[tuple[ModelUse, ...], Since(3)] = ()
    estimates: Annotated[tuple[Estimate, ...], Since(3)] = ()

    @property
    def net(self) -> Number:
        return self.total - sum(line.amount for line in self.lines if line.kind == "tax")

    @property
    def digits(self) -> int:
        """The currency's decimals when the statement was made, which every amount shows."""
        return max(0, -int(self.total.as_tuple().exponent))
