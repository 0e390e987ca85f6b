"""A history: everything that was read, before any accounting rule is applied."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from pisnap.facts.extensions import TeamBoard, UmbraRun, Worklog, WorkRecord
from pisnap.facts.instants import END_OF_TIME, Span
from pisnap.facts.integration import Integration, Observation
from pisnap.facts.log import Header, Log, RunNote
from pisnap.facts.problems import Located
from pisnap.facts.unread import Unread

Scope = Literal["active", "tree"]

THIS_MACHINE = ""  # among `History.places`


class Producer(NamedTuple):
    """The agent that wrote a log, and what the ledger may assume of its logs."""

    name: str
    title: str
    has_work_records: bool = False  # kankaku can measure its sessions
    has_one_clock: bool = False  # its subagents run in its process, and are timed as part of it
    has_exact_copies: bool = False  # a copied step keeps its time and its counts
    logs_costs: bool = False  # so a request without one was logged as costing nothing
    own_providers: tuple[str, ...] = ()  # its maker's


class Origin(NamedTuple):
    """What a log tells of the session that it came from, even when that one's log is gone."""

    id: str = ""
    started: int = 0
    folder: str = ""  # its working directory, `flattened`


@dataclass(eq=False, slots=True)
class LogFile:
    """A session's log, with the links that its source found to other logs."""

    producer: Producer
    path: str
    name: str  # relative to the folder that was searched, so the same wherever the logs lie
    header: Header
    log: Log
    folder: str  # the working directory that it counts for, unless it has a launcher
    origin: Origin | None = None  # if the header names a parent
    parent: "LogFile | None" = None  # that parent, if its log was read
    is_subagent: bool = False
    launcher: "LogFile | None" = None  # the log that it works for, if that was read
    children: "dict[str, LogFile]" = field(default_factory=dict)  # by `RunNote.child`
    run_ids: tuple[str, ...] = ()  # subagent runs of which its place says it is the log
    repeated_steps: frozenset[int] = frozenset()  # a better log has them, under other keys
    is_archived: bool = False  # only an archive has it
    version: int = 0  # above 0 if the log was rewritten, and an archive has its earlier state

    @property
    def is_run(self) -> bool:
        """Whether it is a subagent's below a launcher, and not a further part of that log."""
        return self.is_subagent and self.launcher is not None

    @property
    def work_folders(self) -> tuple[str, ...]:
        """The folder that it counts for, and each that its steps name."""
        return self.folder, *self.log.folders.values()

    @property
    def root(self) -> "LogFile":
        """The log at the top of the chain of launchers."""
        file = self
        while file.launcher:
            file = file.launcher
        return file

    def launchers_until(self, is_known: "Callable[[LogFile], bool]") -> "list[LogFile]":
        """The launchers below the nearest known one, top first: a chain is too long to recurse."""
        files, file = [], self.launcher
        while file and not is_known(file):
            files.append(file)
            file = file.launcher
        return files[::-1]

    def lineage(self) -> "list[LogFile]":
        """This log, its parent, that one's parent and so on, as far as they were read."""
        files, seen = [self], {self}
        while (parent := files[-1].parent) and parent not in seen:
            files.append(parent)
            seen.add(parent)
        return files

    @property
    def seniority(self) -> tuple[bool, int, str, str, str, int, int]:
        """The order of logs: oldest first, and a log before its shorter backup."""
        header = self.header
        age = header.started is None, header.started or 0
        return *age, self.name, header.id, header.cwd, self.version, -self.log.size


class Checkout(NamedTuple):
    """From this time on, a folder was on this git branch. Empty stands for none."""

    at: int
    git_branch: str


class Worktree(NamedTuple):
    """A git working tree, and the sessions that ran in it. Its folder may later be another's."""

    folder: str
    main: str  # its repository's main working tree; empty for a folder outside git
    sessions: list[str]

    @property
    def is_linked(self) -> bool:
        return self.main not in ("", self.folder)


class SavedRun(NamedTuple):
    """A subagent run whose record is kept apart from any session."""

    launcher: str  # a session's id
    note: RunNote


class Sighting(NamedTuple):
    """A day on which a person's logs on some machine were archived."""

    person: str
    machine: str
    day: str


class KeptHome(NamedTuple):
    """A home that was read, with its archive in the user's data folder."""

    source: str
    path: str
    archive: str


