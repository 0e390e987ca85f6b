"""Resolving a query against a history: the period, and what lies within it and the filters."""

from dataclasses import replace
from functools import cache, partial

from msgspec import structs

from pisnap.accounting.billing.isolation import own_work_only
from pisnap.accounting.billing.usage import fold_markup
from pisnap.accounting.boards import board_projects
from pisnap.accounting.clients import Assignment, sole_client
from pisnap.accounting.history import History, Session
from pisnap.accounting.periods import DAY, Period
from pisnap.accounting.projects import main_folder, matches_project
from pisnap.accounting.selection import Filter, select
from pisnap.accounting.work.inferred import infer_tasks
from pisnap.accounting.work.measured import Measured, measure_tasks
from pisnap.accounting.work.people import find_people
from pisnap.accounting.work.task import Task
from pisnap.accounting.work.time import cut_into_days
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.query import EARLIEST_DAY, Query
from pisnap.records.board import Board
from pisnap.records.instants import MINUTE_MS
from pisnap.records.problems import Code, Problem
from pisnap.report.basis import Basis
from pisnap.report.names import Names
from pisnap.zones import zone


def resolve(history: History, query: Query, config: Config) -> Basis:
    if (history.focus is None) == (query.target in ("current", "session")):
        needed = "load_session" if history.focus is None else "load"
        raise UsageError(f"the target {query.target!r} needs a history from pisnap.{needed}")
    period = Period(zone(query.timezone or config.timezone), query.first, query.last)
    history = _with_worktrees_merged(history, config)
    measured = measure_tasks(history.worklogs, history.sessions, config.worktrees)
    if query.preset:
        everything = _narrow(history, replace(query, models=()), config, measured, period)
        if days := everything.days_with_data():
            first = max(days[1] - (query.preset - 1) * DAY, EARLIEST_DAY)
            period = Period(period.zone, first, days[1])
    basis = _narrow(history, query, config, measured, period)
    if query.client:
        for keys, one in basis.assignment.divide(basis.selection):
            if query.client in keys:
                sole_client(keys, one.session.project)
        for piece in basis.pieces:
            sole_client(basis.assignment.of_task(piece.task), piece.task.project)
    return basis


def _with_worktrees_merged(history: History, config: Config) -> History:
    if not config.worktrees:
        return history
    main = partial(main_folder, worktrees=config.worktrees)
    return replace(
        history,
        sessions=[replace(one, project=main(one.project)) for one in history.sessions],
        runs=[structs.replace(run, project=main(run.project)) for run in history.runs],
    )


def _narrow(
    history: History, query: Query, config: Config, measured: Measured, period: Period
) -> Basis:
    assignment = Assignment(config.clients, measured.tasks, period.end)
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

    sessions = [session for session in history.sessions if in_projects(session.project)]
    wanted = Filter(period, query.models)
    if query.client:
        sessions, share = assignment.of_client(query.client, sessions)
        wanted = replace(wanted, share=share)
        if query.target == "statement":
            sessions = [_as_billed(session, query.client, config) for session in sessions]
    selection = select(sessions, wanted)

    tasks: list[Task] = []
    set_aside: list[Task] = []
    if not query.models:  # time is not spent on a model
        cap_ms = config.work.silence_minutes * MINUTE_MS
        tasks = list(filter(is_wanted, measured.tasks))
        for one in sessions:
            inferred = infer_tasks(one, measured, period, cap_ms)
            if wanted.divides(one):
                inferred = [task for task in inferred if query.client in assignment.of_task(task)]
            tasks += inferred
        set_aside = [
            one for one in measured.set_aside if period.holds(one.start) and is_wanted(one)
        ]
    pieces = cut_into_days(tasks, period, find_people(config, sessions, period))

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
    # Another client's session can label a board, so a statement must not depend on labels.
    labelled = [] if query.target == "statement" else _labelled_boards(history, period)
    boards = [pair for pair in labelled if is_chosen(pair[1])]

    files = {file.path for one in sessions for file in one.all_files}
    problems = [
        found.problem
        for found in history.problems
        if (found.path in files or is_chosen(found.problem.project))
        and _is_in_period(found.problem, period)
        and wanted.in_share((found.path, False), found.problem.at or 0)
    ]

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
        problems=problems,
        names=Names(projects, redact=query.redact, key=config.redact_key),
    )


def _as_billed(session: Session, client: str, config: Config) -> Session:
    session = own_work_only(session, client, config.clients)
    markup = config.client(client).folded_markup
    return fold_markup(session, markup) if markup else session


def _is_in_period(problem: Problem, period: Period) -> bool:
    if problem.at:
        return problem.at < period.end and (problem.until or problem.at) >= period.start
    # A fragment with no date may be today's, and must not change a closed period.
    return period.last is None or problem.code is Code.UNREADABLE_FILE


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
