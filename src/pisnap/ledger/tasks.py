"""Tasks and their time. A task is one prompt and all the work it caused; a part is one day of it.

Time is added up by union, for each person and day, so that parallel work counts once.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from pisnap.facts.history import LogFile, Origin
from pisnap.facts.instants import Span
from pisnap.facts.intervals import clip, length, overlap, subtract, union
from pisnap.ledger.model import Attribution, Labelling
from pisnap.ledger.periods import DAY, Period

# A background child may start just after the prompt that launched it has settled.
LATE_START_MS = 5000


class Measurement(Protocol):
    """A timer's record of one task. All else in it is for the timer's own section."""

    @property
    def id(self) -> str: ...

    @property
    def labels(self) -> tuple[str, ...]:
        """The names under which the task was assigned to a client."""

    @property
    def log(self) -> LogFile | None:
        """The log of the task's session, if that was read."""


class Task(Struct, gc=False):
    """A whole task, or the part of one that falls on one day."""

    began: int  # of the whole task
    start: int
    end: int
    attribution: Attribution
    status: str
    breaks: Sequence[Span] = ()  # between start and end, when it was not under way
    waits: Sequence[Span] = ()  # when it was under way and waiting for the user
    unplaced_ms: int = 0  # further waiting, of which only the total is known
    measurement: Measurement | None = None  # if a timer measured it
    first_part: "Task | None" = None  # set in the later parts of a task that was cut
    git_branch: str = ""  # of a part
    is_timed: bool = False  # its session's own log measured it

    @property
    def is_measured(self) -> bool:
        return self.is_timed or self.measurement is not None

    @property
    def evidence(self) -> Literal["measured", "inferred"]:
        return "measured" if self.is_measured else "inferred"

    @property
    def id(self) -> str:
        return self.measurement.id if self.measurement else f"{self.evidence}-{self.began}"

    @property
    def spans(self) -> list[Span]:
        """When it was under way."""
        whole = self.start, self.end
        return subtract(whole, self.breaks) if self.breaks or self.start == self.end else [whole]

    @property
    def busy(self) -> list[Span]:
        """When it was under way and not known to be waiting."""
        if not self.waits:
            return self.spans
        return subtract((self.start, self.end), (*self.breaks, *self.waits))

    @property
    def wall_ms(self) -> int:
        return self.end - self.start - (length(self.breaks) if self.breaks else 0)

    @property
    def work_ms(self) -> int:
        return self.wall_ms - self.unplaced_ms - (length(self.waits) if self.waits else 0)

    def set_times(self, spans: Sequence[Span], busy: Sequence[Span]) -> None:
        """Say when it was under way, and when in that time it was not waiting."""
        self.start, self.end = (spans[0][0], spans[-1][1]) if spans else (self.began, self.began)
        self.breaks = subtract((self.start, self.end), spans) or ()
        self.waits = subtract((self.start, self.end), (*self.breaks, *busy)) or ()


# Gives a labelling's work its attribution, from its session's log and the timer's own file.
Attribute = Callable[[Labelling, LogFile | None, str], Attribution]


class Timer(Protocol):
    """An extension that labels and measures work. The ledger knows no more of any extension."""

    def labels_in(self, file: LogFile) -> Sequence[Labelling]:
        """What it noted of the work in a log, in order of time."""

    def labels_of_origin(self, origin: Origin) -> Sequence[Labelling]:
        """The same for a session whose log may be gone."""

    def covers(self, file: LogFile, at: int, turn: Span) -> bool:
        """Whether it measured the turn that ran at this time, which is then not inferred."""

    def tasks(self, attribute: Attribute, days: Period) -> tuple[list[Task], list[Task]]:
        """The measured tasks, and those that are set aside and in no total."""


class Durations(NamedTuple):
    wall_ms: int
    work_ms: int

    @property
    def waiting_ms(self) -> int:
        return self.wall_ms - self.work_ms


def cut_into_days(tasks: Iterable[Task], period: Period) -> list[Task]:
    """The parts of tasks within the period, none across a midnight, as `add_up` needs them."""
    parts: list[Task] = []
    for task in tasks:
        if period.holds(task.start) and task.end <= period.end_of_day(task.start):
            parts.append(task)
        elif task.start < period.end and period.start < task.end:
            # Only the days on which it was under way: a wrong clock can make it last centuries.
            days = {day for span in task.spans for day, _ in period.by_day(*span)}
            parts += _parts(
                task, [(period.midnight(day), period.midnight(day + DAY)) for day in sorted(days)]
            )
    return in_order(parts)