class Retention(NamedTuple):
    """How an agent deletes the logs in one home."""

    days: int  # after a log was last written to
    since: int  # when the agent was first started there; 0 if that is not known


class Watch(NamedTuple):
    """What was seen of a home whose agent deletes its logs."""

    source: str
    home: str
    person: str
    spans: list[Span]  # the times of which no log was lost, in order; never empty
    oldest: int  # the end of the oldest log that was there at the last look
    day: int  # the start of the day of that look


class Focus(NamedTuple):
    """The one session of a `current` or `session` report."""

    files: list[LogFile]
    scope: Scope
    until: int  # the active branch is the one that was active at this time


class ExtensionFacts(Protocol):
    """The part of a history that is for extensions' sections. No accounting rule reads it."""

    umbra_runs: list[UmbraRun]
    boards: list[TeamBoard]
    named_folders: list[str]
    integrations: list[Integration]
    observations: list[Observation]


@dataclass
class History:
    """All that was loaded. Pass it to `pisnap.project` any number of times."""

    files: list[LogFile] = field(default_factory=list)  # in order of seniority
    problems: list[Located] = field(default_factory=list)
    focus: Focus | None = None
    worklogs: list[Worklog] = field(default_factory=list)
    umbra_runs: list[UmbraRun] = field(default_factory=list)
    saved_runs: list[SavedRun] = field(default_factory=list)
    owners: dict[str, str] = field(default_factory=dict)  # by path: the person an archive names
    # By folder of logs: the folder that has all that was brought from its machine.
    places: dict[str, str] = field(default_factory=dict)
    archives: list[str] = field(default_factory=list)  # those folders that are archives
    sightings: list[Sighting] = field(default_factory=list)
    kept_homes: list[KeptHome] = field(default_factory=list)
    unarchived: list[str] = field(default_factory=list)  # why an archive could not be written
    watches: list[Watch] = field(default_factory=list)
    boards: list[TeamBoard] = field(default_factory=list)
    integrations: list[Integration] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    reflogs: dict[str, list[Checkout]] = field(default_factory=dict)  # by folder
    # By a session's id and folder, where an archive knows which clone in that folder it ran in.
    own_reflogs: dict[tuple[str, str], list[Checkout]] = field(default_factory=dict)
    worktrees: list[Worktree] = field(default_factory=list)
    named_folders: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # folders of logs that are not sessions
    left_out: list[Unread] = field(default_factory=list)
    # What reads histories that hold those logs. It keeps nothing, and may raise FileError.
    read_left_out: Callable[[], list["History"]] | None = field(default=None, compare=False)
    emptied: list[str] = field(default_factory=list)  # files that were listed, and hold no unit
    has_forgotten: bool = False  # a forgotten session's log, or a fork of it, is still there
    stamps: list[tuple[str, str, str]] = field(default_factory=list)  # path, name and stamp

    def reflog_of(self, session: str, folder: str) -> Sequence[Checkout]:
        return self.own_reflogs.get((session, folder)) or self.reflogs.get(folder, ())

    def work_records(self) -> Iterator[WorkRecord]:
        return (record for worklog in self.worklogs for record in worklog.records)

    def visits(self) -> list[tuple[str, str]]:
        """Each folder in which there was work, with its session's id, the earliest first."""
        seen = [
            (file.header.started or END_OF_TIME, folder, file.root.header.id)
            for file in self.files
            for folder in file.work_folders
        ]
        seen += [
            (record.start, record.project, record.session or "") for record in self.work_records()
        ]
        return list(dict.fromkeys((folder, id) for _, folder, id in sorted(seen)))

    def state(self) -> object | None:
        """A small value that is equal only for equal histories, or None if there is none."""
        if self.focus or not all(stamp for _, _, stamp in self.stamps):
            return None
        from_side_files = [
            (log.side_names, log.side_waits, log.launching_call, log.project)
            for log in (file.log for file in self.files)
        ]
        skipped = dict.fromkeys(("integrations", "kept_homes", "read_left_out"))
        return vars(self) | {"files": from_side_files} | skipped


def problems(history: History) -> list[Located]:
    """All damage that was met while loading, whatever its date or project."""
    return [found for found in history.problems if not found.is_archived]
