"""Work time by day, project, person, role, session and task."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from heapq import nlargest
from operator import attrgetter
from types import SimpleNamespace
from typing import NamedTuple

from pisnap.extensions.kankaku import section as kankaku
from pisnap.facts.instants import MINUTE_MS
from pisnap.facts.intervals import union
from pisnap.ledger.periods import DAY, Period
from pisnap.ledger.tasks import Durations, Task, add_up
from pisnap.query import UNASSIGNED
from pisnap.report.basis import Basis
from pisnap.report.dto import work as dto
from pisnap.report.figures import grouped, time_fields, times, times_by, total_times

_MOST_ROWS = 20
_TICK_MS = 5 * MINUTE_MS
_CLOCK = [f"{minute // 60:02d}:{minute % 60:02d}" for minute in range(0, 24 * 60 + 1, 5)]


class _Day(NamedTuple):
    all: Durations
    measured_ms: int
    active: tuple[str, ...]
    projects: dict[str, Durations]
    people: dict[str, Durations]
    sessions: dict[tuple[str, str], Durations]  # by id and project


def work(basis: Basis, *, with_costs: bool) -> dto.Work | None:
    """The section on time. `with_costs` adds work logs' own costs, which are in no total."""
    if basis.query.models:
        return None
    outlines = basis.time.outlines
    paths = sorted({outline.project for outline in outlines})
    by_day = basis.time.each_day(_day, basis.period, {at: basis.names.project(at) for at in paths})
    days = by_day.values()
    wall_ms, work_ms = sum(day.all.wall_ms for day in days), sum(day.all.work_ms for day in days)
    measured_ms = min(sum(day.measured_ms for day in days), work_ms)
    projects = _by_name(total_times(day.projects for day in days), str)
    people = dict(sorted(total_times(day.people for day in days).items()))
    people = people if basis.config.people or any(people) else {}
    statuses: Counter[str] = Counter()
    for outline in outlines:
        statuses.update(outline.statuses)
    parts = basis.parts if basis.ledger.measured else ()
    recorded = [part for part in parts if part.measurement and part.first_part is None]
    set_aside = kankaku.set_aside(basis)
    orphans = sum(row.reason == "orphan" for row in set_aside)
    return dto.Work(
        wall_ms=wall_ms,
        waiting_ms=wall_ms - work_ms,
        work_ms=work_ms,
        orphans=orphans,
        uncertain=len(set_aside) - orphans,
        measured_ms=measured_ms,
        inferred_ms=work_ms - measured_ms,
        parallel_ms=max(sum(row.work_ms for row in projects) - work_ms, 0),
        silence_minutes=basis.config.work.silence_minutes,
        task_count=statuses.total(),
        measured_tasks=sum(outline.measured_tasks for outline in outlines),
        statuses=tuple(dto.StatusCount(status=s, count=n) for s, n in sorted(statuses.items())),
        roles=kankaku.roles(basis, recorded),
        days=tuple(
            dto.WorkDay(date=date, active=day.active, **time_fields(day.all))
            for date, day in by_day.items()
        ),
        projects=projects,
        people=_by_name(people, _person_namer(basis, people)),
        sessions=_sessions(basis, total_times(day.sessions for day in days)),
        tasks=tuple(
            _task_row(basis, parts_of_task, with_costs)
            for parts_of_task in _by_task(_listed(basis))
        ),
        set_aside=set_aside,
        without_session=kankaku.without_session(basis, recorded) if with_costs else None,
    )


def _day(parts: list[Task], period: Period, project_names: dict[str, str]) -> _Day:
    return _Day(
        all=add_up(parts),
        measured_ms=add_up([part for part in parts if part.is_measured]).work_ms,
        active=_active_times(parts, period),
        projects=times_by(parts, lambda part: project_names[part.attribution.project]),
        people=times_by(parts, attrgetter("attribution.person")),
        sessions=times_by(parts, attrgetter("attribution.session.id", "attribution.project")),
    )