def cut_at(part: Task, times: Sequence[int]) -> list[Task]:
    """A part cut at these times within it. The part itself may be changed into the first piece."""
    if not times:
        return [part]
    first, *rest = list(_parts(part, pairwise((part.start, *times, part.end)))) or [part]
    # Other parts of the task know their first part by its identity.
    part.set_times(first.spans, first.busy)
    part.unplaced_ms = first.unplaced_ms
    return [part, *(replace(piece, first_part=part.first_part or part) for piece in rest)]


def work_placed(group: Sequence[Task]) -> list[list[Span]]:
    """For each of these overlapping parts, times for its work that lie within `worked_spans`."""
    worked, placed = worked_spans(group), []
    for part in group:
        spare, own = part.work_ms, []
        for start, end in (shared for span in part.busy for shared in overlap(worked, span)):
            own.append((start, min(end, start + spare)))
            spare = max(spare - (end - start), 0)
        placed.append(union(own))
    return placed


def work_within(parts: Iterable[Task], spans: Sequence[Span]) -> int:
    """The work that fell in some sorted spans of time."""
    within = (
        piece for part in parts for piece in _parts(part, overlap(spans, (part.start, part.end)))
    )
    return add_up(in_order(list(within))).work_ms


def add_up(parts: Sequence[Task]) -> Durations:
    """The time of parts from `cut_into_days`, or of any selection that keeps their order."""
    wall_ms = work_ms = 0
    for group in overlapping(parts):
        if len(group) == 1:
            wall_ms += group[0].wall_ms
            work_ms += group[0].work_ms
            continue
        under_way = length(union([span for part in group for span in part.spans]))
        wall_ms += under_way
        has_waiting = any(part.waits or part.unplaced_ms for part in group)
        work_ms += length(worked_spans(group)) if has_waiting else under_way
    return Durations(wall_ms, work_ms)


def overlapping(parts: Sequence[Task]) -> Iterator[Sequence[Task]]:
    """Groups of one person's parts that overlap. None crosses midnight, as no part does."""
    first, end, person = 0, 0, ""
    for position, part in enumerate(parts):
        if part.start >= end or part.attribution.person != person:
            if position:
                yield parts[first:position]
            first, end, person = position, part.end, part.attribution.person
        elif part.end > end:
            end = part.end
    if parts:
        yield parts[first:]


def worked_spans(group: Sequence[Task]) -> list[Span]:
    """The least time in which each of these overlapping parts can have done its own work.

    Work whose time is known goes in first. A part with unplaced waiting then adds only what it
    must, and as late as it can, where the parts that end after it may share it.
    """
    worked = union(span for part in group if not part.unplaced_ms for span in part.busy)
    for part in sorted(
        (part for part in group if part.unplaced_ms), key=attrgetter("end", "start")
    ):
        free = [gap for span in part.busy for gap in subtract(span, overlap(worked, span))]
        missing = length(free) - part.unplaced_ms
        while missing > 0:
            start, end = free.pop()
            worked.append((max(start, end - missing), end))
            missing -= end - start
        worked.sort()
    return union(worked)


def _parts(task: Task, windows: Iterable[Span]) -> Iterator[Task]:
    """A task's part in each window, with its unplaced waiting shared out in proportion."""
    spans, busy, first_part = task.spans, task.busy, None

    def unplaced_before(at: int) -> int:
        return task.unplaced_ms and task.unplaced_ms * length(clip(busy, (0, at))) // length(busy)

    for start, end in windows:
        if within := clip(spans, (start, end)):
            unplaced_ms = unplaced_before(end) - unplaced_before(start)
            part = replace(task, unplaced_ms=unplaced_ms, first_part=first_part)
            part.set_times(within, clip(busy, (start, end)))
            first_part = first_part or part
            yield part


def in_order(parts: list[Task]) -> list[Task]:
    """Sort parts by person and then by time, as `add_up` needs them."""
    parts.sort(key=attrgetter("start"))
    parts.sort(key=attrgetter("attribution.person"))
    return parts
