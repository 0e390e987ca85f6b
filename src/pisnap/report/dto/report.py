"""The report as a whole.

Saved reports must open in every later release and give back their own bytes. So a field added
to a released model has a default and a `Since`; fields that a file did not have are not written.
"""

import datetime
from typing import Annotated, Final, Literal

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
from pisnap.report.dto.base import Count, Instant, Model, Paid, Since, Usage
from pisnap.report.dto.caveats import Diagnostic, Prices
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
    KindRow,
    ModelRow,
    Project,
    ProjectBranch,
    Purpose,
    Reconciliation,
    Share,
    SourceRow,
    Unlogged,
    Unseen,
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
    branches: Annotated[tuple[str, ...], Since(2)] = ()
    people: Annotated[tuple[str, ...], Since(2)] = ()
    sessions: Annotated[tuple[str, ...], Since(2)] = ()
    replaces: Annotated[str | None, Since(2)] = None
    what_if: Annotated[tuple[str, ...], Since(2)] = ()
    issued: Annotated[datetime.date | None, Since(3)] = None
    sources: Annotated[tuple[str, ...], Since(3)] = ()
    demo: Annotated[bool, Since(3)] = False


class Report(Model):
    """A pisnap report. Null means never observed or not applicable, and never zero.

    A statement has null for the sections about how the issuer works, from `evidence` to
    `integrations`. `work` is null under a model filter, and for a client who is not billed for
    time.
    """

    schema_id: Literal["pisnap.report/1"] = Field(alias="schema")
    revision: Annotated[Count | None, Since(3)] = None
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
    prices: Annotated[Prices | None, Since(2)] = None
    sources: Annotated[tuple[SourceRow, ...], Since(2)] = ()
    branches: Annotated[tuple[BranchRow, ...] | None, Since(2)] = None
    project_branches: Annotated[tuple[ProjectBranch, ...] | None, Since(3)] = None
    people: Annotated[tuple[Share, ...] | None, Since(2)] = None
    unlogged: Annotated[Unlogged | None, Since(2)] = None
    findings: Annotated[tuple[Finding, ...] | None, Since(2)] = None
    what_if: Annotated[tuple[WhatIf, ...] | None, Since(2)] = None
    budgets: Annotated[tuple[Budget, ...] | None, Since(2)] = None
    unseen: Annotated[tuple[Unseen, ...] | None, Since(3)] = None
    paid: Annotated[Paid | None, Since(3)] = None  # for whole months, and never on a statement
    cost_by_kind: Annotated[tuple[KindRow, ...] | None, Since(3)] = None

    @property
    def agents_read(self) -> str:
        """The titles of the agents, as a sentence names them. Pi is the one read by default."""
        titles = [source.title for source in self.sources] or ["Pi"]
        return " and ".join(filter(None, (", ".join(titles[:-1]), titles[-1])))

    def agent_title(self, name: str) -> str:
        return next((source.title for source in self.sources if source.name == name), name)

    @property
    def is_lower_bound(self) -> bool:
        codes = ["partial-usage", "missing-subagent"]
        codes += ["undated-output"] if self.options.first else []
        return bool(self.unlogged) or any(row.code in codes for row in self.diagnostics)