def _person_namer(basis: Basis, people: Iterable[str]) -> Callable[[str], str]:
    """How people are shown. A statement numbers them, unless it is itemised by person."""
    query, numbers = basis.query, {name: n for n, name in enumerate(filter(None, people), start=1)}
    is_statement = query.target == "statement"
    if is_statement and basis.config.client(query.client or "").itemise != "person":
        return lambda name: f"person {numbers[name]}" if name else UNASSIGNED
    return lambda name: basis.names.optional("person", name) or UNASSIGNED


def task_rows(
    basis: Basis, parts: Iterable[Task], *, with_costs: bool
) -> Iterator[SimpleNamespace]:
    """The CSV's rows for the tasks that these are parts of: the report's fields, and the hub's."""
    for group in _by_task(parts):
        row = _task_row(basis, group, with_costs)
        yield SimpleNamespace(**vars(row), **kankaku.hub_columns(basis, group[0]))


def _by_task(parts: Iterable[Task]) -> list[list[Task]]:
    """The parts of each task, in the order in which the tasks began."""
    groups = grouped(parts, lambda part: id(part.first_part or part)).values()
    return sorted(groups, key=lambda group: (group[0].start, group[0].id))


def _task_row(basis: Basis, parts: list[Task], with_costs: bool) -> dto.TaskRow:
    task = parts[0]
    return dto.TaskRow(
        id=task.id,
        session=basis.names.session_id(task.attribution.session.id),
        project=basis.names.project(task.attribution.project),
        started_at=basis.local(task.start),
        ended_at=basis.local(parts[-1].end),
        status=task.status,
        evidence=task.evidence,
        **kankaku.task_fields(task, with_costs=with_costs),
        **times(parts),
    )


def _listed(basis: Basis) -> list[Task]:
    """The parts of all tasks for one session, and otherwise of the latest."""
    if basis.ledger.focus:
        return basis.parts
    parts = basis.time.parts_with_latest(_MOST_ROWS)
    tasks = [part for part in parts if part.first_part is None]
    latest = set(map(id, sorted(tasks, key=attrgetter("began"))[-_MOST_ROWS:]))
    return [part for part in parts if id(part.first_part or part) in latest]


def _by_name(groups: dict[str, Durations], name: Callable[[str], str]) -> tuple[dto.NamedTime, ...]:
    rows = [dto.NamedTime(name=name(key), **time_fields(time)) for key, time in groups.items()]
    return tuple(sorted(rows, key=lambda row: (-row.work_ms, row.name)))


def _active_times(parts: list[Task], period: Period) -> tuple[str, ...]:
    """When there was work on one day, on the clock and widened to five minutes."""
    day = period.day(parts[0].start)
    first, after = (period.midnight(edge) // _TICK_MS for edge in (day, day + DAY))

    def clock(tick: int) -> str:
        if tick == after or after - first == len(_CLOCK) - 1:
            return _CLOCK[-1 if tick == after else tick - first]
        return f"{period.local(tick * _TICK_MS):%H:%M}"  # the clocks change on this day

    ticks = {(a // _TICK_MS, -(-b // _TICK_MS)) for part in parts for a, b in part.busy}
    return tuple([f"{clock(start)}-{clock(end)}" for start, end in union(ticks)])


def _sessions(basis: Basis, time: dict[tuple[str, str], Durations]) -> tuple[dto.WorkSession, ...]:
    groups = grouped(basis.time.outlines, attrgetter("session", "project"))
    keys = sorted(groups, key=lambda key: (min(own.first for own in groups[key])[1], key))
    if basis.query.target == "global":
        keys = nlargest(_MOST_ROWS, keys, key=lambda key: time[key].work_ms)
    return tuple(
        dto.WorkSession(
            id=basis.names.session_id(session),
            project=basis.names.project(project),
            tasks=sum(sum(own.statuses.values()) for own in groups[session, project]),
            **time_fields(time[session, project]),
        )
        for session, project in keys
    )
