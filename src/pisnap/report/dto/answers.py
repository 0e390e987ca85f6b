"""What to do about the spend: findings, other prices and budgets."""

from typing import Literal

from pydantic import Field

from pisnap.report.dto.base import Count, Dollars, Model, Percent

FindingKind = Literal[
    "cache-miss-pause",
    "cache-miss-model-change",
    "cache-miss-prompt-change",
    "tool-failure-loop",
    "failed-responses",
    "long-context",
]


class Finding(Model):
    """Spend that one rule points at. A request may be in several findings.

    `sessions` has the ids of the dearest among the `sessionCount` sessions.
    """

    kind: FindingKind
    cost: Dollars
    cost_percent: Percent | None
    requests: Count
    sessions: tuple[str, ...]
    session_count: Count
    advice: str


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
    month: str = Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$")
    limit: Dollars
    spent: Dollars
    days: Count
    days_in_month: Count
    projected: Dollars
