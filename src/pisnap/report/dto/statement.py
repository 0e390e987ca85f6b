"""A client's statement."""

import datetime
from typing import Literal

from pydantic import Field

from pisnap.report.dto.base import Count, Dollars, Instant, Model, Number

# The name of the item that holds the work which has no other.
REMAINDER = "(other work)"

Measure = Literal["hours", "dollars", "amount", "once"]

# Release 0.1 did not state them.
_FIRST_MEASURES: dict[str, Measure] = {"time": "hours", "usage": "dollars", "estimate": "dollars"}


class Party(Model):
    name: str | None
    address: tuple[str, ...]
    tax_id: str | None = None


class StatementLine(Model):
    """`quantity * rate = amount`, rounded half up to the currency's digits.

    The quantity is in the `measure`: hours, US dollars, an amount in the statement's currency of
    which the rate is a fraction, or 1 for what is charged once.
    """

    kind: Literal[
        "time", "usage", "estimate", "markup", "tax", "retainer", "subscription", "adjustment"
    ]
    description: str
    month: str | None = Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$")
    quantity: Number
    rate: Number
    amount: Number
    measure: Measure = Field(
        default_factory=lambda fields: _FIRST_MEASURES.get(fields.get("kind", ""), "amount")
    )
    name: str | None = None  # of a subscription
    first: datetime.date | None = Field(default=None, alias="from")
    last: datetime.date | None = Field(default=None, alias="to")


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
    """`billedMs` is null when time is not billed. It includes a retainer's hours.

    `units` are listed where the days do not show the rounding: per task, or at several rates.
    """

    raw_ms: Count
    billed_ms: Count | None
    rounding: Rounding | None
    kind: Literal["agent", "attended"] = "agent"
    idle_minutes: Count | None = None
    retainer_hours: Number | None = None
    units: tuple[TimeUnit, ...] = ()


class StatementDay(Model):
    """`billedMs` is null when time is not billed, or only rounded for the period as a whole."""

    date: datetime.date
    projects: tuple[str, ...]
    raw_ms: Count
    billed_ms: Count | None
    tokens: Count
    cost: Dollars


class Item(Model):
    """A share of the `time`, `usage` and `estimate` lines."""

    name: str
    work_ms: Count
    billed_ms: Count | None
    amount: Number


class NoCharge(Model):
    """Work that is in no line, day or item."""

    reason: str
    work_ms: Count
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
    language: Literal["en", "de", "es", "fr", "ja"] = "en"
    itemised_by: Literal["project", "branch", "ticket", "session", "person"] = "project"
    items: tuple[Item, ...] = ()
    has_inferred_branches: bool = False
    no_charge: tuple[NoCharge, ...] = ()
    shows_sessions: bool = False
    notes: tuple[str, ...] = ()
    replaces: Replaced | None = None

    @property
    def net(self) -> Number:
        return self.total - sum(line.amount for line in self.lines if line.kind == "tax")
