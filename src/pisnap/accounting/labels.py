"""Which kankaku label held in each file of a session, at any time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from pisnap.accounting.history import LogFile, Session
from pisnap.accounting.lineage import root_of
from pisnap.accounting.selection import Side, side_at
from pisnap.accounting.work.matching import LATE_START_MS
from pisnap.accounting.work.task import Task
from pisnap.records.digest import Turn
from pisnap.records.instants import END_OF_TIME, SLOT_MS

Keys = frozenset[str]

NOBODY: Keys = frozenset()

_START = attrgetter("start")


class _Stint(NamedTuple):
    start: int
    end: int
    keys: Keys | None  # None without a label; empty if its client is not configured


class Labels:
    """A record's label holds in its file until the next record there.

    A subagent keeps the label under which it was launched, whatever its parent does meanwhile.
    """

    def __init__(
        self, session: Session, tasks: Sequence[tuple[Task, Keys | None]], until: int
    ) -> None:
        """`tasks` are the session's measured ones, in the order they began."""
        self._files = {file.path: file for file in session.all_files}
        self._stints: defaultdict[Side, list[_Stint]] = defaultdict(list)
        by_id: defaultdict[str | None, list[_Stint]] = defaultdict(list)
        for task, keys in tasks:
            record = task.records[0]
            by_id[record.session].append(_Stint(record.start, record.end, keys))
        for stint in by_id[session.id]:
            self._stints[side_at(_home(session, stint), stint.end)].append(stint)
        for child in session.subagents:
            self._stints[child.path, False] = [
                *self._of_child(child, by_id[child.header.id], until)
            ]

    def of_task(self, task: Task) -> Keys:
        """For a task that has no label of its own."""
        if not task.records:
            return self._at(self._files[task.path], task.start) or NOBODY
        # A background child logs itself as an orchestrator, which is not told the label.
        children = (file for file in self._files.values() if file.launcher)
        child = next((one for one in children if one.header.id == task.records[0].session), None)
        return (child and self._at(root_of(child), task.start)) or NOBODY

    def used(self) -> set[Keys]:
        """Also those that got no slot, as they may still have time."""
        return {NOBODY, *(one.keys or NOBODY for own in self._stints.values() for one in own)}

    def stretches(self) -> Iterator[tuple[Side, range, Keys]]:
        """All slots of both sides of every file, each once."""
        for side in (
            (path, is_inherited) for path in self._files for is_inherited in (True, False)
        ):
            changes = _changes(self._stints[side])
            ends = [*(slot for slot, _ in changes[1:]), END_OF_TIME // SLOT_MS]
            for (start, keys), end in zip(changes, ends, strict=True):
                yield side, range(start, end), keys

    def _at(self, file: LogFile, at: int) -> Keys | None:
        return _in_force(self._stints[side_at(file, at)], at)

    def _of_child(self, child: LogFile, own: list[_Stint], until: int) -> Iterator[_Stint]:
        keys = None
        for position, turn in enumerate(one for one in _turns(child) if one.start < until):
            if turn.prompted or not position:
                keys = _in_force(own, min(turn.start + LATE_START_MS, turn.end))
                keys = self._at(root_of(child), turn.start) if keys is None else keys
            yield _Stint(turn.start, turn.end, keys)


def _turns(file: LogFile) -> list[Turn]:
    parts = (part for part in file.owned if not part.inherited)
    return sorted((turn for part in parts for turn in part.turns), key=_START)


def _home(session: Session, stint: _Stint) -> LogFile:
    """Files can share an id. A record is of the one that was prompted nearest to its start."""

    def distance(file: LogFile) -> int:
        turns = (turn for part in file.owned for turn in part.turns)
        return min((abs(turn.start - stint.start) for turn in turns), default=END_OF_TIME)

    return min(session.files, key=distance) if session.files[1:] else session.files[0]


def _in_force(stints: Sequence[_Stint], at: int) -> Keys | None:
    position = bisect_right(stints, at, key=_START)
    return stints[position - 1].keys if position else None


def _changes(stints: Sequence[_Stint]) -> list[tuple[int, Keys]]:
    """The slots from which usage goes to other clients, starting with slot 0.

    Usage is known by the quarter hour, so one in which two labels meet goes to neither.
    """
    meeting: defaultdict[int, set[Keys]] = defaultdict(set)
    for start, end, keys in stints:
        if keys is not None:
            meeting[start // SLOT_MS].add(keys)
            meeting[max(start, end - 1) // SLOT_MS].add(keys)

    changes = [(0, NOBODY)]
    starts = (stint.start // SLOT_MS for stint in stints)
    for slot in sorted({*starts, *meeting, *(slot + 1 for slot in meeting)}):
        labels = meeting.get(slot) or {_in_force(stints, (slot + 1) * SLOT_MS - 1) or NOBODY}
        keys = next(iter(labels)) if len(labels) == 1 else NOBODY
        if keys != changes[-1][1]:
            changes.append((slot, keys))
    return changes
