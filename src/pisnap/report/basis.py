"""Resolving a query against a history: what every section of one report starts from."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cache

from pisnap.accounting.billing.usage import fold_markup
from pisnap.accounting.boards import board_projects
from pisnap.accounting.clients import Assignment, own_work_only, sole_client
from pisnap.accounting.history import History, Session
from pisnap.accounting.periods import DAY, Period
from pisnap.accounting.projects import matches_project
from pisnap.accounting.selection import Filter, Selection, select
from pisnap.accounting.work.inferred import infer_tasks
from pisnap.accounting.work.measured import Measured, measure_tasks
from pisnap.accounting.work.task import Task
from pisnap.accounting.work.time import Piece, cut_into_days
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.query import EARLIEST_DAY, Query
from pisnap.records.board import Board
from pisnap.records.instants import MINUTE_MS, to_datetime, to_instant
from pisnap.records.problems import Code, Located, Problem
from pisnap.records.umbra import UmbraRun
from pisnap.report.names import Names
from pisnap.zones import zone


@dataclass(frozen=True)
class Basis:
    history: History
    query: Query
    config: Config
    measured: Measured
    assignment: Assignment
    sessions: list[Session]  # of the chosen projects and client, in any period
    selection: Selection
    pieces: list[Piece]  # the work time in the period
    set_aside: list[Task]
    runs: list[UmbraRun]
    boards: list[tuple[Board, str | None]]  # each with its project
    names: Names

    @property
    def period(self) -> Period:
        return self.selection.filter.period

    @property
    def as_of(self) -> int | None:
        given = self.query.as_of
        return to_instant(given.replace(tzinfo=given.tzinfo or self.period.zone)) if given else None

    def local(self, at: int) -> datetime:
        return to_datetime(at).astimezone(self.period.zone)

    def days_with_data(self) -> tuple[date, date] | None:
        """The first and the last."""
        times = [slot.first for slot in self.selection.slots]
        times += [run.started for run in self.runs if run.started]
        moves = (move for board, _ in self.boards for card in board.cards for move in card.moves)
        times += [move.at for move in moves if self.period.holds(move.at)]
        days = {piece.day for piece in self.pieces}
        days.update(map(self.period.day, (min(times), max(times)) if times else ()))
        return (min(days), max(days)) if days else None

    def problems(self) -> list[Located]:
        """Those that bear on this report. One in no session could be any project's."""
        chosen = {file.path for one in self.sessions for file in one.all_files}
        is_filtered = self.query.projects or self.query.client
        return [
            found
            for found in self.history.problems
            if (found.path in chosen or not is_filtered) and self._is_in_period(found.problem)
        ]

    def _is_in_period(self, problem: Problem) -> bool:
        if problem.at:
            return (
                problem.at < self.period.end and (problem.until or problem.at) >= self.period.start
            )
        # A fragment with no date may be today's, and must not change a closed period.
        return self.period.last is None or problem.code is Code.UNREADABLE_FILE


def resolve(history: History, query: Query, config: Config) -> Basis:
    if (history.focus is None) == (query.target in ("current", "session")):
        needed = "load_session" if history.focus is None else "load"
        raise UsageError(f"the target {query.target!r} needs a history from pisnap.{needed}")
    period = Period(zone(query.timezone or config.timezone), query.first, query.last)
    measured = measure_tasks(history.worklogs, history.sessions)
    if query.preset:
        everything = _narrow(history, replace(query, models=()), config, measured, period)
        if days := everything.days_with_data():
            first = max(days[1] - (query.preset - 1) * DAY, EARLIEST_DAY)
            period = Period(period.zone, first, days[1])
    basis = _narrow(history, query, config, measured, period)
    if query.client:
        for one in basis.selection.sessions:
            sole_client(basis.assignment.of_session(one.session), one.session.project)
        for piece in basis.pieces:
            sole_client(basis.assignment.of_task(piece.task), piece.task.project)
    return basis


def _narrow(
    history: History, query: Query, config: Config, measured: Measured, period: Period
) -> Basis:
    assignment = Assignment(config.clients, measured.tasks, period)
    client = config.client(query.client) if query.client else None

    @cache
    def in_projects(project: str) -> bool:
        return not query.projects or any(matches_project(glob, project) for glob in query.projects)

    def is_wanted(task: Task) -> bool:
        return (
            in_projects(task.project)
            and (client is None or query.client in assignment.of_task(task))
            and (history.focus is None or _is_in_focus(task, history))
        )

    sessions = [
        session
        for session in history.sessions
        if in_projects(session.project)
        and (client is None or query.client in assignment.of_session(session))
    ]
    if client and query.target == "statement":
        sessions = [own_work_only(session, client) for session in sessions]
        if client.folded_markup:
            sessions = [fold_markup(session, client.folded_markup) for session in sessions]
    selection = select(sessions, Filter(period, query.models))

    tasks: list[Task] = []
    set_aside: list[Task] = []
    if not query.models:  # time is not spent on a model
        cap_ms = config.work.silence_minutes * MINUTE_MS
        tasks = list(filter(is_wanted, measured.tasks))
        tasks += [task for one in sessions for task in infer_tasks(one, measured, period, cap_ms)]
        set_aside = [
            one for one in measured.set_aside if period.holds(one.start) and is_wanted(one)
        ]
    pieces = cut_into_days(tasks, period, cache(config.person_of))

    def is_chosen(project: str | None) -> bool:
        if not project:
            return not (query.projects or query.client)
        return in_projects(project) and (
            not client or query.client in assignment.of_project(project)
        )

    runs = [
        run
        for run in history.runs
        if is_chosen(run.project)
        and (period.holds(run.started) if run.started else not (period.first or period.last))
    ]
    boards = [pair for pair in _labelled_boards(history, period) if is_chosen(pair[1])]

    projects = {one.session.project for one in selection.sessions}
    projects.update({piece.task.project for piece in pieces}, (one.project for one in set_aside))
    projects.update((run.project for run in runs), (project for _, project in boards if project))
    return Basis(
        history=history,
        query=query,
        config=config,
        measured=measured,
        assignment=assignment,
        sessions=sessions,
        selection=selection,
        pieces=pieces,
        set_aside=set_aside,
        runs=runs,
        boards=boards,
        names=Names(projects, redact=query.redact, key=config.redact_key),
    )


def _labelled_boards(history: History, period: Period) -> list[tuple[Board, str | None]]:
    """Only what existed by the period's end counts, or a later session could add a label."""
    boards = [
        board
        for board in history.boards
        if any(
            at < period.end
            for at in (*(c.created for c in board.cards), *(d.at for d in board.dropped))
        )
    ]
    if not boards:
        return []
    begun = [one for one in history.sessions if (one.files[0].header.started or 0) < period.end]
    by_session = {session.id: session.project for session in reversed(begun)}
    folders = [*history.named_folders, *(session.project for session in begun)]
    projects = board_projects(boards, folders, by_session)
    return [(board, projects.get(board.key)) for board in boards]


def _is_in_focus(task: Task, history: History) -> bool:
    """A record names no branch, so in the active scope it must overlap one of its turns."""
    if task.session is None or history.focus is None or history.focus.scope == "tree":
        return task.session is not None
    files = task.session.all_files
    turns = (turn for file in files for part in file.owned for turn in part.turns)
    return any(turn.start <= task.records[0].end and task.start <= turn.end for turn in turns)
