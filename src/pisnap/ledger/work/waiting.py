"""Finding when a measured task waited. Its record gives only the total."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from pisnap.facts.history import LogFile
from pisnap.facts.instants import Span
from pisnap.ledger.intervals import clip, length, overlap, union
from pisnap.ledger.periods import Period
from pisnap.ledger.work.task import Task


class Waiting:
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
    return union((start, end) for _, start, end, is_wait in file.log.gaps.sliced() if is_wait)


def _wait_during(task: Task, spans: Sequence[Span]) -> None:
    """Place as much of the unplaced waiting as fits into these times, from their start."""
    placed = []
    for start, end in (part for span in spans for part in clip(task.busy, span)):
        taken = min(end - start, task.unplaced_ms)
        placed.append((start, start + taken))
        task.unplaced_ms -= taken
    task.waits = union([*task.waits, *placed])
