"""The time that a filter keeps, added up a day at a time, so that a memo can spare most days."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple, TypeVar, TypeVarTuple

from pisnap.ledger.core import Ledger, Timing
from pisnap.ledger.filters import Filter
from pisnap.ledger.memo import Memo
from pisnap.ledger.model import Session
from pisnap.ledger.periods import Period
from pisnap.ledger.tasks import Task
from pisnap.report.figures import grouped

Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")


class Outline(NamedTuple):
    """What a report needs of one session's parts in one project, other than their time."""

    session: str  # its id
    project: str
    first: tuple[str, int]  # the person and the start of the first part
    starts: list[int]  # of the last part on each day
    last_began: int
    statuses: dict[str, int]  # how many tasks ended in each way
    measured_tasks: int


class WorkTime:
    """The work time of one report.

    Its outlines tell which sessions worked on which days. Its parts, the tasks cut into days,
    are made only when needed.
    """

    def __init__(self, ledger: Ledger, filter: Filter, memo: Memo) -> None:
        self._ledger, self._filter = ledger, filter
        # A `Timing` lacks a timer's records, so with any of those nothing may be kept.
        self._memo = Memo() if ledger.measured else memo
        # Time is not spent on a model.
        sessions = () if filter.models else ledger.sessions_at_work(filter)
        self._timings = list(map(ledger.timing, sessions))
        self._parts: dict[frozenset[Session], list[Task]] = {}

        found = self._memo.recall(_outlines, filter, self._timings, self._outlines_of)
        pairs = zip(self._timings, found, strict=True)
        self._outlined = [(timing, outline) for timing, own in pairs for outline in own]
        self.outlines = [outline for _, outline in self._outlined]
        # A day's results are kept under the timings of the sessions that worked on it.
        at_work = defaultdict(list)
        for timing, outline in self._outlined:
            for start in outline.starts:
                at_work[filter.period.day(start)].append(timing)
        self._at_work = sorted(at_work.items())
        self.days = sorted(at_work)

    @cached_property
    def parts(self) -> list[Task]:
        """Every part. This is slow, as no memo spares it."""
        return self._parts_of(self._timings)

    def parts_with_latest(self, count: int) -> list[Task]:
        """The parts of enough sessions to hold this many of the tasks that began last."""
        since = min(nlargest(count, (outline.last_began for outline in self.outlines)), default=0)
        return self._parts_of(timing for timing, own in self._outlined if own.last_began >= since)

    def each_day(
        self, work: Callable[[list[Task], *Arguments], T], *arguments: *Arguments
    ) -> dict[date, T]:
        """`work(parts, *arguments)` for each day's parts, under the rules of `Memo.each`."""

        def make(missing: Sequence[tuple[date, list[Timing]]]) -> Iterator[T]:
            parts = self._parts_of(timing for _, timings in missing for timing in timings)
            by_day = grouped(parts, lambda part: self._filter.period.day(part.start))
            return (work(by_day[day], *arguments) for day, _ in missing)

        results = self._memo.recall(work, (self._filter, arguments), self._at_work, make)
        return dict(zip(self.days, results, strict=True))

    def _outlines_of(self, timings: Sequence[Timing]) -> Iterator[list[Outline]]:
        parts = grouped(self._parts_of(timings), attrgetter("attribution.session"))
        return (_outlines(parts.get(timing.session, []), self._filter.period) for timing in timings)

    def _parts_of(self, timings: Iterable[Timing]) -> list[Task]:
        """The parts of at least these sessions."""
        wanted = frozenset(timing.session for timing in timings)
        for among, parts in self._parts.items():
            if wanted <= among:
                return parts
        in_order = (timing.session for timing in self._timings if timing.session in wanted)
        return self._parts.setdefault(wanted, self._ledger.parts(self._filter, in_order))


def _outlines(parts: list[Task], period: Period) -> list[Outline]:
    outlines = []
    for project, own in grouped(parts, attrgetter("attribution.project")).items():
        tasks = [part for part in own if part.first_part is None]
        starts = {period.day(start): start for start in sorted(map(attrgetter("start"), own))}
        outlines.append(
            Outline(
                session=own[0].attribution.session.id,
                project=project,
                first=(own[0].attribution.person, own[0].start),
                starts=[*starts.values()],
                last_began=max(map(attrgetter("began"), own)),
                statuses=Counter(map(attrgetter("status"), tasks)),
                measured_tasks=sum(task.is_measured for task in tasks),
            )
        )
    return outlines
