"""Resolving a query against a history: the period, and what lies within it and the filters."""

from dataclasses import replace
from datetime import date

from msgspec import structs

from pisnap.billing.usage import as_billed
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.facts.board import Board
from pisnap.facts.history import History
from pisnap.facts.problems import Code, Located
from pisnap.ledger.boards import board_keys
from pisnap.ledger.clients import sole_client
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter
from pisnap.ledger.periods import DAY, Period
from pisnap.ledger.pricing import Pricing
from pisnap.ledger.projects import project_names, shared_names
from pisnap.ledger.selection import select
from pisnap.ledger.work.task import Task
from pisnap.query import EARLIEST_DAY, Query
from pisnap.report.basis import Basis
from pisnap.report.names import Names
from pisnap.zones import zone


def open_ledger(history: History, query: Query, config: Config) -> Ledger:
    """The ledger for this query, and for any other with the same range."""
    if (history.focus is None) == (query.target in ("current", "session")):
        needed = "load_session" if history.focus is None else "load"
        raise UsageError(f"the target {query.target!r} needs a history from pisnap.{needed}")
    return Ledger(history, config, Pricing(config.prices), _period(query, config))


def resolve(ledger: Ledger, query: Query, *, is_billed: bool = False) -> Basis:
    """With `is_billed`, the selection is the one that the client's statement is made of."""
    client = ledger.config.client(query.client) if query.client else None
    filter = filter_of(query, ledger.config)
    if query.preset and (last := _latest_day(ledger, query, replace(filter, models=()))):
        first = max(last - (query.preset - 1) * DAY, EARLIEST_DAY)
        filter = replace(filter, period=Period(filter.period.zone, first, last))
    basis = _answer(ledger, query, filter)
    if client is None:
        return basis
    attributions = {one.attribution for one in basis.selection.stretches}
    attributions.update(part.attribution for part in basis.parts)
    for one in sorted(attributions, key=lambda one: (one.project, sorted(one.clients))):
        sole_client(one.clients, one.project)
    if not is_billed:
        return basis
    return replace(basis, selection=as_billed(basis.selection, client, ledger.config))


def filter_of(query: Query, config: Config) -> Filter:
    return Filter(_period(query, config), **query.filters)


def _period(query: Query, config: Config) -> Period:
    return Period(zone(query.timezone or config.timezone), query.first, query.last)


def _latest_day(ledger: Ledger, query: Query, filter: Filter) -> date | None:
    """It is mostly among the history's last days, which are far quicker to add up than all."""
    logs = (file.log for file in ledger.history.files)
    latest = filter.period.day(max((log.steps.at[-1] for log in logs if log.steps.rows), default=0))
    for period in (Period(filter.period.zone, latest - DAY), filter.period):
        if days := _answer(ledger, query, replace(filter, period=period)).days_with_data():
            return days[1]
    return None


def _answer(ledger: Ledger, query: Query, filter: Filter) -> Basis:
    selection, period, attributor = select(ledger, filter), filter.period, ledger.attributor
    parts: list[Task] = []
    set_aside: list[Task] = []
    if not filter.models:  # time is not spent on a model
        parts = ledger.parts(filter)
        strays = (task for task in ledger.set_aside if period.holds(task.began))
        kept = () if filter.branches else strays
        set_aside = [task for task in kept if filter.keeps_work(task.attribution)]

    runs = [
        structs.replace(run, project=attributor.project_of(run.project))
        for run in ledger.history.umbra_runs
        if _keeps_folder(ledger, filter, run.project)
        and (period.holds(run.started) if run.started else not (period.first or period.last))
    ]
    # Another client's session can label a board, so a statement must not depend on labels.
    labelled = [] if query.target == "statement" else _labelled_boards(ledger, period)
    boards = [pair for pair in labelled if _keeps_folder(ledger, filter, pair[1])]

    projects = {excerpt.session.project for excerpt in selection.excerpts}
    projects.update(task.attribution.project for tasks in (parts, set_aside) for task in tasks)
    projects.update((run.project for run in runs), (project for _, project in boards if project))
    if query.client or ledger.config.people or ledger.history.owners:
        shown = shared_names(projects, attributor.people.of_project)
    else:
        shown = project_names(projects)
    return Basis(
        ledger=ledger,
        query=query,
        selection=selection,
        parts=parts,
        set_aside=set_aside,
        umbra_runs=runs,
        boards=boards,
        problems=[one.problem for one in ledger.history.problems if _concerns(one, ledger, filter)],
        names=Names(shown, redact=query.redact, key=ledger.config.redact_key),
    )


def _keeps_folder(ledger: Ledger, filter: Filter, folder: str | None) -> bool:
    if filter.is_narrow:
        return False
    if not folder:
        return not (filter.projects or filter.client)
    project = ledger.attributor.project_of(folder)
    clients = ledger.attributor.rules.of_project(project)
    return filter.keeps_project(project) and filter.keeps(clients)


def _concerns(found: Located, ledger: Ledger, filter: Filter) -> bool:
    """Whether a problem lies in the filter's period and in its work."""
    problem, period = found.problem, filter.period
    if problem.at and not (
        problem.at < period.end and (problem.until or problem.at) >= period.start
    ):
        return False
    # A fragment with no date may be today's, and must not change a closed period.
    if not problem.at and period.last and problem.code is not Code.UNREADABLE_FILE:
        return False
    if attribution := ledger.attributor.of_place(found.path, problem.at or 0):
        return filter.keeps_work(attribution)
    return _keeps_folder(ledger, filter, problem.project)


def _labelled_boards(ledger: Ledger, period: Period) -> list[tuple[Board, str | None]]:
    """Each board with its project: a folder that gives its key, or else that of a card's owner.

    Only what existed by the period's end counts, or a later session could add a label.
    """
    boards = [
        board
        for board in ledger.history.boards
        if any(card.created < period.end for card in board.cards)
        or any(stub.at < period.end for stub in board.dropped)
    ]
    if not boards:
        return []
    begun = [one for one in ledger.sessions if one.files and (one.started or 0) < period.end]
    folders = {*ledger.history.named_folders, *(session.project for session in begun)}
    by_key = {key: root for folder in sorted(folders) for key, root in board_keys(folder).items()}
    held = ledger.attributor.cards.held_by
    by_card = {id(card): one.project for one in reversed(begun) for card, _ in held(one)}

    def project(board: Board) -> str | None:
        cards = sorted(board.cards, key=lambda card: (card.created, card.id))
        owners = (by_card.get(id(card)) for card in cards)
        return by_key.get(board.key) or next(filter(None, owners), None)

    return [(board, project(board)) for board in boards]
