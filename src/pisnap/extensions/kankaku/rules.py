"""kankaku as the ledger's timer: the logs that its records are of, their labels and their tasks."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise

from msgspec.structs import replace

from pisnap.extensions.kankaku.families import Family, latest_copies, match_children
from pisnap.facts.extensions import Remnant, WorkRecord
from pisnap.facts.history import History, LogFile, Origin
from pisnap.facts.instants import END_OF_TIME, Span
from pisnap.facts.intervals import clip, length, overlap, union
from pisnap.facts.paths import flattened, path_ending
from pisnap.facts.text import is_random
from pisnap.ledger.model import Labelling
from pisnap.ledger.periods import Period
from pisnap.ledger.tasks import LATE_START_MS, Attribute, Task


class WorklogTimer:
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
        self._finder = _LogFinder(file for file in files if file.producer.has_work_records)
        self._index = _RecordIndex([*others, *placed], self._finder)
        self._unnamed = _by_project(record for record in placed if not record.session)
        logless = self._measuring(self._index.of_file(None))
        self._logless, self._all_logless = _by_project(logless), _times(logless)
        self._coverage = cache(self._times_covered)

    def labels_in(self, file: LogFile) -> Sequence[Labelling]:
        return list(map(_labelling, self._index.of_file(file)))

    def labels_of_origin(self, origin: Origin) -> Sequence[Labelling]:
        return list(map(_labelling, self._index.of_origin(origin)))

    def tasks(self, attribute: Attribute, days: Period) -> tuple[list[Task], list[Task]]:
        """The measured tasks; and orphans and uncertain records, which are in no total."""
        waiting, recorded_waits = WaitFinder(days), cache(_recorded_waits)

        def task(family: Family, path: str) -> Task:
            head = family.head
            file = family.log = self._log_of(head)
            family.without_log = [record for record in family.records if not self._log_of(record)]
            whose = attribute(_labelling(head), file, path)
            task = Task(head.start, 0, 0, whose, head.status, measurement=family)
            spans = union((record.start, record.end) for record in family.records)
            task.set_times(spans, spans)
            # kankaku's clock runs on while the machine sleeps, which the session's log may show.
            recorded = overlap(recorded_waits(file), (head.start, head.end)) if file else []
            task.unplaced_ms = min(max(head.waiting_ms, length(recorded)), task.wall_ms)
            if task.unplaced_ms:
                ends = [at for record in family.records for at in (record.start, record.end)]
                waiting.place(task, ends, file)
            family.waits = task.waits
            return task

        return [task(*pair) for pair in self._counted], [task(*pair) for pair in self._strays]

    def _log_of(self, record: WorkRecord) -> LogFile | None:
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
        records = self._measuring(self._index.of_file(file))
        records += self._unnamed[cwd] if _is_pis(file) else []
        if is_inherited:  # it was recorded under the id of the session that it came from
            origin = file.origin or Origin()
            records += self._measuring(self._index.of_origin(origin))
            records += self._logless[cwd] if _is_pis(file) or not origin.id else []
        return _times(records)

    def _measuring(self, records: Sequence[WorkRecord | Remnant]) -> list[WorkRecord]:
        """The records that are counted. The prompt of one that is set aside is inferred."""
        return [
            record
            for record in records
            if isinstance(record, WorkRecord) and record.id in self._placed
        ]


def _is_pis(file: LogFile) -> bool:
    """Whether a log is Pi's, the only agent whose records need not name their session."""
    return file.producer.name == "pi"


def _labelling(record: WorkRecord | Remnant) -> Labelling:
    task = record.hub_task if isinstance(record, WorkRecord) else None
    linked = f"{task.name} {task.id}" if task else ""
    return Labelling(record.start, record.session or "", record.project, record.labels, linked)


def _once_each(families: list[tuple[Family, str]]) -> list[tuple[Family, str]]:
    """Each family once, in its fullest copy: a work log may be read beside its backup."""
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


# A file's name may hold only the start of its session's id.
_SHORTEST_PREFIX = 8


