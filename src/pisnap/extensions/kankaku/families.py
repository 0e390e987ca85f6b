"""Finding the orchestrator of each child record in one work log, as kankaku 0.5 does.

Process ids are reused, in containers all the time, so records are swept in time order and only
the orchestrators that could still take a child are looked at.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from pisnap.facts.extensions import WorkRecord
from pisnap.facts.history import LogFile
from pisnap.facts.instants import Span
from pisnap.ledger.tasks import LATE_START_MS

# Two copies of the extension in one process read the clock this close together.
_TWIN_MS = 1000


@dataclass(eq=False, slots=True)
class Family:
    """An orchestrator's record and its children's."""

    head: WorkRecord
    position: int
    children: list[WorkRecord] = field(default_factory=list)
    waits: Sequence[Span] = ()  # when the orchestrator waited, as far as that is known
    log: LogFile | None = None  # of the orchestrator's session, if that was read
    without_log: Sequence[WorkRecord] = ()  # its records whose sessions' logs were not
    _taken: Counter[str | None] | None = None

    @property
    def id(self) -> str:
        return self.head.id

    @property
    def labels(self) -> tuple[str, ...]:
        return self.head.labels

    @property
    def records(self) -> list[WorkRecord]:
        return [self.head, *self.children]

    def adopt(self, child: WorkRecord) -> None:
        self.children.append(child)
        self._taken = self._taken or Counter()
        self._taken[child.profile] += 1

    def expects(self, profile: str | None) -> bool:
        """Whether it made more calls that could have started such a child than it has children."""

        def fits(other: str | None) -> bool:
            return profile is None or other in (None, profile)

        taken = sum(count for other, count in (self._taken or {}).items() if fits(other))
        return sum(fits(call.profile) for call in self.head.delegations) > taken

    def cost(self) -> int:
        """Its records' costs, and what its calls reported of children that left no record."""
        head = self.head
        recorded = [
            child.profile
            for child in self.children
            if child.parent_pid == head.pid and child.profile
        ]
        cost = head.cost + sum(child.cost for child in self.children)
        for call in head.delegations:
            if call.cost and call.profile in recorded:
                recorded.remove(call.profile)
            else:
                cost += call.cost
        return cost


def latest_copies(records: Iterable[WorkRecord]) -> list[WorkRecord]:
    """Each record once, in its most complete copy: crash recovery can append one again."""
    kept: dict[str, WorkRecord] = {}
    for record in records:
        rival = kept.get(record.id)
        if rival is None or _completeness(record) > _completeness(rival):
            kept[record.id] = record
    return _without_twins(list(kept.values()))


def _without_twins(records: list[WorkRecord]) -> list[WorkRecord]:
    """One record for each prompt. Loaded twice, kankaku logs each twice under different ids."""
    latest: dict[object, WorkRecord] = {}
    twins = set()
    for current in sorted(records, key=lambda record: (record.start, record.id)):
        process = (
            current.machine,
            current.pid,
            current.parent_pid,
            current.is_child,
            current.profile,
        )
        key = process, current.project, current.session, current.tokens, current.cost
        first = latest.get(key)
        if first and _are_simultaneous(first, current):
            # Only one of the two may have been told the client.
            latest[key], twin = sorted((first, current), key=lambda record: not record.labels)
            twins.add(twin.id)
        else:
            latest[key] = current
    return [record for record in records if record.id not in twins]


def _are_simultaneous(first: WorkRecord, second: WorkRecord) -> bool:
    apart_ms = max(abs(second.start - first.start), abs(second.end - first.end))
    return apart_ms <= _TWIN_MS and second.start < first.end


def match_children(records: list[WorkRecord]) -> tuple[list[Family], list[WorkRecord]]:
    """The families, and the orphans. Uncertain orchestrators are in neither."""
    heads = [record for record in records if not record.is_child and not record.is_uncertain]
    families = [Family(head, position) for position, head in enumerate(heads)]
    upcoming = sorted(families, key=lambda family: (family.head.start, -family.position))[::-1]
    processes: defaultdict[float, _Process] = defaultdict(_Process)
    orphans = []
    for child in sorted(
        (record for record in records if record.is_child), key=lambda record: record.start
    ):
        while upcoming and upcoming[-1].head.start <= child.start:
            family = upcoming.pop()
            processes[family.head.pid].add(family)
        parent = processes[child.parent_pid].parent_of(child)
        if parent is None and child.top_process:
            pid, since = child.top_process
            parent = processes[pid].ancestor_of(child, since)
        if parent:
            parent.adopt(child)
        else:
            orphans.append(child)
    return families, orphans


class _Process:
    """The families of one pid that have started so far, the latest last."""

    def __init__(self) -> None:
        self._all: list[Family] = []
        self._running: list[Family] = []
        self._expecting: list[Family] = []

    def add(self, family: Family) -> None:
        self._all.append(family)
        self._running.append(family)
        if family.head.delegations:
            self._expecting.append(family)

    def parent_of(self, child: WorkRecord) -> Family | None:
        self._running = [
            family for family in self._running if family.head.end + LATE_START_MS >= child.start
        ]
        candidates = [
            (expects, family.head.project == child.project, order, family)
            for order, family in enumerate(self._running)
            if _same_machine(family, child)
            and ((expects := family.expects(child.profile)) or child.start <= family.head.end)
        ]
        return max(candidates)[-1] if candidates else None

    def ancestor_of(self, child: WorkRecord, since: int) -> Family | None:
        def recent(families: list[Family]) -> Iterable[Family]:
            started = takewhile(lambda family: family.head.start >= since, reversed(families))
            return (family for family in started if _same_machine(family, child))

        while self._expecting and not _expects_any(self._expecting[-1]):
            self._expecting.pop()
        expecting = (family for family in recent(self._expecting) if family.expects(child.profile))
        return next(expecting, None) or next(iter(recent(self._all)), None)


def _expects_any(family: Family) -> bool:
    # "" stands for a profile that none of its calls or children name.
    return any(map(family.expects, {"", None, *(call.profile for call in family.head.delegations)}))


def _same_machine(family: Family, child: WorkRecord) -> bool:
    return None in (family.head.machine, child.machine) or family.head.machine == child.machine


def _completeness(record: WorkRecord) -> tuple[int, int, int]:
    return record.end, record.cost, record.wall_ms
