"""Tasks from work logs, joined to the Pi sessions they measured."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pisnap.accounting.history import LogFile, Session
from pisnap.accounting.intervals import union
from pisnap.accounting.projects import main_folder
from pisnap.accounting.work.matching import Family, latest_copies, match_children
from pisnap.accounting.work.task import Task
from pisnap.records.digest import Turn
from pisnap.records.instants import Span
from pisnap.records.worklog import Worklog, WorkRecord

_RANDOM_ID_LENGTH = 32


@dataclass(frozen=True)
class Measured:
    tasks: list[Task]
    set_aside: list[Task]  # orphans and uncertain records: shown, and in no total
    pi_sessions: frozenset[str]
    _by_session: dict[str, list[Span]]
    _by_project: dict[tuple[str, bool], list[Span]]  # the flag: the record names a session

    def covers(self, file: LogFile, turn: Turn) -> bool:
        """Whether a record measured this turn, so that it must not be inferred as well."""
        if not self._by_project:
            return False
        header = file.header
        # A turn inherited from a deleted parent was recorded under that parent's id.
        is_inherited = turn.start < (header.started or 0)
        return (
            _touches(self._by_session.get(header.id), turn)
            or _touches(self._by_project.get((header.cwd, False)), turn)
            or (is_inherited and _touches(self._by_project.get((header.cwd, True)), turn))
        )


def measure_tasks(
    worklogs: Sequence[Worklog], sessions: Sequence[Session], worktrees: Mapping[str, Iterable[str]]
) -> Measured:
    by_id: dict[str | None, list[tuple[str, Session]]] = {}
    for session in sessions:
        for file in session.all_files:
            by_id.setdefault(file.header.id, []).append((file.header.cwd, session))

    def task(family: Family, path: str) -> Task:
        head = family.head
        known = by_id.get(head.session, [])
        # An id that the user chose can recur in another project.
        here = next((one for cwd, one in known if cwd == head.project), None)
        is_random = len(head.session or "") >= _RANDOM_ID_LENGTH
        session = here or (known[0][1] if known and is_random else None)
        records = (head, *family.children)
        spans = union((record.start, record.end) for record in records)
        return Task(
            start=head.start,
            spans=spans,
            busy=spans,
            waiting_ms=head.waiting_ms,
            status=head.status,
            project=here.project if here else main_folder(head.project, worktrees),
            session_id=session.id if session else head.session or "unknown",
            session=session,
            path=path,
            records=records,
            cost=family.cost(),
        )

    # Children are matched within their own log, where process ids mean something.
    tasks, loose = [], []
    for path, records in worklogs:
        records = latest_copies(records)
        families, orphans = match_children(records)
        tasks += [task(family, path) for family in families]
        strays = (*orphans, *(record for record in records if record.is_uncertain))
        loose += [task(Family(record, 0), path) for record in strays]
    tasks = _once_each(tasks)
    placed = {record.id for one in tasks for record in one.records}
    loose = [one for one in _once_each(loose) if one.id not in placed]

    # A record that is set aside measures nothing, so its prompt is left to be inferred.
    every = [record for one in tasks for record in one.records]
    known_ids = frozenset(filter(None, by_id))
    return Measured(tasks, loose, known_ids, *_coverage(every))


def _once_each(tasks: list[Task]) -> list[Task]:
    """A log may be given twice, as a copy and as an older backup."""
    ranked = sorted(tasks, key=lambda one: (len(one.records), one.records[0].end, one.cost))
    return sorted({one.id: one for one in ranked}.values(), key=lambda one: (one.start, one.id))


def _coverage(
    records: list[WorkRecord],
) -> tuple[dict[str, list[Span]], dict[tuple[str, bool], list[Span]]]:
    by_session: dict[str, list[Span]] = {}
    by_project: dict[tuple[str, bool], list[Span]] = {}
    for record in records:
        span = record.start, record.end + 1
        by_project.setdefault((record.project, bool(record.session)), []).append(span)
        if record.session:
            by_session.setdefault(record.session, []).append(span)
    return (
        {key: union(spans) for key, spans in by_session.items()},
        {key: union(spans) for key, spans in by_project.items()},
    )


def _touches(spans: list[Span] | None, turn: Turn) -> bool:
    if not spans:
        return False
    position = bisect_right(spans, turn.start, key=lambda span: span[1])
    return position < len(spans) and spans[position][0] <= max(turn.start, turn.end - 1)
