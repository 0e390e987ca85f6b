"""Adding up time: by union, for each person and day, so that parallel work counts once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from pisnap.accounting.intervals import length, union
from pisnap.accounting.periods import DAY, Period
from pisnap.accounting.work.task import Task
from pisnap.records.instants import Span


class Time(NamedTuple):
    wall_ms: int
    work_ms: int

    @property
    def waiting_ms(self) -> int:
        return self.wall_ms - self.work_ms


class Piece(Struct, gc=False):
    """The part of a task that falls on one day."""

    task: Task
    person: str
    day: date
    start: int
    end: int
    spans: list[Span]
    busy: list[Span]
    wall_ms: int
    work_ms: int


def cut_into_days(
    tasks: Iterable[Task], period: Period, person_of: Callable[[Task], str]
) -> list[Piece]:
    """The pieces within the period, in the order that `add_up` needs."""
    pieces: list[Piece] = []
    day, day_start, day_end = date.min, 0, 0
    for task in tasks:
        spans = task.spans
        start, end = (spans[0][0], spans[-1][1]) if spans else (task.start, task.start + 1)
        if end <= period.start or start >= period.end:
            continue
        if not day_start <= start < day_end:
            day = period.day(start)
            day_start, day_end = period.midnight(day), period.midnight(day + DAY)
        person = person_of(task)
        if end > day_end:
            pieces += _split(task, person, period)
            continue
        wall = length(spans)
        busy = wall if task.busy is spans else length(task.busy)
        work = busy - task.waiting_ms if busy > task.waiting_ms else 0
        pieces.append(Piece(task, person, day, start, end, spans, task.busy, wall, work))
    pieces.sort(key=attrgetter("start"))
    pieces.sort(key=attrgetter("person"))
    return pieces


def add_up(pieces: Sequence[Piece]) -> Time:
    """The time of pieces that are in order, or of any selection that keeps their order."""
    wall = sum([piece.wall_ms for piece in pieces])
    work = sum([piece.work_ms for piece in pieces])
    for group in overlapping(pieces, at_least=2):
        spans = [span for piece in group for span in piece.spans]
        busy = [span for piece in group for span in piece.busy]
        wall_ms = length(union(spans))
        work_ms = wall_ms if busy == spans else length(union(busy))
        # Nobody knows when the waiting was. Take all of it off, but a group cannot have done
        # less than the most that any one of its tasks did.
        if waiting := [length(one.busy) - one.work_ms for one in group if one.task.waiting_ms]:
            work_ms = max(work_ms - sum(waiting), *(piece.work_ms for piece in group))
        wall += wall_ms
        work += work_ms
        for piece in group:
            wall -= piece.wall_ms
            work -= piece.work_ms
    return Time(wall, work)


def work_within(pieces: Iterable[Piece], stretches: Sequence[Span]) -> int:
    """The work that fell in some stretches of time, with unplaced waiting spread evenly."""
    clipped = []
    for piece in pieces:
        cuts = ((max(a, start), min(b, end)) for a, b in piece.busy for start, end in stretches)
        if busy := union(cuts):
            wall = length(busy)
            work = piece.work_ms * wall // length(piece.busy)
            start, end = busy[0][0], busy[-1][1]
            clipped.append(Piece(piece.task, "", piece.day, start, end, busy, busy, wall, work))
    return add_up(sorted(clipped, key=attrgetter("start"))).work_ms


def overlapping(pieces: Sequence[Piece], at_least: int = 1) -> Iterator[Sequence[Piece]]:
    """Runs of one person's pieces that overlap. None crosses midnight, as no piece does."""
    first, end, person = 0, 0, ""
    for position, piece in enumerate(pieces):
        if piece.start >= end or piece.person != person:
            if position - first >= at_least:
                yield pieces[first:position]
            first, end, person = position, piece.end, piece.person
        elif piece.end > end:
            end = piece.end
    if len(pieces) - first >= at_least:
        yield pieces[first:]


def _split(task: Task, person: str, period: Period) -> Iterator[Piece]:
    """Waiting whose time is unknown is shared out in proportion, to the millisecond."""
    days: dict[date, tuple[list[Span], list[Span]]] = {}
    for which, spans in enumerate((task.spans, task.busy)):
        for span in spans:
            for day, part in period.by_day(*span):
                days.setdefault(day, ([], []))[which].append(part)
    whole = length(task.spans)
    waiting = min(task.waiting_ms, whole)
    elapsed = sum(max(min(end, period.start) - start, 0) for start, end in task.spans)
    for day, (spans, busy) in days.items():
        wall = length(spans)
        share = waiting * (elapsed + wall) // whole - waiting * elapsed // whole
        elapsed += wall
        start, end = spans[0][0], spans[-1][1]
        yield Piece(task, person, day, start, end, spans, busy, wall, length(busy) - share)
