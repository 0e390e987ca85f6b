"""The values that the ledger is made of."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from msgspec import Struct

from pisnap.facts.board import Card
from pisnap.facts.history import LogFile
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

    @property
    def started(self) -> int | None:
        return self.files[0].header.started if self.files else None


class Attribution(Struct, frozen=True, gc=False):
    """Whose work something is."""

    session: Session
    project: str
    clients: Clients
    person: str
    hub_task: str = ""  # the task in kankaku's hub that it was linked to


class GitBranch(NamedTuple):
    name: str = ""
    is_inferred: bool = False  # from a reflog
    is_recorded: bool = False  # from a log's notes of checkouts


class Stretch(Struct, gc=False):
    """Consecutive steps of one log, in time order, about which every decision is the same."""

    file: LogFile
    steps: range
    attribution: Attribution
    is_copy: bool  # another log owns these steps
    card: Card | None = None
    git_branch: GitBranch = GitBranch()
    branch: tuple[int, int] = (0, 0)  # of a focus: its nth log, and the branch in it; 0 is active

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