class _LogFinder:
    """Finds the log that a work record is of. A session id alone is not enough."""

    def __init__(self, files: Iterable[LogFile]) -> None:
        self._files: defaultdict[tuple[str, ...], list[LogFile]] = defaultdict(list)
        for file in files:
            id, cwd = file.header.id, file.header.cwd
            for clue in (
                ("file", id, cwd, path_ending(file.path, 1)),
                ("session", id, cwd),
                ("id", id),
            ):
                self._files[clue].append(file)
            if _is_pis(file):
                self._files["folder", cwd].append(file)
        self._turns = cache(self._own_turns)

    def log_of(self, record: WorkRecord | Remnant) -> LogFile | None:
        """Of the logs that fit, the one that was prompted nearest to the record's start.

        Only a random id or a file's name is proof. Other logs must show a turn in its time.
        """
        id, project, start = record.session or "", record.project, record.start
        proofs: list[tuple[str, ...]] = [("file", id, project, record.log_name)]
        proofs += [("session", id, project), ("id", id)] if is_random(id) else []
        for clue in proofs:
            if files := self._files.get(clue):
                nearest = self._nearest(clue, start, (0, END_OF_TIME)) if files[1:] else None
                return nearest or files[0]
        end = record.end if id and isinstance(record, WorkRecord) else start
        clue = ("session", id, project) if id else ("folder", project)
        return self._nearest(clue, start, (start - LATE_START_MS, end + LATE_START_MS))

    def _nearest(self, clue: tuple[str, ...], at: int, within: Span) -> LogFile | None:
        starts, files = self._turns(clue)
        after = bisect_left(starts, at)
        near = (place for place in (after - 1, after) if 0 <= place < len(starts))
        fitting = [place for place in near if within[0] <= starts[place] <= within[1]]
        return files[min(fitting, key=lambda place: abs(starts[place] - at))] if fitting else None

    def _own_turns(self, clue: tuple[str, ...]) -> tuple[Sequence[int], Sequence[LogFile]]:
        """The times at which these logs began a turn, sorted, and the most senior log for each."""
        began = {
            start: file
            for file in reversed(self._files.get(clue, []))
            for start in file.log.turns.start
            if start >= file.header.born
        }
        starts = sorted(began)
        return starts, [began[start] for start in starts]


class _RecordIndex:
    """Work records by the log or the session that they are of, each list in order of time."""

    def __init__(self, records: Iterable[WorkRecord | Remnant], finder: _LogFinder) -> None:
        self._by_file: defaultdict[LogFile | None, list[WorkRecord | Remnant]] = defaultdict(list)
        self._by_id: defaultdict[str, list[WorkRecord | Remnant]] = defaultdict(list)
        for record in sorted(records, key=lambda record: record.start):
            self._by_file[finder.log_of(record)].append(record)
            if record.session:
                self._by_id[record.session[:_SHORTEST_PREFIX]].append(record)

    def of_file(self, file: LogFile | None) -> Sequence[WorkRecord | Remnant]:
        """A log's records or, for None, those whose log was not found."""
        return self._by_file.get(file, ())

    def of_origin(self, origin: Origin) -> Sequence[WorkRecord | Remnant]:
        def fits(id: str, project: str) -> bool:
            if is_random(id) and id.startswith(origin.id):
                return origin.folder in ("", flattened(project))
            return id == origin.id and origin.folder == flattened(project)

        near = self._by_id.get(origin.id[:_SHORTEST_PREFIX], ())
        return [record for record in near if fits(record.session or "", record.project)]


class WaitFinder:
    """Finds when a measured task waited. Its record gives only the total."""

    def __init__(self, days: Period) -> None:
        self._days = days
        self._times = cache(lambda file: sorted(file.log.steps.at))
        self._questions = cache(_questions)

    def place(self, task: Task, known: Sequence[int], file: LogFile | None) -> None:
        """Move a task's unplaced waiting, as far as possible, to the times when it happened.

        `known` are times at which something ran. The task's own figures stay the record's.
        """
        times, whole = list(known), (task.start, task.end)
        if file:
            _wait_during(task, overlap(self._questions(file), whole))
            logged = self._times(file)
            times += logged[bisect_left(logged, task.start) : bisect_right(logged, task.end)]
        silences = sorted(pairwise(sorted(times)), key=lambda gap: gap[0] - gap[1])
        for silence in silences if file else ():
            # If the waiting cannot fit into the rest of the task, it was in this silence.
            room = length(task.busy) - length(clip(task.busy, silence))
            if task.unplaced_ms > room:
                _wait_during(task, [silence])
            elif silence[1] - silence[0] < task.work_ms:
                break
        ran_on = set(map(self._days.day, times))
        _wait_during(task, [span for day, span in self._days.by_day(*whole) if day not in ran_on])


def _questions(file: LogFile) -> list[Span]:
    logged = [(start, end) for _, start, end, is_wait in file.log.gaps.sliced() if is_wait]
    return union(logged + file.log.side_waits)


def _recorded_waits(file: LogFile) -> list[Span]:
    """A log's waits. Pi's count only where an extension timed them: kankaku sees the others."""
    is_timed, gaps = file.log.turns.is_timed, file.log.gaps.sliced()
    logged = [
        (start, end)
        for turn, start, end, is_wait in gaps
        if is_wait and (is_timed[turn] or not _is_pis(file))
    ]
    return union(logged + file.log.side_waits)


def _wait_during(task: Task, spans: Sequence[Span]) -> None:
    """Place as much of the unplaced waiting as fits into these times, from their start."""
    placed = []
    for start, end in (part for span in spans for part in clip(task.busy, span)):
        taken = min(end - start, task.unplaced_ms)
        placed.append((start, start + taken))
        task.unplaced_ms -= taken
    task.waits = union([*task.waits, *placed])
