"""Joining work records to the logs that they measured. A session id alone is not enough."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from pisnap.facts.history import LogFile, Origin
from pisnap.facts.instants import END_OF_TIME, Span
from pisnap.facts.paths import flattened, path_ending
from pisnap.facts.worklog import Remnant, WorkRecord
from pisnap.ledger.work.matching import LATE_START_MS

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
# A file's name may hold only the start of its session's id.
_SHORTEST_PREFIX = 8


def is_random(session_id: str) -> bool:
    """Whether an id is a UUID, and not one that a user chose and may choose again elsewhere."""
    return _UUID.fullmatch(session_id) is not None


class LogFinder:
    """Finds the log that a work record is of."""

    def __init__(self, files: Iterable[LogFile]) -> None:
        self._files: defaultdict[tuple[str, ...], list[LogFile]] = defaultdict(list)
        for file in files:
            id, cwd = file.header.id, file.header.cwd
            for clue in (
                ("file", id, cwd, path_ending(file.path, 1)),
                ("session", id, cwd),
                ("id", id),
                ("folder", cwd),
            ):
                self._files[clue].append(file)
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
        near = (one for one in (after - 1, after) if 0 <= one < len(starts))
        fitting = [one for one in near if within[0] <= starts[one] <= within[1]]
        return files[min(fitting, key=lambda one: abs(starts[one] - at))] if fitting else None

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


class RecordIndex:
    """Work records by the log or the session that they are of, each list in order of time."""

    def __init__(self, records: Iterable[WorkRecord | Remnant], finder: LogFinder) -> None:
        self._by_file: defaultdict[LogFile | None, list[WorkRecord | Remnant]] = defaultdict(list)
        self._by_id: defaultdict[str, list[WorkRecord | Remnant]] = defaultdict(list)
        for record in sorted(records, key=lambda record: record.start):
            self._by_file[finder.log_of(record)].append(record)
            if record.session:
                self._by_id[record.session[:_SHORTEST_PREFIX]].append(record)

    def of_file(self, file: LogFile | None) -> Sequence[WorkRecord | Remnant]:
        """For None, the records whose log was not found."""
        return self._by_file.get(file, ())

    def of_origin(self, origin: Origin) -> Sequence[WorkRecord | Remnant]:
        def fits(id: str, project: str) -> bool:
            if is_random(id) and id.startswith(origin.id):
                return origin.folder in ("", flattened(project))
            return id == origin.id and origin.folder == flattened(project)

        near = self._by_id.get(origin.id[:_SHORTEST_PREFIX], ())
        return [record for record in near if fits(record.session or "", record.project)]
