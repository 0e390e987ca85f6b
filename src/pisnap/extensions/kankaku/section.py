"""What only kankaku's records add to the report's section on work time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pisnap.extensions.kankaku.families import Family
from pisnap.facts.extensions import Linked, WorkRecord
from pisnap.facts.intervals import clip, length
from pisnap.ledger.tasks import Task, cut_into_days
from pisnap.report.basis import Basis
from pisnap.report.dto import work as dto
from pisnap.report.figures import dollars, times


def task_fields(task: Task, *, with_costs: bool) -> dict[str, Any]:
    family = _family(task)
    return {
        "subagents": len(family.children) if family else None,
        "reported_cost": dollars(family.cost()) if family and with_costs else None,
    }


def hub_columns(basis: Basis, task: Task) -> dict[str, object]:
    """The further columns of a task in the CSV table."""
    family = _family(task)
    records = family.records if family else []
    segments = sum((Counter(record.segments) for record in records), Counter[str]())
    tagged = (f"{basis.names.of('segment', tag)}={ms}" for tag, ms in segments.items())
    return {
        "hub_project": _linked_name(basis, "project", family.head.hub_project if family else None),
        "hub_task": _linked_name(basis, "task", family.head.hub_task if family else None),
        "segments_ms": tuple(sorted(tagged)),
    }


def roles(basis: Basis, measured: list[Task]) -> tuple[dto.NamedTime, ...]:
    """The time of orchestrators and of subagents. They overlap, so they must not be added."""
    by_role: dict[str, list[Task]] = {}
    for record, task in (pair for part in measured for pair in _by_record(part)):
        by_role.setdefault("subagent" if record.is_child else "orchestrator", []).append(task)
    return tuple(
        dto.NamedTime(name=role, **times(cut_into_days(tasks, basis.period)))
        for role, tasks in sorted(by_role.items())
    )


def set_aside(basis: Basis) -> tuple[dto.SetAside, ...]:
    return tuple(
        dto.SetAside(
            id=task.id,
            reason="orphan" if (family := _family(task)) and family.head.is_child else "uncertain",
            project=basis.names.project(task.attribution.project),
            started_at=basis.local(task.began),
            wall_ms=task.wall_ms,
        )
        for task in basis.set_aside
    )


def without_session(basis: Basis, measured: list[Task]) -> dto.Unmatched | None:
    """What the records report of sessions whose logs were not read."""
    records = [
        record
        for family in filter(None, map(_family, (*measured, *basis.set_aside)))
        for record in family.without_log
        if basis.period.holds(record.start)
    ]
    if not records:
        return None
    tokens, cost = sum(record.tokens for record in records), sum(record.cost for record in records)
    return dto.Unmatched(records=len(records), tokens=tokens, cost=dollars(cost))


def _family(task: Task) -> Family | None:
    return task.measurement if isinstance(task.measurement, Family) else None


def _by_record(task: Task) -> Iterator[tuple[WorkRecord, Task]]:
    """Each record of a measured task, with that process's own time as a task."""
    if (family := _family(task)) is None:
        return
    for record in family.records:
        own = Task(record.start, record.start, max(record.start, record.end), task.attribution, "")
        own.waits = () if record.is_child else clip(family.waits, (own.start, own.end))
        own.unplaced_ms = min(record.waiting_ms, own.wall_ms) - length(own.waits)
        yield record, own


def _linked_name(basis: Basis, kind: str, linked: Linked | None) -> str | None:
    return basis.names.of(kind, linked.name or linked.id) if linked else None
