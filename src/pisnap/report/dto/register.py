"""What the books say was issued, and what it earned: `pisnap books`."""

from datetime import date
from typing import Literal

from pydantic import Field

from pisnap.report.dto.base import Count, Dollars, Model, Number

SCHEMA: Literal["pisnap.books/1"] = "pisnap.books/1"

Status = Literal["issued", "replaced", "void"]
# Why a figure is unknown. The first is about revenue, and the others are about cost.
WhyUnknown = Literal["no-exchange", "no-record", "no-fee", "no-price", "no-payer"]


class StatementRow(Model):
    """A statement. It stands while its status is "issued"."""

    reference: str
    client: str
    month: str
    issued: date | None  # release 0.2 stated none
    currency: str
    net: Number
    tax: Number
    total: Number
    status: Status
    replaces: str | None


class Total(Model):
    """The standing statements of one year's months in one currency."""

    year: int
    client: str | None  # null for all clients together
    currency: str
    count: Count
    net: Number
    tax: Number
    total: Number


class Margin(Model):
    """US dollars before tax, in cents. A figure is null, and never zero, where it is unknown."""

    revenue: Dollars | None
    cost: Dollars | None
    margin: Dollars | None
    known_cost: Dollars  # the cost, or as much of it as is known
    unknown: tuple[WhyUnknown, ...]


class MonthMargin(Margin):
    """One month's margin. Late work counts in its own month, whichever statement billed it."""

    month: str


class Earner(Margin):
    """A client, the work that is nobody's, or the plans that nobody used, over all its months."""

    kind: Literal["client", "unassigned", "unused-plans", "unlogged"]
    client: str | None
    name: str
    months: tuple[MonthMargin, ...]


class Register(Model):
    """The statements in the books, with their totals and margins.

    `year` narrows the statements and their totals. A margin always covers all the books.
    """

    schema_id: Literal["pisnap.books/1"] = Field(default=SCHEMA, alias="schema")
    year: int | None
    statements: tuple[StatementRow, ...]
    totals: tuple[Total, ...]
    margins: tuple[Earner, ...]
    margin: Margin  # the sum of `margins`
