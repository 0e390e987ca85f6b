"""A client's statement."""

import datetime
from typing import Literal

from pydantic import Field

from pisnap.report.dto.base import Count, Dollars, Model, Number


class Party(Model):
    name: str | None
    address: tuple[str, ...]


class StatementLine(Model):
    """`quantity * rate = amount`, rounded half up to the currency's digits.

    The quantity is in hours for `time`, in US dollars for `usage` and `estimate`, and in the
    statement's currency for `markup` and `tax`, whose rate is a fraction.
    """

    kind: Literal["time", "usage", "estimate", "markup", "tax"]
    description: str
    month: str | None = Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$")
    quantity: Number
    rate: Number
    amount: Number


class Rounding(Model):
    minutes: Count
    mode: Literal["up", "down", "nearest"]
    per: Literal["task", "day", "period"]


class BilledTime(Model):
    """`billedMs` is null when time is not billed."""

    raw_ms: Count
    billed_ms: Count | None
    rounding: Rounding | None


class StatementDay(Model):
    """`billedMs` is null when time is not billed, or only rounded for the period as a whole."""

    date: datetime.date
    projects: tuple[str, ...]
    raw_ms: Count
    billed_ms: Count | None
    tokens: Count
    cost: Dollars


class Delivered(Model):
    """A board's card that was finished in the period."""

    title: str
    date: datetime.date | None
    commit: str | None


class Statement(Model):
    """`billedCost` is the sum of the days' costs. The last two figures are not billed."""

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
