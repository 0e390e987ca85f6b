"""Work time by day, project, person, role, session and task."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from heapq import nlargest
from operator import attrgetter
from types import SimpleNamespace

from pisnap.extensions.kankaku import section as kankaku
from pisnap.facts.instants import MINUTE_MS
from pisnap.facts.intervals import union
from pisnap.ledger.periods import DAY
from pisnap.ledger.tasks import Task, add_up
from pisnap.query import UNASSIGNED
from pisnap.report.basis import Basis
from pisnap.report.dto import work as dto
from pisnap.report.figures import grouped, times

_MOST_ROWS = 20
_TICK_MS = 5 * MINUTE_MS
_CLOCK = [f"{minute // 60:02d}:{minute % 60:02d}" for minute in range(0, 24 * 60 + 1, 5)]


def work(basis: Basis, *, with_costs: bool) -> dto.Work | None:
    """The section on time. `with_costs` adds work logs' own costs, which are in no total."""
    if basis.query.models:
        return None
    parts, names = basis.parts, basis.names
    days = tuple(
        dto.WorkDay(date=day, active=_active_times(basis, group), **times(group))
        for day, group in sorted(grouped(parts, lambda part: basis.period.day(part.start)).items())
    )
    wall_ms, work_ms = sum(day.wall_ms for day in days), sum(day.work_ms for day in days)
    measured_ms = min(add_up([part for part in parts if part.is_measured]).work_ms, work_ms)
    projects = _by_name(grouped(parts, lambda part: names.project(part.attribution.project)), str)
    people = grouped(parts, attrgetter("attribution.person"))
    people = people if basis.config.people or any(people) else {}
    tasks = [part for part in parts if part.first_part is None]
    measured = [task for task in tasks if task.is_measured]
    statuses = Counter(map(attrgetter("status"), tasks))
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
        task_count=len(tasks),
        measured_tasks=len(measured),
        statuses=tuple(dto.StatusCount(status=s, count=n) for s, n in sorted(statuses.items())),
        roles=kankaku.roles(basis, measured),
        days=days,
        projects=projects,
        people=_by_name(people, _person_namer(basis, people)),
        sessions=_sessions(basis),
        tasks=tuple(
            _task_row(basis, parts_of_task, with_costs)
            for parts_of_task in _by_task(_listed(basis, tasks))
        ),
        set_aside=set_aside,
        without_session=kankaku.without_session(basis, measured) if with_costs else None,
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


def _listed(basis: Basis, tasks: list[Task]) -> list[Task]:
    """The parts of all tasks for one session, and otherwise of the latest."""
    if basis.ledger.focus:
        return basis.parts
    latest = set(map(id, sorted(tasks, key=attrgetter("began"))[-_MOST_ROWS:]))
    return [part for part in basis.parts if id(part.first_part or part) in latest]


def _by_name(
    groups: dict[str, list[Task]], name: Callable[[str], str]
) -> tuple[dto.NamedTime, ...]:
    rows = [dto.NamedTime(name=name(key), **times(parts)) for key, parts in groups.items()]
    return tuple(sorted(rows, key=lambda row: (-row.work_ms, row.name)))


def _active_times(basis: Basis, parts: list[Task]) -> tuple[str, ...]:
    """When there was work on one day, on the clock and widened to five minutes."""
    day = basis.period.day(parts[0].start)
    first, after = (basis.period.midnight(edge) // _TICK_MS for edge in (day, day + DAY))

    def clock(tick: int) -> str:
        if tick == after or after - first == len(_CLOCK) - 1:
            return _CLOCK[-1 if tick == after else tick - first]
        return f"{basis.local(tick * _TICK_MS):%H:%M}"  # the clocks change on this day

    ticks = {(a // _TICK_MS, -(-b // _TICK_MS)) for part in parts for a, b in part.busy}
    return tuple([f"{clock(start)}-{clock(end)}" for start, end in union(ticks)])


def _sessions(basis: Basis) -> tuple[dto.WorkSession, ...]:
    groups = grouped(basis.parts, attrgetter("attribution.session.id", "attribution.project"))
    keys = sorted(groups, key=lambda key: (groups[key][0].start, key))
    if basis.query.target == "global":
        keys = nlargest(_MOST_ROWS, keys, key=lambda key: add_up(groups[key]).work_ms)
    return tuple(
        dto.WorkSession(
            id=basis.names.session_id(session),
            project=basis.names.project(project),
            tasks=sum(part.first_part is None for part in groups[session, project]),
            **times(groups[session, project]),
        )
        for session, project in keys
    )
