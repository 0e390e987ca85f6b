"""What was spent and on what, and what to do about it: findings, other prices and budgets."""

import datetime
from typing import Annotated, Literal

from pydantic import Field

from pisnap import formats
from pisnap.query import FindingKind
from pisnap.report.dto.base import Count, Dollars, Model, Number, Percent, Since, Usage, YearMonth


class Reconciliation(Model):
    """`logged - copies - rollups = totals`, where `logged` is Pi's per-file totals added up."""

    logged: Usage
    copies: Usage
    rollups: Usage


class Shift(Model):
    """A model's or a project's effective cost in the period before, and in this one."""

    name: str
    before: Dollars
    now: Dollars


class SameDays(Model):
    """The first `days` of the month before, for a month whose spend ends after as many."""

    days: Count
    effective_cost: Dollars
    cost_change_percent: Percent | None


class Comparison(Model):
    """The period before this one. The change in cost is of `effectiveCost`; from nothing, null.

    `models` and `projects` have the largest changes, against `sameDays` if that is given.
    """

    first: datetime.date = Field(alias="from")
    last: datetime.date = Field(alias="to")
    cost: Dollars
    tokens: Count
    cost_change_percent: Percent | None
    tokens_change_percent: Percent | None
    effective_cost: Annotated[Dollars, Since(2)] = Field(
        default_factory=lambda fields: fields.get("cost")
    )
    same_days: Annotated[SameDays | None, Since(2)] = None
    models: Annotated[tuple[Shift, ...], Since(2)] = ()
    projects: Annotated[tuple[Shift, ...], Since(2)] = ()


class DayModel(Model):
    name: str
    cost: Dollars
    tokens: Count
    generations: Count
    effective_cost: Annotated[Dollars, Since(2)] = Field(
        default_factory=lambda fields: fields.get("cost")
    )


class Day(Model):
    date: datetime.date
    usage: Usage
    generations: Count
    models: tuple[DayModel, ...]


class Hour(Model):
    """An hour of the week in the report's zone. Monday is weekday 1."""

    weekday: int = Field(ge=1, le=7)
    hour: int = Field(ge=0, le=23)
    generations: Count
    cost: Dollars


class Project(Model):
    name: str
    usage: Usage
    cost_percent: Percent | None
    sessions: Count


class Share(Model):
    """A part of the totals."""

    name: str
    usage: Usage


class BranchRow(Share):
    """A git branch. It `isInferred` if any of its work is known to be on it only by a reflog."""

    is_inferred: bool


class ProjectBranch(BranchRow):
    """A git branch of one project. All work with no known branch is one row, with no `project`."""

    project: str | None


class SourceRow(Share):
    """An agent whose logs were read. `name` is as `--source` takes it."""

    title: str
    sessions: Count


class Unlogged(Model):
    """What the agents' own running totals show beyond the logged requests. It is in no total.

    `cost` is an estimate, and leaves out the `unpricedTokens`.
    """

    tokens: Count
    unpriced_tokens: Count
    cost: Dollars


class Unseen(Model):
    """What may be missing from the report's cost, a `client`'s budget or the budget of a `month`.

    `unpricedTokens` are those of hosted `models`. `unlogged` is the estimated cost that no request
    shows, `faults` are diagnostics' codes, and `filters` have a value that matches nothing.
    """

    client: str | None
    month: str | None
    unpriced_tokens: Count
    models: tuple[str, ...]
    unlogged: Dollars
    faults: tuple[str, ...]
    filters: tuple[str, ...]


class Speed(Model):
    """Of the `timed` finished generations, `recorded` logged a duration; the rest are inferred."""

    timed: Count
    recorded: Count
    median_ms: Count
    p95_ms: Count = Field(alias="p95Ms")
    output_tokens_per_second: Number


class ThinkingLevel(Model):
    level: str | None
    generations: Count
    cost: Dollars


class ModelRow(Model):
    """All spend on a model; `generationUsage` is the part that was responses in a conversation."""

    name: str
    usage: Usage
    cost_percent: Percent | None
    billing: Literal["metered", "subscription"]
    generations: Count
    generation_usage: Usage
    thinking: tuple[ThinkingLevel, ...]
    speed: Speed | None


class Purpose(Model):
    kind: str
    usage: Usage
    cost_percent: Percent | None


CostKind = Literal[
    "input", "cache-read", "cache-write", "output", "searches", "unitemised", "unpriced"
]


class KindPart(Model):
    """Tokens of a kind, those that are `one-hour` or `reasoning`, or the `calls` of a search."""

    kind: str
    count: Count


class KindRow(Model):
    """Tokens of one kind and their effective `cost`, of which `estimated` comes from prices.

    `searches` are charged for each call. Requests that logged only a total are whole in
    `unitemised`, and those with no cost in `unpriced`.
    """

    kind: CostKind
    tokens: Count
    cost: Dollars | None
    estimated: Dollars
    parts: tuple[KindPart, ...]


class CacheMisses(Model):
    """Prompt tokens that the branch's previous request had sent and that were paid for again."""

    evidence: Literal["inferred"]
    checked: Count
    count: Count
    tokens: Count
    priced: Count
    cost: Dollars | None
    cost_percent: Percent | None


class Pricing(Model):
    """`totals.cost.total` by who set the price; and the list price of the provider-billed part."""

    list_price: Dollars
    provider_reported: Dollars
    subscription_estimate: Dollars
    provider_reported_at_list_price: Dollars | None


class Figure(Model):
    """How a figure is known, and for `known` of `of` cases."""

    name: str
    evidence: Literal["native", "measured", "inferred", "unavailable"]
    known: Count
    of: Count


class Evidence(Model):
    pricing: Pricing
    figures: tuple[Figure, ...]


class FindingPart(Model):
    """What a finding has of one session, within the report's range and filters."""

    id: str
    name: str | None
    project: str
    requests: Count
    cost: Dollars


class Finding(Model):
    """Spend that one rule points at. A request may be in several findings.

    `sessions` has the ids of the dearest among the `sessionCount` sessions, and `parts` has them
    all, dearest first.
    """

    kind: FindingKind
    cost: Dollars
    cost_percent: Percent | None
    requests: Count
    sessions: tuple[str, ...]
    session_count: Count
    advice: str
    parts: Annotated[tuple[FindingPart, ...], Since(3)] = ()


class WhatIf(Model):
    """The `tokens` of the models that match `from` cost `cost`, and `costIf` at `to`'s prices."""

    source: str = Field(alias="from")
    target: str = Field(alias="to")
    tokens: Count
    unpriced_tokens: Count
    cost: Dollars
    cost_if: Dollars


class Budget(Model):
    """A monthly budget, a client's or else of all work, in the last month of the range.

    `projected` carries on the average of the first `days`, which end on the last with any spend.
    """

    client: str | None
    month: YearMonth
    limit: Dollars
    spent: Dollars
    days: Count
    days_in_month: Count
    projected: Dollars

    @property
    def name(self) -> str:
        return f"monthly budget of {self.client}" if self.client else "monthly budget"

    @property
    def standing(self) -> str:
        """Where the month stands against the limit, as a page and a gate both say it."""
        spent = formats.told_apart(self.spent, self.limit)
        text = f"{spent} of {formats.exact_money(self.limit)} in {formats.month(self.month)}"
        if self.spent > self.limit:
            text += ", which is over the limit"
        if self.days < self.days_in_month:
            days = "day" if self.days == 1 else f"{self.days} days"
            projected = formats.money(self.projected)
            text += f"; at the pace of its first {days}, heading for {projected}"
        return text
