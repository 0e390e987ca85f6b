"""Making the report that an address asks for, from the logs as they are now."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from pisnap.config import Config
from pisnap.errors import FileError
from pisnap.facts.history import History, Scope
from pisnap.ledger.core import Ledger
from pisnap.ledger.selection import select
from pisnap.query import UNASSIGNED, Query
from pisnap.render.html import page_values
from pisnap.report.advice import advise
from pisnap.report.build import build_report
from pisnap.report.dto.base import Usage
from pisnap.report.dto.register import Register
from pisnap.report.dto.report import Report
from pisnap.report.dto.sessions import LedgerRow
from pisnap.report.figures import usage
from pisnap.report.resolve import filter_for, filter_of, open_ledger, resolve
from pisnap.report.sections.sessions import marked_requests
from pisnap.report.unmatched import Typo
from pisnap.sources.locations import Locations
from pisnap.store.loading import load, load_session, sessions_with_id
from pisnap.store.reading import Reading
from pisnap.ui.addresses import Address
from pisnap.ui.choices import chosen, list_query, unfiltered
from pisnap.ui.findings import listed_project
from pisnap.ui.guard import Refusal, not_found
from pisnap.ui.rows import KnownNames, RowFilters

T = TypeVar("T")
_GONE = "No session has the id {}. Its log may have been deleted or moved."


class Recent(Generic[T]):
    """The latest value of each slot, so that turning a page does not make its report again.

    The server has a single thread, so there is no lock.
    """

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[object, T]] = {}

    def get(self, slot: Hashable, key: object | None, make: Callable[[], T]) -> T:
        """The slot's value if it was made for an equal key. No value is good for None."""
        if key is None or slot not in self._kept or self._kept[slot][0] != key:
            self._kept.pop(slot, None)  # first, or two long ledgers would be in memory at once
            self._kept[slot] = key, make()
        return self._kept[slot][1]


def state_of(history: History) -> object | None:
    """`History.state`, also for a history that is about one session."""
    if (focus := history.focus) is None:
        return history.state()
    state = replace(history, focus=None).state()
    return state and (state, [file.path for file in focus.files], focus.scope, focus.until)


@dataclass(frozen=True, kw_only=True)
class Logs:
    """What the command line settled. A request can change the query, and nothing else."""

    locations: Locations
    reading: Reading
    query: Query
    read_config: Callable[[], Config]
    load_current: Callable[[Scope | None], History]
    locations_of: Callable[[tuple[str, ...]], Locations]  # of some of the agents
    # The options that make a command read the logs of some of the agents.
    options_of: Callable[[tuple[str, ...]], list[str]] = lambda agents: []
    # What reads the books for a year, if there are any.
    register_of: Callable[[Config], Callable[[int | None], Register] | None] = lambda config: None
    # What refuses a statement that could pass for what was billed.
    check_statement: Callable[[Report], object] = lambda report: None

    def clients(self, config: Config) -> dict[str, str]:
        """The name of each client that has a statement here, by key."""
        return {
            key: client.name or key
            for key, client in config.clients.items()
            if self.query.client in (None, key)
        }


class Listed(NamedTuple):
    """The part of a session that the list which led to it counted."""

    query: Query
    usage: Usage


@dataclass(frozen=True)
class Made:
    """A report, with what its page in the browser shows beside it."""

    report: Report
    query: Query  # as it was asked of the ledger, with the whole paths of projects
    shared_ids: frozenset[str]  # an imported session keeps its id, in another project
    advice: list[str] = field(default_factory=list)  # for the issuer, on a statement
    listed: Listed | None = None
    marked: list[LedgerRow] | None = None  # the requests that the list's findings counted
    row_filters: RowFilters = field(default_factory=dict)
    suggestions: dict[str, list[str]] = field(default_factory=dict)  # for the form, by parameter
    agents: dict[str, str] = field(default_factory=dict)  # the titles of those with logs, by name
    unmatched: list[Typo] = field(default_factory=list)
    gone_ids: frozenset[str] = frozenset()  # of sessions that are known only from their forks

    @cached_property
    def page_values(self) -> dict[str, object]:
        """Worked out once, as the fingerprint takes serialising the whole report."""
        return page_values(self.report)


class NothingCurrent(Refusal):
    def __init__(self) -> None:
        super().__init__(404, "The folder that pisnap runs in has no session.")


class Loaded(NamedTuple):
    whole: History
    chosen: History  # that of the agents that were chosen
    agents: dict[str, str]


def load_for(logs: Logs, address: Address, query: Query, config: Config) -> Loaded:
    clients = logs.clients(config)
    is_unassigned = query.client == UNASSIGNED and logs.query.client in (None, UNASSIGNED)
    if query.client and query.client not in clients and not is_unassigned:
        known = f"The clients are {', '.join(clients)}." if clients else "None is configured."
        parameter = None if address.target == "statement" else "client"
        raise not_found(f"There is no client {query.client}. {known}", parameter)
    whole = _load(logs, address)
    agents = dict(sorted({(file.producer.name, file.producer.title) for file in whole.files}))
    if query.sources == logs.query.sources:
        return Loaded(whole, whole, agents)
    if not agents.keys() >= set(query.sources):
        cause = f"`source` must be one of: {', '.join(agents)}."
        raise Refusal(400, "No logs of that agent were read.", cause, "source")
    return Loaded(whole, load(logs.locations_of(query.sources), reading=logs.reading), agents)


