"""Tasks from kankaku's work logs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from pisnap.facts.history import History, LogFile, Origin
from pisnap.facts.instants import Span
from pisnap.facts.worklog import Remnant, WorkRecord
from pisnap.ledger.intervals import clip, length, overlap, union
from pisnap.ledger.model import Attribution
from pisnap.ledger.work.joining import LogFinder, RecordIndex
from pisnap.ledger.work.matching import Family, latest_copies, match_children
from pisnap.ledger.work.task import Task
from pisnap.ledger.work.waiting import Waiting

Attribute = Callable[[WorkRecord, LogFile | None, str], Attribution]


class Timers:
    """The records of all work logs, each once, grouped into families and joined to their logs."""

    def __init__(self, history: History) -> None:
        # Children are matched within their own log, where process ids mean something.
        counted, strays = [], []
        for path, records, _ in history.worklogs:
            records = latest_copies(records)
            families, orphans = match_children(records)
            counted += [(family, path) for family in families]
            uncertain = [record for record in records if record.is_uncertain]
            strays += [(Family(record, 0), path) for record in orphans + uncertain]
        self._counted = _once_each(counted)
        # A child is not told its task's label.
        placed = [
            replace(record, labels=family.head.labels, hub_task=family.head.hub_task)
            for family, _ in self._counted
            for record in family.records
        ]
        self._placed = {record.id for record in placed}
        self._strays = [pair for pair in _once_each(strays) if pair[0].head.id not in self._placed]

        others: list[WorkRecord | Remnant] = [family.head for family, _ in self._strays]
        others += [remnant for worklog in history.worklogs for remnant in worklog.remnants]
        files = history.files if placed or others else ()
        self._finder = LogFinder(file for file in files if file.producer.has_work_records)
        self.index = RecordIndex([*others, *placed], self._finder)
        self._unnamed = _by_project(record for record in placed if not record.session)
        logless = self._measuring(self.index.of_file(None))
        self._logless, self._all_logless = _by_project(logless), _times(logless)
        self._coverage = cache(self._times_covered)

    def tasks(self, attribute: Attribute, waiting: Waiting) -> tuple[list[Task], list[Task]]:
        """The measured tasks; and orphans and uncertain records, which are in no total."""

        def task(family: Family, path: str) -> Task:
            head = family.head
            file = self.log_of(head)
            task = Task(head.start, 0, 0, attribute(head, file, path), head.status, family=family)
            spans = union((record.start, record.end) for record in family.records)
            task.set_times(spans, spans)
            task.unplaced_ms = min(head.waiting_ms, task.wall_ms)
            if task.unplaced_ms:
                ends = [at for record in family.records for at in (record.start, record.end)]
                waiting.place(task, ends, file)
            family.waits = task.waits
            return task

        return [task(*pair) for pair in self._counted], [task(*pair) for pair in self._strays]

    def log_of(self, record: WorkRecord) -> LogFile | None:
        """The log of the session that a record names, if it was read."""
        return self._finder.log_of(record) if record.session else None

    def covers(self, file: LogFile, at: int, turn: Span) -> bool:
        """Whether a record measured the turn that ran at this time, so it is not to be inferred."""
        if not (self._placed and file.producer.has_work_records):
            return False
        is_inherited = at < file.header.born
        window = turn[0], max(turn[0] + 1, turn[1])
        # What the origin itself inherited may have been measured in any project.
        is_unknown = is_inherited and file.origin and at < file.origin.started
        if is_unknown and overlap(self._all_logless, window):
            return True
        return bool(overlap(self._coverage(file, is_inherited), window))

    def _times_covered(self, file: LogFile, is_inherited: bool) -> list[Span]:
        cwd = file.header.cwd
        records = [*self._measuring(self.index.of_file(file)), *self._unnamed[cwd]]
        if is_inherited:  # it was recorded under the id of the session that it came from
            origin = file.origin or Origin()
            records += self._measuring(self.index.of_origin(origin)) + self._logless[cwd]
        return _times(records)

    def _measuring(self, records: Sequence[WorkRecord | Remnant]) -> list[WorkRecord]:
        """A record that is set aside measures nothing, so its prompt is left to be inferred."""
        return [one for one in records if isinstance(one, WorkRecord) and one.id in self._placed]


def by_record(task: Task) -> Iterator[tuple[WorkRecord, Task]]:
    """Each record of a measured task, with that process's own time as a task."""
    if (family := task.family) is None:
        return
    for record in family.records:
        own = Task(record.start, record.start, max(record.start, record.end), task.attribution, "")
        own.waits = () if record.is_child else clip(family.waits, (own.start, own.end))
        own.unplaced_ms = min(record.waiting_ms, own.wall_ms) - length(own.waits)
        yield record, own


def _once_each(families: list[tuple[Family, str]]) -> list[tuple[Family, str]]:
    """A log may be given twice, as a copy and as an older backup. The fuller family stands."""
    families.sort(key=lambda pair: (len(pair[0].children), pair[0].head.end, pair[0].cost()))
    kept = {family.head.id: (family, path) for family, path in families}
    return sorted(kept.values(), key=lambda pair: (pair[0].head.start, pair[0].head.id))


def _times(records: Iterable[WorkRecord]) -> list[Span]:
    return union((record.start, record.end + 1) for record in records)


def _by_project(records: Iterable[WorkRecord]) -> defaultdict[str, list[WorkRecord]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.project].append(record)
    return groups
