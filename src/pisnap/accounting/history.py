"""A history: session files whose entries have an owner, grouped into sessions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pisnap.records.board import Board
from pisnap.records.digest import AgentTask, Digest, Header, Observations, Part
from pisnap.records.ledger import Event
from pisnap.records.problems import Located
from pisnap.records.umbra import UmbraRun
from pisnap.records.worklog import Worklog

Scope = Literal["active", "tree"]


@dataclass(eq=False, slots=True)
class LogFile:
    path: str
    header: Header
    digest: Digest
    owned: list[Part]
    copies: list[Part]
    launcher: "LogFile | None" = None  # set if this is a subagent's file
    origin: "LogFile | None" = None  # the file that the header names as its parent
    # (entry, run) of each subagent summary that is the only record left of its spend.
    counted_rollups: set[tuple[int, str]] = field(default_factory=set)


@dataclass(eq=False, slots=True)
class Session:
    """The files that share an id and a project (an import keeps both), and their subagents."""

    id: str
    project: str
    files: list[LogFile] = field(default_factory=list)
    subagents: list[LogFile] = field(default_factory=list)

    @property
    def key(self) -> tuple[str, str]:
        return self.id, self.files[0].header.cwd

    @property
    def all_files(self) -> list[LogFile]:
        return self.files + self.subagents


class Posting(NamedTuple):
    """An event in its place in a session."""

    file: LogFile
    event: Event
    is_copy: bool
    branch: tuple[int, int] = (0, 0)  # the session's nth file, and the branch in it


class Payment(NamedTuple):
    at: int
    model: str
    cost: int


@dataclass(frozen=True)
class Focus:
    """The one session of a `current` or `session` report, entry by entry, on every branch."""

    session: Session
    scope: Scope
    postings: list[Posting]


@dataclass(frozen=True)
class History:
    """All that was loaded. Pass it to `pisnap.project` any number of times."""

    sessions: list[Session]
    problems: list[Located]
    focus: Focus | None = None
    worklogs: Sequence[Worklog] = ()
    runs: Sequence[UmbraRun] = ()
    agent_tasks: Sequence[AgentTask] = ()
    boards: Sequence[Board] = ()
    payments: Mapping[tuple[str, str], list[Payment]] = field(
        default_factory=dict
    )  # of card owners
    observed: Observations = field(default_factory=dict)
    named_folders: Sequence[str] = ()
    ignored: Sequence[str] = ()  # folders of logs that are known not to be sessions
    stamps: Sequence[tuple[str, str]] | None = None  # of every session file, if all have one

    def state(self) -> object | None:
        """A small value that is equal only for equal histories, or None if there is none."""
        return self.stamps and vars(self) | {"sessions": None}
