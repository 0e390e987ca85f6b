"""What kankaku measured: one record per prompt and process."""

from typing import NamedTuple

from pisnap.facts.columns import Record


class Delegation(Record):
    """A call that started a subagent, with the cost that its result reported."""

    profile: str | None
    cost: int


class Linked(Record):
    """A project or a task in kankaku's hub. Either field may be empty."""

    id: str
    name: str


class WorkRecord(Record):
    id: str
    is_child: bool
    is_uncertain: bool  # it ran below another tracked process, but nothing marks it as a child
    pid: float
    parent_pid: float
    machine: str | None
    profile: str | None
    top_process: tuple[float, int] | None  # its pid, and when it started
    project: str
    session: str | None
    log_name: str  # the file name of its session's log, if it gives one
    labels: tuple[str, ...]  # the names under which it was assigned to a client
    start: int
    end: int
    wall_ms: int
    waiting_ms: int
    status: str
    tokens: int
    cost: int
    delegations: list[Delegation]
    hub_project: Linked | None = None
    hub_task: Linked | None = None
    segments: dict[str, int] = {}  # milliseconds in tool calls, by tag; tags can overlap


class Remnant(NamedTuple):
    """What can still be read of a record that is not valid."""

    start: int
    project: str
    session: str | None
    log_name: str = ""
    labels: tuple[str, ...] = ()


class Worklog(NamedTuple):
    path: str
    records: list[WorkRecord]
    remnants: list[Remnant]
