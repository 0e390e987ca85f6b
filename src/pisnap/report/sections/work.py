"""Work time by day, project, person, role, session and task."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from operator import attrgetter

from msgspec.structs import replace

from pisnap.accounting.intervals import length, union
from pisnap.accounting.periods import DAY
from pisnap.accounting.work.people import find_people
from pisnap.accounting.work.task import Task
from pisnap.accounting.work.time import Piece, add_up, cut_into_days
from pisnap.records.instants import MINUTE_MS
from pisnap.report.basis import Basis
from pisnap.report.dto import work as dto
from pisnap.report.figures import dollars, grouped

_MOST_ROWS = 20
_TICK_MS = 5 * MINUTE_MS
_CLOCK = [f"{minute // 60:02d}:{minute % 60:02d}" for minute in range(0, 24 * 60 + 1, 5)]


def work(basis: Basis) -> dto.Work | None:
    if basis.query.models:
        return None
    pieces, names = basis.pieces, basis.names
    days = tuple(
        dto.WorkDay(date=day, active=_stretches(basis, group), **_time(group))
        for day, group in sorted(grouped(pieces, attrgetter("day")).items())
    )
    wall_ms, work_ms = sum(day.wall_ms for day in days), sum(day.work_ms for day in days)
    recorded = [piece for piece in pieces if piece.task.records] if basis.measured.tasks else []
    measured_ms = min(add_up(recorded).work_ms, work_ms)
    projects = _by_name(grouped(pieces, attrgetter("task.project")), names.project)
    people = grouped(pieces, attrgetter("person")) if basis.config.people else {}
    tasks, measured = _tasks_of(pieces), _tasks_of(recorded)
    statuses = Counter(map(attrgetter("status"), tasks))
    listed = tasks if basis.history.focus else sorted(tasks, key=attrgetter("start"))[-_MOST_ROWS:]
    orphans = sum(task.records[0].is_child for task in basis.set_aside)
    return dto.Work(
        wall_ms=wall_ms,
        waiting_ms=wall_ms - work_ms,
        work_ms=work_ms,
        orphans=orphans,
        uncertain=len(basis.set_aside) - orphans,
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
        people=_by_name(people, lambda name: names.optional("person", name) or dto.NOBODY),
        sessions=_sessions(basis),
        tasks=tuple(task_rows(basis, listed)),
        set_aside=tuple(_set_aside(basis, task) for task in basis.set_aside),
        without_session=_without_session(basis, measured),
    )


def task_rows(basis: Basis, only: list[Task] | None = None) -> Iterator[dto.TaskRow]:
    """Tasks in the order they began, each with its time within the period."""
    pieces = basis.pieces
    if only is not None:
        wanted = set(map(id, only))
        pieces = [piece for piece in pieces if id(piece.task) in wanted]
    groups = grouped(pieces, lambda piece: id(piece.task)).values()
    for group in sorted(groups, key=lambda group: (group[0].start, group[0].task.id)):
        task = group[0].task
        is_shared = basis.query.target == "statement"
        yield dto.TaskRow(
            id=task.id,
            session=basis.names.session_id(task.session_id),
            project=basis.names.project(task.project),
            started_at=basis.local(group[0].start),
            ended_at=basis.local(group[-1].end if task.spans else task.start),
            status=task.status,
            evidence="measured" if task.records else "inferred",
            subagents=len(task.records) - 1 if task.records else None,
            reported_cost=dollars(task.cost) if task.records and not is_shared else None,
            **_time(group),
        )


def _tasks_of(pieces: Sequence[Piece]) -> list[Task]:
    return list({id(piece.task): piece.task for piece in pieces}.values())


def _time(pieces: Sequence[Piece]) -> dict[str, int]:
    time = add_up(pieces)
    return {"wall_ms": time.wall_ms, "waiting_ms": time.waiting_ms, "work_ms": time.work_ms}


def _by_name(
    groups: dict[str, list[Piece]], name: Callable[[str], str]
) -> tuple[dto.NamedTime, ...]:
    rows = [dto.NamedTime(name=name(key), **_time(pieces)) for key, pieces in groups.items()]
    return tuple(sorted(rows, key=lambda row: (-row.work_ms, row.name)))


def _stretches(basis: Basis, pieces: list[Piece]) -> tuple[str, ...]:
    day = pieces[0].day
    first, after = (basis.period.midnight(one) // _TICK_MS for one in (day, day + DAY))

    def clock(tick: int) -> str:
        if tick == after or after - first == len(_CLOCK) - 1:
            return _CLOCK[-1 if tick == after else tick - first]
        return f"{basis.local(tick * _TICK_MS):%H:%M}"  # the clocks change on this day

    ticks = {(a // _TICK_MS, -(-b // _TICK_MS)) for piece in pieces for a, b in piece.busy}
    return tuple([f"{clock(start)}-{clock(end)}" for start, end in union(ticks)])


def _roles(basis: Basis, measured: list[Task]) -> tuple[dto.NamedTime, ...]:
    """A subagent works while its orchestrator does, so the two must not be added."""
    by_role: dict[str, list[Task]] = {}
    for task in measured:
        for record in task.records:
            spans = union([(record.start, record.end)])
            alone = replace(
                task, start=record.start, spans=spans, busy=spans, waiting_ms=record.waiting_ms
            )
            by_role.setdefault("subagent" if record.is_child else "orchestrator", []).append(alone)
    person_of = find_people(basis.config, basis.sessions, basis.period)
    return tuple(
        dto.NamedTime(name=role, **_time(cut_into_days(tasks, basis.period, person_of)))
        for role, tasks in sorted(by_role.items())
    )


def _sessions(basis: Basis) -> tuple[dto.WorkSession, ...]:
    groups = grouped(basis.pieces, attrgetter("task.session_id", "task.project"))
    keys = sorted(groups, key=lambda key: (groups[key][0].start, key))
    if basis.query.target == "global":
        keys = nlargest(_MOST_ROWS, keys, key=lambda key: add_up(groups[key]).work_ms)
    return tuple(
        dto.WorkSession(
            id=basis.names.session_id(session),
            project=basis.names.project(project),
            tasks=len({id(piece.task) for piece in groups[session, project]}),
            **_time(groups[session, project]),
        )
        for session, project in keys
    )


def _set_aside(basis: Basis, task: Task) -> dto.SetAside:
    return dto.SetAside(
        id=task.id,
        reason="orphan" if task.records[0].is_child else "uncertain",
        project=basis.names.project(task.project),
        started_at=basis.local(task.start),
        wall_ms=length(task.spans),
    )


def _without_session(basis: Basis, measured: list[Task]) -> dto.Unmatched | None:
    records = [
        record
        for task in (*measured, *basis.set_aside)
        for record in task.records
        if record.session not in basis.measured.pi_sessions and basis.period.holds(record.start)
    ]
    if not records or basis.query.target == "statement":
        return None
    tokens, cost = sum(one.tokens for one in records), sum(one.cost for one in records)
    return dto.Unmatched(records=len(records), tokens=tokens, cost=dollars(cost))
