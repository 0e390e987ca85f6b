"""Resolving a query against a history: what every section of one report starts from."""

from dataclasses import dataclass
from datetime import date, datetime

from pisnap.accounting.history import History, Session
from pisnap.accounting.periods import DAY, Period
from pisnap.accounting.projects import matches_project
from pisnap.accounting.selection import Filter, Selection, select
from pisnap.config import Config
from pisnap.errors import UsageError
from pisnap.query import EARLIEST_DAY, Query
from pisnap.records.instants import to_datetime
from pisnap.records.problems import Located
from pisnap.report.names import Names
from pisnap.zones import zone


@dataclass(frozen=True)
class Basis:
    history: History
    query: Query
    config: Config
    sessions: list[Session]  # of the chosen projects, in any period
    selection: Selection
    names: Names

    @property
    def period(self) -> Period:
        return self.selection.filter.period

    def local(self, at: int) -> datetime:
        return to_datetime(at).astimezone(self.period.zone)

    def problems(self) -> list[Located]:
        """Those that bear on this report.

        One with no date may be today's torn line, so only an open-ended report counts it. One
        with no project could be anyone's, so only an unfiltered report does.
        """
        return [
            found
            for found in self.history.problems
            if (
                self.period.last is None
                if found.problem.at is None
                else self.period.holds(found.problem.at)
            )
            and covers_project(self.query, found.project)
        ]


def covers_project(query: Query, project: str | None) -> bool:
    if not query.projects:
        return True
    return project is not None and any(matches_project(glob, project) for glob in query.projects)


def resolve(history: History, query: Query, config: Config) -> Basis:
    if (history.focus is None) == (query.target in ("current", "session")):
        needed = "load_session" if history.focus is None else "load"
        raise UsageError(f"the target {query.target!r} needs a history from pisnap.{needed}")
    sessions = [one for one in history.sessions if covers_project(query, one.project)]
    period = Period(zone(query.timezone or config.timezone), query.first, query.last)
    if query.preset and (days := days_with_data(select(sessions, Filter(period)))):
        first = max(days[1] - (query.preset - 1) * DAY, EARLIEST_DAY)
        period = Period(period.zone, first, days[1])
    selection = select(sessions, Filter(period, query.models))
    projects = (one.session.project for one in selection.sessions)
    names = Names(projects, redact=query.redact, key=config.redact_key)
    return Basis(history, query, config, sessions, selection, names)


def days_with_data(selection: Selection) -> tuple[date, date] | None:
    """The first and the last."""
    slots = [slot.index for slot in selection.slots]
    period = selection.filter.period
    return (period.local(min(slots)).date(), period.local(max(slots)).date()) if slots else None
