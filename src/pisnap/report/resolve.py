"""Resolving a query against a history: the period, and what lies within it and the filters."""

from dataclasses import replace
from datetime import date
from difflib import get_close_matches
from functools import cache

from pisnap.billing.payers import require_fees
from pisnap.billing.usage import as_billed
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.extensions.boards.rules import boards_in
from pisnap.extensions.kankaku.rules import WorklogTimer
from pisnap.extensions.umbra.rules import runs_in
from pisnap.facts.history import History
from pisnap.ledger.client_rules import sole_client
from pisnap.ledger.core import Ledger
from pisnap.ledger.filters import Filter, matches_person
from pisnap.ledger.memo import Memo, Store
from pisnap.ledger.periods import DAY, Period
from pisnap.ledger.projects import project_names, shared_names
from pisnap.ledger.selection import select
from pisnap.ledger.tasks import Task
from pisnap.query import EARLIEST_DAY, Query
from pisnap.report.basis import Basis
from pisnap.report.names import Names
from pisnap.report.work_time import WorkTime
from pisnap.zones import zone


def open_ledger(history: History, query: Query, config: Config) -> Ledger:
    """The ledger for this query, and for any other with the same range."""
    if (history.focus is None) == (query.target in ("current", "session")):
        needed = "load_session" if history.focus is None else "load"
        raise UsageError(f"the target {query.target!r} needs a history from pisnap.{needed}")
    if history.focus is None:  # one session's history lacks the archives that name other people
        _require_known_people(history, config)
    period = _period(query, config)

    def settled(history: History) -> Ledger:
        return Ledger(history, config, period, WorklogTimer(history))

    ledger = settled(history)
    if read := history.read_left_out:
        ledger.open_unread = cache(lambda: list(map(settled, read())))
    return ledger


def _require_known_people(history: History, config: Config) -> None:
    """Refuse an unknown name in a client's `people`, as a typo would leave work unbilled."""
    known = sorted({*config.people, *history.owners.values()} - {""})
    for key, client in config.clients.items():
        for person in client.people:
            if not any(matches_person(person, name) for name in known):
                close = get_close_matches(person, known, n=1)
                hint = f"did you mean {close[0]}? Otherwise " if close else ""
                raise UsageError(
                    f"clients.{key}.people names {person}, who is neither in [people] nor in an "
                    f"archive that was read; {hint}add a line like "
                    f'"{person}" = ["./logs/FOLDER"] under [people]'
                )


def resolve(
    ledger: Ledger, query: Query, *, is_billed: bool = False, results: Store | None = None
) -> Basis:
    """The basis of a query's report. With `is_billed`, its spend is as the client is billed.

    `results` keeps sums between runs. What is billed never rests on those.
    """
    client = ledger.config.client(query.for_client) if query.for_client else None
    filter = filter_for(ledger, query)
    basis = _answer(ledger, query, filter, Memo(None if is_billed else results))
    if client is None:
        return basis
    attributions = {stretch.attribution for stretch in basis.selection.stretches}
    attributions.update(part.attribution for part in basis.parts)
    for whose in sorted(attributions, key=lambda whose: (whose.project, sorted(whose.clients))):
        sole_client(whose.clients, whose.project)
    if not is_billed:
        return basis
    if client.usage == "billed":
        require_fees(basis.selection.spend, ledger.config)
    if client.bills_time and ledger.people.has_several_homes:
        # Attended minutes are shared with the other clients of the same person.
        is_shared = client.time == "attended"
        ledger.people.require_names(
            ledger.parts(Filter(filter.period)) if is_shared else basis.parts
        )
    return replace(basis, selection=as_billed(basis.selection, client, ledger.config))


def filter_for(ledger: Ledger, query: Query) -> Filter:
    """A query's filter, with a preset turned into days."""
    filter = filter_of(query, ledger.config)
    if query.preset and (last := _latest_day(ledger, query, replace(filter, models=()))):
        first = max(last - (query.preset - 1) * DAY, EARLIEST_DAY)
        return replace(filter, period=Period(filter.period.zone, first, last))
    return filter


def filter_of(query: Query, config: Config) -> Filter:
    return Filter(_period(query, config), **query.filters)


def _period(query: Query, config: Config) -> Period:
    days = Period(zone(query.timezone or config.timezone), query.first, query.last)
    return days.with_bounds(query.bounds)


def _latest_day(ledger: Ledger, query: Query, filter: Filter) -> date | None:
    """The last day with data. The history's last two days are tried first, which is far quicker."""
    latest = filter.period.day(ledger.inventory.last_written)
    for period in (Period(filter.period.zone, latest - DAY), filter.period):
        if days := _answer(ledger, query, replace(filter, period=period), Memo()).days_with_data():
            return days[1]
    return None


def _answer(ledger: Ledger, query: Query, filter: Filter, memo: Memo) -> Basis:
    selection, period = select(ledger, filter, memo), filter.period
    time = WorkTime(ledger, filter, memo)
    set_aside: list[Task] = []
    if not filter.models:  # time is not spent on a model
        strays = (task for task in ledger.set_aside if period.holds(task.began))
        kept = () if filter.branches else strays
        set_aside = [task for task in kept if filter.keeps_work(task.attribution)]

    runs = runs_in(ledger, filter)
    # Another client's session can label a board, so a statement must not depend on labels.
    boards = [] if query.target == "statement" else boards_in(ledger, filter)

    projects = {excerpt.session.project for excerpt in selection.excerpts}
    projects.update(task.attribution.project for task in set_aside)
    projects.update(outline.project for outline in time.outlines)
    projects.update((run.project for run in runs), (project for _, project in boards if project))
    if query.for_client or ledger.config.people or ledger.inventory.archived_people:
        shown = shared_names(projects, ledger.people.of_project)
    else:
        shown = project_names(projects)
    return Basis(
        ledger=ledger,
        query=query,
        selection=selection,
        time=time,
        set_aside=set_aside,
        umbra_runs=runs,
        boards=boards,
        problems=[found.problem for found in ledger.problems if ledger.concerns(filter, found)],
        names=Names(shown, redact=query.redact, key=ledger.config.redact_key),
    )
