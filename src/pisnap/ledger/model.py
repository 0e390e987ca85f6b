"""The values that the ledger is made of.

Their `file` and `files` are the ledger's own. Billing and reports use the properties instead.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from msgspec import Struct

from pisnap.facts.history import LogFile, Producer
from pisnap.facts.tally import Tally
from pisnap.ledger.periods import Period

# The keys of the clients that some work matches. More than one is an error in the configuration.
Clients = frozenset[str]

NOBODY: Clients = frozenset()


@dataclass(eq=False, slots=True)
class Session:
    """The logs that share an id and a working directory, and their subagents' logs.

    A session has no log if it is known only from a work record, or from what a fork inherited.
    """

    id: str
    folder: str  # its working directory
    project: str  # the folder that it counts as
    clients: Clients  # by that folder; labels can give parts of it to others
    files: list[LogFile] = field(default_factory=list)
    subagents: list[LogFile] = field(default_factory=list)
    is_outside_git: bool = False  # so it has no branch, rather than an unknown one
    team: Clients = NOBODY  # whose it is as a whole by its person, if its folder is nobody's

    @property
    def owners(self) -> Clients:
        """The clients of what belongs to no step of it: its start, and a name beside its log."""
        return self.clients or self.team

    @property
    def started(self) -> int | None:
        return self.files[0].header.started if self.files else None

    @property
    def is_fork(self) -> bool:
        return bool(self.files) and self.files[0].header.parent is not None

    @property
    def forked_from(self) -> str | None:
        """The id of the session that it is a fork of, if that one's log was read."""
        parent = self.files[0].parent if self.files else None
        return parent.header.id if parent else None

    def running_total(self) -> tuple[int, dict[str, Tally]] | None:
        """The time of its agent's last total, and that by model. A fork's holds its parent's."""
        log = self.files[0].log if self.files and not self.is_fork else None
        if not (log and log.running_totals):
            return None
        last = log.running_totals[-1]
        return log.steps.at[last.step], last.by_model

    def has_log_before(self, end: int) -> bool:
        return bool(self.files) and (self.started or 0) < end


class Attribution(Struct, frozen=True, gc=False):
    """Whose work something is."""

    session: Session
    project: str
    clients: Clients
    person: str
    hub_task: str = ""  # the task in a tracker that a timer linked it to


class Labelling(NamedTuple):
    """What a timer noted of the work in a session from some time on."""

    at: int
    session: str  # its id; empty if none was noted
    folder: str
    labels: tuple[str, ...]  # the names under which the work was assigned to a client
    hub_task: str


class GitBranch(NamedTuple):
    name: str = ""
    is_inferred: bool = False  # from a reflog
    is_recorded: bool = False  # from a log's notes of checkouts


class Subagent(NamedTuple):
    id: str
    role: str  # such as "scout"; empty if its log does not say


class Stretch(Struct, gc=False):
    """Consecutive steps of one log, in time order, about which every decision is the same."""

    file: LogFile
    steps: range
    attribution: Attribution
    is_copy: bool  # another log owns these steps
    git_branch: GitBranch = GitBranch()
    # Under a focus: which of its logs, and which path through that log's tree; 0 is the active one.
    session_branch: tuple[int, int] = (0, 0)

    @property
    def source(self) -> Producer:
        return self.file.producer

    @property
    def log_id(self) -> object:
        """A value that is equal only for stretches of the same log."""
        return self.file

    @property
    def is_delegated(self) -> bool:
        """Whether its log works for another log."""
        return self.file.launcher is not None

    @property
    def subagent(self) -> Subagent | None:
        """The subagent that made these steps, if one did."""
        return Subagent(self.file.header.id, self.file.log.agent) if self.file.is_run else None

    @property
    def origin_id(self) -> str:
        """The session that wrote these inherited steps; empty if nothing names it."""
        origin = self.file.origin
        return origin.id if origin and self.first >= origin.started else ""

    @property
    def first(self) -> int:
        return self.file.log.steps.at[self.steps[0]]

    @property
    def last(self) -> int:
        return self.file.log.steps.at[self.steps[-1]]

    @property
    def is_inherited(self) -> bool:
        return self.first < self.file.header.born

    def by_day(self, period: Period) -> Iterator[tuple[date, range]]:
        """Its steps on each day on which it has any."""
        log, rest = self.file.log, self.steps
        while rest:
            at = log.steps.at[rest.start]
            steps = log.between(rest, at, period.end_of_day(at))
            yield period.day(at), steps
            rest = rest[len(steps) :]
