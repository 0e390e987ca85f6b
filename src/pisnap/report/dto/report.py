"""The report as a whole.

Saved reports must open in every later release and give back their own bytes. So a field added
to a released schema needs a default; fields that a file did not have are not written back.
"""

import datetime
from typing import Final, Literal

from pydantic import Field

from pisnap.query import Target
from pisnap.report.dto.activity import (
    Activity,
    Agents,
    Environment,
    ErrorKind,
    IntegrationRow,
    Skill,
    Tool,
)
from pisnap.report.dto.base import Count, Instant, Model, Usage
from pisnap.report.dto.sessions import OtherSessions, SessionDetail, SessionRow
from pisnap.report.dto.spend import (
    BranchRow,
    Budget,
    CacheMisses,
    Comparison,
    Day,
    Evidence,
    Finding,
    Hour,
    ModelRow,
    Prices,
    Project,
    Purpose,
    Reconciliation,
    Share,
    SourceRow,
    Unlogged,
    WhatIf,
)
from pisnap.report.dto.statement import Statement
from pisnap.report.dto.teams import Board, Run
from pisnap.report.dto.work import Clients, Work

SCHEMA: Final = "pisnap.report/1"


class Range(Model):
    """Both days are included. An end that was not given is the first or last day with data."""

    first: datetime.date | None = Field(alias="from")
    last: datetime.date | None = Field(alias="to")
    timezone: str


class Options(Model):
    """What was asked for: with `target` and the zone, enough to make the report again."""

    first: datetime.date | None = Field(alias="from")
    last: datetime.date | None = Field(alias="to")
    as_of: Instant | None
    session: str | None
    scope: Literal["active", "tree"]
    projects: tuple[str, ...]
    models: tuple[str, ...]
    client: str | None
    reference: str | None
    theme: Literal["light", "dark"]
    redact: bool
    branches: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()
    replaces: str | None = None
    what_if: tuple[str, ...] = ()


class Diagnostic(Model):
    code: str
    count: Count
    message: str


class Report(Model):
    """A pisnap report. Null means never observed or not applicable, and never zero.

    A statement has null for the sections about how the issuer works, from `evidence` to
    `integrations`. `work` is null under a model filter.
    """

    schema_id: Literal["pisnap.report/1"] = Field(alias="schema")
    target: Target
    range: Range
    options: Options
    totals: Usage
    reconciliation: Reconciliation
    activity: Activity
    statement: Statement | None
    previous: Comparison | None
    days: tuple[Day, ...]
    hours: tuple[Hour, ...]
    clients: Clients | None
    projects: tuple[Project, ...]
    models: tuple[ModelRow, ...]
    purposes: tuple[Purpose, ...]
    work: Work | None
    evidence: Evidence | None
    cache_misses: CacheMisses | None
    tools: tuple[Tool, ...] | None
    errors: tuple[ErrorKind, ...] | None
    agents: Agents | None
    runs: tuple[Run, ...] | None
    boards: tuple[Board, ...] | None
    skills: tuple[Skill, ...] | None
    environment: Environment | None
    integrations: tuple[IntegrationRow, ...] | None
    sessions: tuple[SessionRow, ...]
    other_sessions: OtherSessions | None
    session: SessionDetail | None
    diagnostics: tuple[Diagnostic, ...]
    # Release 0.1 wrote none of these.
    prices: Prices | None = None
    sources: tuple[SourceRow, ...] = ()
    branches: tuple[BranchRow, ...] | None = None
    people: tuple[Share, ...] | None = None
    unlogged: Unlogged | None = None
    findings: tuple[Finding, ...] | None = None
    what_if: tuple[WhatIf, ...] | None = None
    budgets: tuple[Budget, ...] | None = None

    @property
    def agents_read(self) -> str:
        """The titles of the agents, as a sentence names them. Pi is the one read by default."""
        titles = [source.title for source in self.sources] or ["Pi"]
        return " and ".join(filter(None, (", ".join(titles[:-1]), titles[-1])))

    @property
    def is_lower_bound(self) -> bool:
        return bool(self.unlogged) or any(one.code == "partial-usage" for one in self.diagnostics)
