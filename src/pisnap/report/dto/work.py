"""Work time. It is always a union, so rows that ran in parallel add up to more than the total."""

import datetime
from typing import Annotated, Literal

from pydantic import Field

from pisnap.report.dto.base import Count, Dollars, Instant, Model, Paid, Since, Usage


class Time(Model):
    """`wallMs - waitingMs = workMs`."""

    wall_ms: Count
    waiting_ms: Count
    work_ms: Count


class WorkDay(Time):
    """`active` holds stretches such as "09:05-10:20", widened to five minutes."""

    date: datetime.date
    active: tuple[Annotated[str, Field(pattern=r"^\d\d:\d\d-\d\d:\d\d$")], ...]


class NamedTime(Time):
    name: str


class WorkSession(Time):
    id: str
    project: str
    tasks: Count


class TaskRow(Time):
    """`reportedCost` is the work log's own figure, which is in no total."""

    id: str
    session: str
    project: str
    started_at: Instant
    ended_at: Instant
    status: str
    evidence: Literal["measured", "inferred"]
    subagents: Count | None
    reported_cost: Dollars | None


class SetAside(Model):
    """A work record that belongs to no task, and whose time is in no total."""

    id: str
    reason: Literal["orphan", "uncertain"]
    project: str
    started_at: Instant
    wall_ms: Count


class StatusCount(Model):
    status: str
    count: Count


class Unmatched(Model):
    """Usage in work records whose session is not among Pi's logs. It is in no total."""

    records: Count
    tokens: Count
    cost: Dollars


class Work(Time):
    """The days sum to the total; so do the projects, less `parallelMs`.

    `tasks` is complete for one session and holds the latest otherwise. `sessions` holds the
    longest in `global` and is complete otherwise.
    """

    orphans: Count
    uncertain: Count
    measured_ms: Count
    inferred_ms: Count
    parallel_ms: Count
    silence_minutes: Count
    task_count: Count
    measured_tasks: Count
    statuses: tuple[StatusCount, ...]
    roles: tuple[NamedTime, ...]
    days: tuple[WorkDay, ...]
    projects: tuple[NamedTime, ...]
    people: tuple[NamedTime, ...]
    sessions: tuple[WorkSession, ...]
    tasks: tuple[TaskRow, ...]
    set_aside: tuple[SetAside, ...]
    without_session: Unmatched | None


class ClientRow(Model):
    """The row whose `key` is null holds the work that is assigned to no client."""

    key: str | None
    name: str | None
    projects: tuple[str, ...]
    work_ms: Count | None
    usage: Usage
    paid: Annotated[Paid | None, Since(3)] = None


class Clients(Model):
    """`overlapMs` is the time that is in more than one client's row."""

    rows: tuple[ClientRow, ...]
    overlap_ms: Count | None