def make_report(
    logs: Logs, address: Address, query: Query, config: Config, recent: Recent[Made]
) -> Made:
    listed = list_query(address, logs.query)
    history = (loaded := load_for(logs, address, query, config)).whole
    fixed = logs.query.client
    # The API and the downloads give what the command line would, which counts a preset's days
    # back from the filter's latest work.
    week = replace(unfiltered(replace(query, target="global", reference=None)), client=fixed)
    week = replace(week, sources=logs.query.sources)
    calendar = week if query.preset and address.form == "page" else None
    state, project = state_of(history), listed_project(address)
    if query.target == "statement" and loaded.chosen.left_out:  # those logs may have changed
        state = None
    return recent.get(
        slot=address.is_session,
        key=state and (state, query, listed, project, calendar, config, config.exports_digest()),
        make=lambda: (
            _of_session(history, query, listed, project, config)
            if address.is_session
            else _of_many(loaded, query, calendar, config)
        ),
    )


def _of_session(
    history: History, query: Query, listed: Query | None, project: str, config: Config
) -> Made:
    marked = _marked(history, listed or query, project, config) if project else None
    ledger = open_ledger(history, query, config)
    made = Made(build_report(ledger, query), query, _shared_ids(history), marked=marked)
    if listed is None:
        return made
    part = select(ledger, filter_of(listed, config))
    return replace(made, listed=Listed(listed, usage(part.tally)))


def _marked(history: History, listed: Query, project: str, config: Config) -> list[LedgerRow]:
    """The requests that the list's findings counted. A session's report also cuts at rewinds."""
    query = replace(listed, target="global")
    basis = resolve(open_ledger(replace(history, focus=None), query, config), query)
    id = history.focus.files[0].header.id if history.focus else ""
    return marked_requests(basis, id, project)


def latest_day(logs: Logs, config: Config) -> date | None:
    """The last day with any work, around which a page without a report offers months."""
    query = Query(preset=1, timezone=logs.query.timezone)
    history = load(logs.locations, reading=logs.reading)
    return filter_for(open_ledger(history, query, config), query).period.last


def _of_many(loaded: Loaded, query: Query, calendar: Query | None, config: Config) -> Made:
    history = loaded.chosen
    ledger = billed = open_ledger(history, query, config)
    known = KnownNames(ledger)
    query = known.looked_up(query)
    if calendar and calendar != replace(query, target="global"):
        whole = ledger if history is loaded.whole else open_ledger(loaded.whole, query, config)
        query = _on_days_of(calendar, query, whole)
        if query.target == "statement":  # a ledger's terms are those of its last day
            billed = open_ledger(history, query, config)
    if query.target == "statement":
        report = build_report(billed, query)
        advice = list(advise(billed, query, [report]))
        if not (query.first or query.last or query.preset):
            advice.insert(0, "this bills all of the history; choose a month above")
        rows: RowFilters = {}
    else:
        report, advice = build_report(ledger, query), []
        rows = known.row_filters(resolve(ledger, query))
    suggestions = known.suggestions(filter_of(query, config))
    return Made(
        report,
        query,
        _shared_ids(loaded.whole),
        advice,
        row_filters=rows,
        suggestions=suggestions,
        agents=loaded.agents,
        unmatched=known.unmatched(query, suggestions),
        gone_ids=frozenset(session.id for session in ledger.sessions)
        - {file.header.id for file in history.files},
    )


def _on_days_of(calendar: Query, query: Query, ledger: Ledger) -> Query:
    """The query on the days of `calendar`, so that "7 days" is one week whatever the filters."""
    days = resolve(ledger, calendar).period
    return replace(query, preset=None, first=days.first, last=days.last)


def _shared_ids(history: History) -> frozenset[str]:
    uses = Counter(id for id, _ in {(file.header.id, file.header.cwd) for file in history.files})
    return frozenset(id for id, count in uses.items() if count > 1)


def _load(logs: Logs, address: Address) -> History:
    if address.target == "session":
        return load_session(logs.locations, _session(logs, address), reading=logs.reading)
    if address.target != "current":
        return load(logs.locations, reading=logs.reading)
    try:
        return logs.load_current(chosen(address, "scope", ("active", "tree")))
    except FileError:
        raise NothingCurrent from None


def _session(logs: Logs, address: Address) -> str | Path:
    """The session that an address names. Its key is compared with ids, and never used as a path."""
    matches = sessions_with_id(logs.locations, address.key, logs.reading)
    if not matches:
        raise not_found(_GONE.format(address.key))
    if len(matches) == 1:
        return address.key
    ending = f"/{address.get('in')}"
    narrowed = [files for (_, cwd), files in matches.items() if f"/{cwd}".endswith(ending)]
    if len(narrowed) != 1:
        raise Refusal(409, "Several sessions match; give the whole id, and the project as `in`.")
    return narrowed[0][0]
