"""The ledger of a history: every step owned once and attributed once. Reports only query it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cache
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from pisnap.config import Config
from pisnap.facts.history import Checkout, ExtensionFacts, Focus, History
from pisnap.facts.instants import END_OF_TIME, MINUTE_MS, Span
from pisnap.facts.intervals import overlap, union
from pisnap.facts.problems import Code, Located
from pisnap.ledger.attribution import Attributor
from pisnap.ledger.filters import Filter
from pisnap.ledger.focus import FocusedSession, cut_at_branches
from pisnap.ledger.git_branches import outside_git, parts_on_git_branches, timeline
from pisnap.ledger.inferred import infer_tasks, turns_in
from pisnap.ledger.inventory import Inventory
from pisnap.ledger.keys import task_key, without
from pisnap.ledger.model import Attribution, Session, Stretch
from pisnap.ledger.ownership import settle_ownership
from pisnap.ledger.periods import Period
from pisnap.ledger.pricing import Pricer
from pisnap.ledger.rollups import RequestRow, moved_rollups, repeated_rollups
from pisnap.ledger.spend import Spend, spend_in
from pisnap.ledger.tasks import Task, Timer, cut_into_days, in_order
from pisnap.query import UNASSIGNED


class Timing(NamedTuple):
    """All that a session's parts follow from, besides the filter and a timer's records."""

    session: Session
    stretches: list[Stretch]
    checkouts: Sequence[Checkout]
    days: Period
    cap_ms: int
    until: int


class Ledger:
    def __init__(self, history: History, config: Config, period: Period, timer: Timer) -> None:
        """Settle a history. Nothing after the period's end may change what is said of it."""
        self.config, self.pricing = config, Pricer(config.prices, config.table)
        self.inventory = Inventory(history, config)
        self.unread = [
            logs
            for logs in history.left_out
            if logs.span[0] < period.end and period.start <= logs.span[1]
        ]
        # What settles the histories that hold those logs, where they can be read.
        self.open_unread: Callable[[], list[Ledger]] | None = None
        self.extension_facts: ExtensionFacts = history
        self.problems = history.problems
        self.saved_runs = {note.run: note for _, note in history.saved_runs}
        self._timer, self._reflog_of = timer, history.reflog_of
        self._days, self._until = Period(period.zone), period.end
        self._attributor = Attributor(history, config, timer, period.end)
        self.client_rules = self._attributor.rules
        self.people = self._attributor.people
        # From here on, `config` has the terms of the period's last month.
        self.terms_day = period.last or max(
            period.day(self.inventory.last_written), period.first or date.min
        )
        self.dated_clients, self.config = config.clients, config.in_month(self.terms_day)
        holdings = settle_ownership(self.people.in_order_of_claim(history.files))
        stretches = [
            stretch for holding in holdings for stretch in self._attributor.stretches(holding)
        ]
        self.repeated_rollups = repeated_rollups(stretches)
        self.measured, self.set_aside = timer.tasks(self._attributor.of_record, self._days)
        self.sessions = list(self._attributor.sessions.values())
        # Whatever the focus, in order of seniority.
        self.sessions_with_logs = [session for session in self.sessions if session.files]

        self._left_out: frozenset[int] = frozenset()
        self.focus: FocusedSession | None = None
        self.all_branches: list[Stretch] = []  # of a focus, whatever its scope
        if history.focus:
            stretches = self._narrow_to(history.focus, stretches)
        self.moved_rollups = moved_rollups(stretches, self.repeated_rollups)
        self.moved_to: defaultdict[Session, list[RequestRow]] = defaultdict(list)
        for row, stretch in self.moved_rollups.items():
            self.moved_to[stretch.attribution.session].append(row)
        self.stretches: defaultdict[Session, list[Stretch]] = defaultdict(list)
        for stretch in sorted(stretches, key=lambda stretch: stretch.file.launcher is not None):
            self.stretches[stretch.attribution.session].append(stretch)
        for session in outside_git(self.stretches):
            session.is_outside_git = True
        self._measured_in: defaultdict[Session, list[Task]] = defaultdict(list)
        for task in self.measured:
            self._measured_in[task.attribution.session].append(task)
        self._inferred_in, self._timeline = cache(self._infer), cache(self._git_branches_of)
        self._extent = cache(self._extent_of)

        self._sessions_by_client: defaultdict[str, list[Session]] = defaultdict(list)
        for session in self.sessions:
            work: list[Stretch | Task] = [*self.stretches[session], *self._measured_in[session]]
            so_far = (stretch for stretch in self.stretches[session] if stretch.first < period.end)
            session.team = self._attributor.team_of(session, so_far)
            groups = {session.owners, *(piece.attribution.clients for piece in work)}
            for client in {key for keys in groups for key in keys or (UNASSIGNED,)}:
                self._sessions_by_client[client].append(session)

    def leave_out(self, keys: frozenset[int]) -> None:
        """Drop the work that has these keys. Call it before any query."""
        self._left_out = keys
        for own in self.stretches.values() if keys else ():
            own[:] = [rest for stretch in own for rest in without(stretch, keys)]

    def sessions_of(self, client: str | None) -> Sequence[Session]:
        """The sessions that are this client's in whole or in part; for None, all."""
        return self._sessions_by_client[client] if client else self.sessions

    def spend(self, stretch: Stretch, filter: Filter) -> Iterator[Spend]:
        """The requests of a stretch that are of the filter's models, added up and priced."""
        return chain.from_iterable(map(self.pricing.priced, spend_in(stretch, filter)))

    def parts(self, filter: Filter, among: Iterable[Session] | None = None) -> list[Task]:
        """The time that a filter keeps, cut into days and wherever the git branch changes."""
        # Placing a task on branches changes it, and the ledger's own serve other queries too.
        tasks = (
            replace(task) if task.unplaced_ms or self._timeline(task.attribution.session) else task
            for task in self._tasks(
                filter, self.sessions_at_work(filter) if among is None else among
            )
            if not (self._left_out and task_key(task) in self._left_out)
        )
        in_days = cut_into_days(tasks, filter.period)
        pieces = parts_on_git_branches(in_days, self._timeline)
        parts = [piece for piece in pieces if filter.keeps_git_branch(piece.git_branch)]
        # Where a task's first piece was left out, the next stands in for it.
        firsts: dict[int, Task] = {}
        for part in parts if filter.branches else ():
            first = firsts.setdefault(id(part.first_part or part), part)
            part.first_part = None if first is part else first
        return in_order(parts)

    def sessions_at_work(self, filter: Filter) -> Iterator[Session]:
        """The sessions of a filter's client: at least all whose tasks touch its period."""
        for session in self.sessions_of(filter.client):
            start, end = self._extent(session)
            if start < filter.period.end and end >= filter.period.start:
                yield session

    def timing(self, session: Session) -> Timing:
        own, cap_ms = self.stretches[session], self.config.work.silence_minutes * MINUTE_MS
        return Timing(session, own, self._timeline(session), self._days, cap_ms, self._until)

    def session_holding(self, stretch: Stretch) -> Session:
        """The session whose log has a stretch, even if that was inherited from another project."""
        return self._attributor.session_of(stretch.file)

    def attribution_at(self, session: Session, at: int) -> Attribution | None:
        """Whose work a session was doing at some time; None if it has no log."""
        return self._attributor.of_place(session.files[0].path, at) if session.files else None

    def keeps_folder(self, filter: Filter, folder: str | None, *paths: str) -> bool:
        """Whether a filter keeps something of which only the working directory is known.

        The `paths` of its files may tell whose it is.
        """
        if filter.is_narrow:
            return False
        if not folder:
            return not (filter.projects or filter.for_client)
        project = (rules := self.client_rules).project_of(folder)
        person = self.people.person(paths, project)
        clients = rules.of_project(project) or rules.of_person(person, project)
        return filter.keeps_project(project) and filter.keeps(clients)

    def concerns(self, filter: Filter, found: Located) -> bool:
        """Whether a problem lies in the filter's period and in its work."""
        problem, period = found.problem, filter.period
        if problem.at and not (
            problem.at < period.end and (problem.until or problem.at) >= period.start
        ):
            return False
        # A fragment with no date may be today's, and must not change a closed period.
        is_whole_file = problem.code in (Code.UNREADABLE_FILE, Code.UNDATED_OUTPUT)
        if not problem.at and period.last and not is_whole_file:
            return False
        if attribution := self._attributor.of_place(found.path, problem.at or 0):
            return filter.keeps_work(attribution)
        return self.keeps_folder(filter, problem.project, found.path)

    def may_concern(self, filter: Filter, found: Located) -> bool:
        """Whether a problem `concerns` a filter, or too little is known to rule that out."""
        if self._attributor.of_place(found.path, found.problem.at or 0):
            return self.concerns(filter, found)
        by_folder = Filter(filter.period, projects=filter.projects, client=filter.client)
        return self.concerns(by_folder if found.problem.project else Filter(filter.period), found)

    def _git_branches_of(self, session: Session) -> Sequence[Checkout]:
        return timeline(self.stretches[session], self._reflog_of(session.id, session.folder))

    def _tasks(self, filter: Filter, sessions: Iterable[Session]) -> Iterator[Task]:
        """The tasks of a filter's client and projects: at least all that touch its period."""
        for session in sessions:
            yield from (
                task for task in self._measured_in[session] if filter.keeps_work(task.attribution)
            )
            is_recent = any(
                stretch.last >= filter.period.start for stretch in self.stretches[session]
            )
            if is_recent and filter.keeps_project(session.project):
                inferred = self._inferred_in(session)
                yield from (task for task in inferred if filter.keeps_whose(task.attribution))

    def _extent_of(self, session: Session) -> Span:
        """Bounds on a session's tasks, so that a query of one month need not look at the others."""
        own, measured = self.stretches[session], self._measured_in[session]
        logs = (file.log for file in {stretch.file for stretch in own})
        starts = (min(log.turns.start, default=END_OF_TIME) for log in logs)
        return (
            min((*starts, *(task.start for task in measured)), default=END_OF_TIME),
            max((*(stretch.last for stretch in own), *(task.end for task in measured)), default=0),
        )

    def _infer(self, session: Session) -> list[Task]:
        own = self.timing(session)
        return infer_tasks(own.stretches, self._timer, own.days, own.cap_ms, own.until)

    def _narrow_to(self, focus: Focus, stretches: list[Stretch]) -> list[Stretch]:
        """Keep one session, and return its stretches that are in the focus's scope."""
        session = self._attributor.session_of(focus.files[0])
        self.sessions = [session]
        starts = [file.header.started or 0 for file in focus.files]
        self.focus = FocusedSession(focus.files[0].header.id, focus.scope, starts)

        def held_here(work: Stretch | Task) -> Attribution:
            project = session.project if isinstance(work, Stretch) else work.attribution.project
            return replace(work.attribution, session=session, project=project)

        for stretch in cut_at_branches(stretches, focus):
            if stretch.attribution.session is not session:
                # What it inherited belongs to the session that it came from.
                is_copy = stretch.is_copy or stretch.is_inherited
                stretch = replace(stretch, attribution=held_here(stretch), is_copy=is_copy)
            self.all_branches.append(stretch)
        in_scope = [
            branch
            for branch in self.all_branches
            if focus.scope == "tree" or not branch.session_branch[1]
        ]
        # A record names no branch, so in the active scope it must overlap one of its turns.
        turns = (turn for stretch in in_scope if not stretch.is_copy for turn in turns_in(stretch))
        active = union((turn.start, turn.end + 1) for turn in turns)

        def is_in_scope(task: Task) -> bool:
            file = task.measurement.log if task.measurement else None
            if file is None or file.root not in focus.files:
                return False
            return focus.scope == "tree" or bool(overlap(active, (task.began, task.end + 1)))

        measured = filter(is_in_scope, self.measured)
        self.measured = [replace(task, attribution=held_here(task)) for task in measured]
        self.set_aside = list(filter(is_in_scope, self.set_aside))
        return in_scope
