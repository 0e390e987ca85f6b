"""Work time by day, project, person, role, session and task."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import nlargest
from operator import attrgetter
from types import SimpleNamespace

from pisnap.facts.instants import MINUTE_MS
from pisnap.facts.worklog import Linked
from pisnap.ledger.intervals import union
from pisnap.ledger.periods import DAY
from pisnap.ledger.work.measured import by_record
from pisnap.ledger.work.task import Task
from pisnap.ledger.work.time import add_up, cut_into_days
from pisnap.report.basis import Basis
from pisnap.report.dto import work as dto
from pisnap.report.figures import dollars, grouped

_MOST_ROWS = 20
_TICK_MS = 5 * MINUTE_MS
_CLOCK = [f"{minute // 60:02d}:{minute % 60:02d}" for minute in range(0, 24 * 60 + 1, 5)]


def work(basis: Basis, *, with_costs: bool) -> dto.Work | None:
    """`with_costs` adds the costs that work logs report, which are in no total."""
    if basis.query.models:
        return None
    parts, names = basis.parts, basis.names
    days = tuple(
        dto.WorkDay(date=day, active=_active_times(basis, group), **_time(group))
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
    set_aside = tuple(_set_aside(basis, task) for task in basis.set_aside)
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
        roles=_roles(basis, measured),
        days=days,
        projects=projects,
        people=_by_name(people, _person_namer(basis, people)),
        sessions=_sessions(basis),
        tasks=tuple(_task_row(basis, one, with_costs) for one in _by_task(_listed(basis, tasks))),
        set_aside=set_aside,
        without_session=_without_session(basis, measured) if with_costs else None,
    )


def _person_namer(basis: Basis, people: Iterable[str]) -> Callable[[str], str]:
    """A client learns people's names only from a statement that is itemised by person."""
    query, numbers = basis.query, {name: n for n, name in enumerate(filter(None, people), start=1)}
    is_statement = query.target == "statement"
    if is_statement and basis.config.client(query.client or "").itemise != "person":
        return lambda name: f"person {numbers[name]}" if name else dto.NOBODY
    return lambda name: basis.names.optional("person", name) or dto.NOBODY


def task_rows(
    basis: Basis, parts: Iterable[Task], *, with_costs: bool
) -> Iterator[SimpleNamespace]:
    """The CSV's rows for the tasks that these are parts of: the report's fields, and the hub's."""
    for group in _by_task(parts):
        records = family.records if (family := group[0].family) else []
        segments = sum((Counter(record.segments) for record in records), Counter[str]())
        times = (f"{basis.names.of('segment', tag)}={ms}" for tag, ms in segments.items())
        yield SimpleNamespace(
            **vars(_task_row(basis, group, with_costs)),
            hub_project=_linked_name(basis, "project", family.head.hub_project if family else None),
            hub_task=_linked_name(basis, "task", family.head.hub_task if family else None),
            segments_ms=tuple(sorted(times)),
        )


def _linked_name(basis: Basis, kind: str, linked: Linked | None) -> str | None:
    return basis.names.of(kind, linked.name or linked.id) if linked else None


def _by_task(parts: Iterable[Task]) -> list[list[Task]]:
    """The parts of each task, in the order in which the tasks began."""
    groups = grouped(parts, lambda part: id(part.first_part or part)).values()
    return sorted(groups, key=lambda group: (group[0].start, group[0].id))


def _task_row(basis: Basis, parts: list[Task], with_costs: bool) -> dto.TaskRow:
    task, family = parts[0], parts[0].family
    return dto.TaskRow(
        id=task.id,
        session=basis.names.session_id(task.attribution.session.id),
        project=basis.names.project(task.attribution.project),
        started_at=basis.local(task.start),
        ended_at=basis.local(parts[-1].end),
        status=task.status,
        evidence=task.evidence,
        subagents=len(family.children) if family else None,
        reported_cost=dollars(family.cost()) if family and with_costs else None,
        **_time(parts),
    )


def _listed(basis: Basis, tasks: list[Task]) -> list[Task]:
    """The parts of all tasks for one session, and otherwise of the latest."""
    if basis.ledger.history.focus:
        return basis.parts
    latest = set(map(id, sorted(tasks, key=attrgetter("began"))[-_MOST_ROWS:]))
    return [part for part in basis.parts if id(part.first_part or part) in latest]


def _time(parts: Sequence[Task]) -> dict[str, int]:
    time = add_up(parts)
    return {"wall_ms": time.wall_ms, "waiting_ms": time.waiting_ms, "work_ms": time.work_ms}


def _by_name(
    groups: dict[str, list[Task]], name: Callable[[str], str]
) -> tuple[dto.NamedTime, ...]:
    rows = [dto.NamedTime(name=name(key), **_time(parts)) for key, parts in groups.items()]
    return tuple(sorted(rows, key=lambda row: (-row.work_ms, row.name)))


def _active_times(basis: Basis, parts: list[Task]) -> tuple[str, ...]:
    """When there was work on one day, on the clock and widened to five minutes."""
    day = basis.period.day(parts[0].start)
    first, after = (basis.period.midnight(one) // _TICK_MS for one in (day, day + DAY))

    def clock(tick: int) -> str:
        if tick == after or after - first == len(_CLOCK) - 1:
            return _CLOCK[-1 if tick == after else tick - first]
        return f"{basis.local(tick * _TICK_MS):%H:%M}"  # the clocks change on this day

    ticks = {(a // _TICK_MS, -(-b // _TICK_MS)) for part in parts for a, b in part.busy}
    return tuple([f"{clock(start)}-{clock(end)}" for start, end in union(ticks)])


def _roles(basis: Basis, measured: list[Task]) -> tuple[dto.NamedTime, ...]:
    """A subagent works while its orchestrator does, so the two must not be added."""
    by_role: dict[str, list[Task]] = {}
    for record, task in (pair for part in measured for pair in by_record(part)):
        by_role.setdefault("subagent" if record.is_child else "orchestrator", []).append(task)
    return tuple(
        dto.NamedTime(name=role, **_time(cut_into_days(tasks, basis.period)))
        for role, tasks in sorted(by_role.items())
    )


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
            **_time(groups[session, project]),
        )
        for session, project in keys
    )


def _set_aside(basis: Basis, task: Task) -> dto.SetAside:
    return dto.SetAside(
        id=task.id,
        reason="orphan" if task.family and task.family.head.is_child else "uncertain",
        project=basis.names.project(task.attribution.project),
        started_at=basis.local(task.began),
        wall_ms=task.wall_ms,
    )


def _without_session(basis: Basis, measured: list[Task]) -> dto.Unmatched | None:
    families = (task.family for task in (*measured, *basis.set_aside) if task.family)
    records = [
        record
        for family in families
        for record in family.records
        if basis.period.holds(record.start) and not basis.ledger.timers.log_of(record)
    ]
    if not records:
        return None
    tokens, cost = sum(one.tokens for one in records), sum(one.cost for one in records)
    return dto.Unmatched(records=len(records), tokens=tokens, cost=dollars(cost))
