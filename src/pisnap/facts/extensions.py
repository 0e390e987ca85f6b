"""What extensions record beside the sessions: kankaku's work logs, boards, and umbra's runs."""

import os
from typing import NamedTuple

from pisnap.facts.columns import Fact
from pisnap.facts.text import valid_unicode


class Delegation(Fact):
    """A call that started a subagent, with the cost that its result reported."""

    profile: str | None
    cost: int


class Linked(Fact):
    """A project or a task in kankaku's hub. Either field may be empty."""

    id: str
    name: str


class WorkRecord(Fact):
    """What kankaku measured of one prompt in one process."""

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


LANES = ("backlog", "plan", "execute", "blocked", "done")


class Move(Fact):
    lane: str
    at: int


class Card(Fact):
    id: str
    title: str
    lane: str
    is_archived: bool
    priority: int  # 0 is the highest
    owner: str | None
    owner_session: str | None
    handed_over: int | None
    depends_on: list[str]
    is_offered: bool
    lacks_plan: bool
    lacks_approval: bool
    lacks_review: bool
    commit: str | None
    landed: int | None
    created: int
    updated: int
    moves: list[Move]
    is_log_complete: bool


class Dropped(Fact):
    id: str
    title: str
    at: int


class TeamBoard(Fact):
    """A team's feature board. Notes, block reasons and contracts are never kept."""

    path: str
    key: str
    cards: list[Card]
    dropped: list[Dropped]


class UmbraJob(Fact):
    """One process of a run. umbra calls it a branch."""

    stem: str  # its name in file names
    phase: str
    name: str
    parent: str | None
    index: float
    model: str
    status: str
    report: str | None
    context_tokens: int | None  # the size of its last request, not what it spent
    started: int | None
    updated: int | None
    has_exited: bool
    exit_code: int | None

    @property
    def is_settled(self) -> bool:
        """Whether it is known to have ended. Any other may be at work or long dead."""
        return self.has_exited or self.status in ("done", "error")


class UmbraRun(Fact):
    """A run of pi-umbra-subagents: headless Pi processes in phases."""

    folder: str
    name: str
    project: str
    started: int | None
    phases: list[str]
    jobs: list[UmbraJob]

    @property
    def identity(self) -> tuple[int | None, str, str]:
        """What its key in an archive is made from, and so must never change."""
        return self.started, self.project, valid_unicode(os.path.basename(self.folder))

    @property
    def order(self) -> tuple[int, str, str]:
        return self.started or 0, *self.identity[1:]
